#pragma once

#include <cstddef>
#include <cstdint>

// What Satura refuses to take on. docs/limits.md lists these for users.
namespace satura::limits {

inline constexpr size_t kRank = 32;
inline constexpr int64_t kTensorElements = int64_t{1} << 36;
inline constexpr size_t kGraphNodes = 50'000'000;
inline constexpr size_t kNesting = 256;                      // of JSON values, rule patterns and ONNX subgraphs
inline constexpr size_t kFileBytes = (size_t{1} << 31) - 1;  // of a text or ONNX file; tensor files may be larger

}  // namespace satura::limits
