#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace satura {

// Bad input or usage. The message says where, what, and what to do; the command line prints it and exits with 2.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  // The same error with `place` in front, as in `model.json: node "h": ...`.
  Error at(std::string_view place) const { return Error(std::string(place) + ": " + what()); }
};

// `; did you mean "Tanh"?` for the known name nearest to `name`, or nothing if none is near.
std::string suggestion(std::string_view name, std::span<const std::string_view> known);

bool equal_ignoring_case(std::string_view a, std::string_view b);

}  // namespace satura
