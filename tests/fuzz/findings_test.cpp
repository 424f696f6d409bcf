// Each file in findings/TARGET once made that target fail. Its name ends in .accepted or .refused.

#include <doctest/doctest.h>

#include <filesystem>

#include "frontends/formats/files.hpp"
#include "tests/fuzz/targets.hpp"

namespace satura::testing {

TEST_CASE("what the fuzzers found stays mended") {
  for (const FuzzTarget& target : fuzz_targets()) {
    const auto folder = std::filesystem::path(SATURA_SOURCE_DIR) / "tests/fuzz/findings" / target.name;
    if (!std::filesystem::exists(folder)) continue;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      INFO(file.path().string());
      CHECK(target(read_bytes(file.path())) == (file.path().extension() == ".accepted"));
    }
  }
}

TEST_CASE("every fuzz target refuses noise") {
  for (const FuzzTarget& target : fuzz_targets()) CHECK_FALSE(target("(\x01\x02\xff{"));
}

}  // namespace satura::testing
