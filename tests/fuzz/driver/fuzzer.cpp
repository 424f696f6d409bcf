// libFuzzer's entry point, for the target that SATURA_FUZZ_TARGET names.

#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "tests/fuzz/targets.hpp"

namespace {

satura::testing::FuzzTarget chosen_target() {
  const char* name = std::getenv("SATURA_FUZZ_TARGET");
  for (const satura::testing::FuzzTarget& target : satura::testing::fuzz_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("SATURA_FUZZ_TARGET names no target of tests/fuzz/targets.cpp");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const satura::testing::FuzzTarget target = chosen_target();
  target(std::string(data, data + size));
  return 0;
}
