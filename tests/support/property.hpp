#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>
#include <string>

namespace satura::testing {

// Checks a RapidCheck property from a fixed seed. For a longer hunt, SATURA_SEED changes the seed and SATURA_EFFORT
// multiplies the number of cases.
template <class Property>
void check_property(int cases, Property&& property) {
  const auto setting = [](const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoi(text) : 1;
  };
  rc::detail::TestParams params;
  params.seed = setting("SATURA_SEED");
  params.maxSuccess = cases * setting("SATURA_EFFORT");
  const auto result = rc::detail::checkTestable(std::forward<Property>(property), rc::detail::TestMetadata{}, params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  CHECK_MESSAGE(result.template is<rc::detail::SuccessResult>(), message.str());
}

}  // namespace satura::testing
