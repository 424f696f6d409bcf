#include "engine/ir/dtype.hpp"

#include <array>
#include <vector>

#include "engine/ir/error.hpp"

namespace satura {
namespace {

struct DTypeRow {
  std::string_view name;
  size_t bits;
};

// Indexed by ONNX's number.
constexpr std::array<DTypeRow, 23> kDTypeRows = {{
    {"unknown", 0},
    {"float32", 32},
    {"uint8", 8},
    {"int8", 8},
    {"uint16", 16},
    {"int16", 16},
    {"int32", 32},
    {"int64", 64},
    {"string", 0},
    {"bool", 8},
    {"float16", 16},
    {"float64", 64},
    {"uint32", 32},
    {"uint64", 64},
    {"complex64", 0},
    {"complex128", 0},
    {"bfloat16", 16},
    {},
    {},
    {},
    {},  // the float8 types
    {"uint4", 4},
    {"int4", 4},
}};

}  // namespace

size_t size_of(DType dtype) { return bits_of(dtype) / 8; }

size_t bits_of(DType dtype) {
  const auto number = static_cast<size_t>(dtype);
  return number < kDTypeRows.size() ? kDTypeRows[number].bits : 0;
}

std::string to_string(DType dtype) {
  const auto number = static_cast<size_t>(dtype);
  const bool named = number < kDTypeRows.size() && !kDTypeRows[number].name.empty();
  return named ? std::string(kDTypeRows[number].name) : "type" + std::to_string(number);
}

DType parse_dtype(std::string_view name) {
  std::vector<std::string_view> names;
  for (size_t number = 1; number < kDTypeRows.size(); ++number) {
    if (kDTypeRows[number].name.empty()) continue;
    if (kDTypeRows[number].name == name) return static_cast<DType>(number);
    names.push_back(kDTypeRows[number].name);
  }
  const std::string hint = suggestion(name, names);
  throw Error("unknown dtype \"" + std::string(name) + "\"" +
              (hint.empty() ? "; use a NumPy name such as float32, int32, int64 or bool" : hint));
}

}  // namespace satura
