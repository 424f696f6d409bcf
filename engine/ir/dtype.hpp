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
  UInt4 = 21,
  Int4 = 22,
};

// Bytes of one element; 0 for a packed type, and for one that no Tensor can hold.
size_t size_of(DType dtype);
// Bits of one element; 0 for a type that no Tensor can hold.
size_t bits_of(DType dtype);
// Bytes of `count` elements.
inline size_t bytes_for(DType dtype, int64_t count) { return (static_cast<size_t>(count) * bits_of(dtype) + 7) / 8; }
inline bool is_stored(DType dtype) { return bits_of(dtype) != 0; }
std::string to_string(DType dtype);
// From a NumPy name such as "float32". Throws Error.
DType parse_dtype(std::string_view name);

constexpr bool is_float(DType t) {
  return t == DType::Float32 || t == DType::Float16 || t == DType::Float64 || t == DType::BFloat16;
}
constexpr bool is_integer(DType t) {
  return (t >= DType::UInt8 && t <= DType::Int64) || t == DType::UInt32 || t == DType::UInt64;
}
constexpr bool is_unsigned(DType t) {
  return t == DType::UInt8 || t == DType::UInt16 || t == DType::UInt32 || t == DType::UInt64;
}
// Two elements to a byte, the first in its low half. They are only moved and cast, so is_integer leaves them out.
constexpr bool is_packed(DType t) { return t == DType::UInt4 || t == DType::Int4; }
// The types that compiled kernels compute on, and that rules may round differently.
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
inline constexpr DType kDTypeOf<int8_t> = DType::Int8;
template <>
inline constexpr DType kDTypeOf<uint8_t> = DType::UInt8;
template <>
inline constexpr DType kDTypeOf<int16_t> = DType::Int16;
template <>
inline constexpr DType kDTypeOf<uint16_t> = DType::UInt16;
template <>
inline constexpr DType kDTypeOf<uint32_t> = DType::UInt32;
template <>
inline constexpr DType kDTypeOf<uint64_t> = DType::UInt64;
template <>
inline constexpr DType kDTypeOf<int32_t> = DType::Int32;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::Int64;
template <>
inline constexpr DType kDTypeOf<bool> = DType::Bool;

}  // namespace satura
