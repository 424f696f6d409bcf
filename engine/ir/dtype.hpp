#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace satura {

// The numbers are ONNX's. A type that is newer than this list keeps its number and passes through.
enum class DType : uint8_t {
  Unknown = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
};

// Bytes of one element; 0 for a type that no Tensor can hold.
size_t size_of(DType dtype);
std::string to_string(DType dtype);
// From a NumPy name such as "float32". Throws Error.
DType parse_dtype(std::string_view name);

constexpr bool is_float(DType t) {
  return t == DType::Float32 || t == DType::Float16 || t == DType::Float64 || t == DType::BFloat16;
}
constexpr bool is_integer(DType t) {
  return (t >= DType::UInt8 && t <= DType::Int64) || t == DType::UInt32 || t == DType::UInt64;
}
// The types on which arithmetic runs. Others are only moved and cast.
constexpr bool is_computable(DType t) {
  return t == DType::Float32 || t == DType::Int32 || t == DType::Int64 || t == DType::Bool;
}

template <class T>
inline constexpr DType kDTypeOf = DType::Unknown;
template <>
inline constexpr DType kDTypeOf<float> = DType::Float32;
template <>
inline constexpr DType kDTypeOf<double> = DType::Float64;
template <>
inline constexpr DType kDTypeOf<int32_t> = DType::Int32;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::Int64;
template <>
inline constexpr DType kDTypeOf<bool> = DType::Bool;

}  // namespace satura
