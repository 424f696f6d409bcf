#include "engine/ir/dtype.hpp"

#include <array>
#include <vector>

#include "engine/ir/error.hpp"

namespace satura {
namespace {

struct DTypeRow {
  std::string_view name;
  size_t size;
};

// Indexed by ONNX's number.
constexpr std::array<DTypeRow, 17> kDTypeRows = {{
    {"unknown", 0},
    {"float32", 4},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"string", 0},
    {"bool", 1},
    {"float16", 2},
    {"float64", 8},
    {"uint32", 4},
    {"uint64", 8},
    {"complex64", 0},
    {"complex128", 0},
    {"bfloat16", 2},
}};

}  // namespace

size_t size_of(DType dtype) {
  const auto number = static_cast<size_t>(dtype);
  return number < kDTypeRows.size() ? kDTypeRows[number].size : 0;
}

std::string to_string(DType dtype) {
  const auto number = static_cast<size_t>(dtype);
  return number < kDTypeRows.size() ? std::string(kDTypeRows[number].name) : "type" + std::to_string(number);
}

DType parse_dtype(std::string_view name) {
  for (size_t number = 1; number < kDTypeRows.size(); ++number) {
    if (kDTypeRows[number].name == name) return static_cast<DType>(number);
  }
  std::vector<std::string_view> names;
  for (const DTypeRow& row : std::span(kDTypeRows).subspan(1)) names.push_back(row.name);
  const std::string hint = suggestion(name, names);
  throw Error("unknown dtype \"" + std::string(name) + "\"" +
              (hint.empty() ? "; use a NumPy name such as float32, int32, int64 or bool" : hint));
}

}  // namespace satura
