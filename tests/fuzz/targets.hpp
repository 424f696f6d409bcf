#pragma once

#include <span>
#include <string>
#include <string_view>

namespace satura::testing {

// Reads `bytes` as one kind of file, and puts what it read to use. Bad input is an Error, and anything else that
// leaves `use` is a fault.
struct FuzzTarget {
  std::string_view name;
  void (*use)(const std::string& bytes);

  // Whether the input was accepted.
  bool operator()(const std::string& bytes) const;
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace satura::testing
