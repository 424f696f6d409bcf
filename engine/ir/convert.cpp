// Conversion between element types.
#include <algorithm>

#include "engine/ir/arithmetic.hpp"
#include "engine/ir/error.hpp"
#include "engine/ir/tensor.hpp"

namespace satura {
namespace {

// An IEEE float of 16 bits.
template <int kFractionBits>
struct ShortFloat {
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr int kOne = 1 << kFractionBits;
  static constexpr int kSign = 0x8000;
  static constexpr int kInfinity = kSign - kOne;

  uint16_t bits;

  static ShortFloat nearest(double x) {
    const int sign = std::signbit(x) ? kSign : 0;
    if (std::isnan(x)) return {static_cast<uint16_t>(sign | kInfinity | kOne / 2)};
    const int exponent = std::max(std::ilogb(x), 1 - kBias);
    if (exponent > kBias) return {static_cast<uint16_t>(sign | kInfinity)};
    // A significand that rounds up to the next power of two carries into the exponent, at the top to infinity.
    const auto significand = static_cast<int>(std::nearbyint(std::ldexp(std::abs(x), kFractionBits - exponent)));
    return {static_cast<uint16_t>(sign | ((exponent + kBias - 1) * kOne + significand))};
  }

  double value() const {
    const int magnitude = bits & ~kSign;
    const int exponent = std::max(magnitude / kOne, 1);
    const double size = magnitude > kInfinity ? std::numeric_limits<double>::quiet_NaN()
                        : magnitude == kInfinity
                            ? std::numeric_limits<double>::infinity()
                            : std::ldexp(magnitude - (exponent - 1) * kOne, exponent - kBias - kFractionBits);
    return (bits & kSign) != 0 ? -size : size;
  }
};

template <class To, class From>
To convert_element(From x) {
  if constexpr (std::is_class_v<From>) {
    return convert_element<To>(x.value());
  } else if constexpr (std::is_class_v<To>) {
    return To::nearest(static_cast<double>(x));
  } else {
    return arithmetic::convert<To>(x);
  }
}

// Calls `visitor` with a value of the C++ type that stores `dtype`.
template <class Visitor>
auto visit_stored_type(DType dtype, Visitor visitor) {
  switch (dtype) {
    case DType::Float32: return visitor(float{});
    case DType::UInt8: return visitor(uint8_t{});
    case DType::Int8: return visitor(int8_t{});
    case DType::UInt16: return visitor(uint16_t{});
    case DType::Int16: return visitor(int16_t{});
    case DType::Int32: return visitor(int32_t{});
    case DType::Int64: return visitor(int64_t{});
    case DType::Bool: return visitor(bool{});
    case DType::Float16: return visitor(ShortFloat<10>{});
    case DType::Float64: return visitor(double{});
    case DType::UInt32: return visitor(uint32_t{});
    case DType::UInt64: return visitor(uint64_t{});
    case DType::BFloat16: return visitor(ShortFloat<7>{});
    default: throw Error("cannot convert elements of type " + to_string(dtype));
  }
}

int8_t packed_element(const Tensor& tensor, int64_t index) {
  const int bits = (std::to_integer<int>(tensor.bytes()[index / 2]) >> (index % 2 * 4)) & 15;
  return static_cast<int8_t>(tensor.dtype() == DType::Int4 && bits > 7 ? bits - 16 : bits);
}

Tensor unpacked(const Tensor& packed) {
  Tensor bytes(DType::Int8, packed.shape());
  int64_t index = 0;
  for (int8_t& element : bytes.mutable_values<int8_t>()) element = packed_element(packed, index++);
  return bytes;
}

void pack_elements(const Tensor& from, Tensor& to) {
  const int lowest = to.dtype() == DType::Int4 ? -8 : 0;
  const bool saturates = is_float(from.dtype());
  const Tensor bytes = from.cast(DType::Int8);
  std::byte* const out = to.mutable_bytes();
  int64_t index = 0;
  for (const int8_t element : bytes.values<int8_t>()) {
    const auto bits =
        static_cast<std::byte>((saturates ? std::clamp<int>(element, lowest, lowest + 15) : element) & 15);
    out[index / 2] = index % 2 == 0 ? bits : out[index / 2] | bits << 4;
    ++index;
  }
}

template <class To>
To element_as(const Tensor& tensor, int64_t index) {
  if (is_packed(tensor.dtype())) return convert_element<To>(packed_element(tensor, index));
  return visit_stored_type(tensor.dtype(), [&]<class From>(From) {
    return convert_element<To>(reinterpret_cast<const From*>(tensor.bytes())[index]);
  });
}

}  // namespace

void convert_elements(const Tensor& from, Tensor& to) {
  if (from.dtype() == to.dtype()) {
    std::copy_n(from.bytes(), from.byte_size(), to.mutable_bytes());
    return;
  }
  if (is_packed(from.dtype())) return convert_elements(unpacked(from), to);
  if (is_packed(to.dtype())) return pack_elements(from, to);
  visit_stored_type(from.dtype(), [&]<class From>(From) {
    const auto* source = reinterpret_cast<const From*>(from.bytes());
    visit_stored_type(to.dtype(), [&]<class To>(To) {
      std::transform(source, source + from.size(), reinterpret_cast<To*>(to.mutable_bytes()),
                     convert_element<To, From>);
    });
  });
}

Tensor Tensor::filled(DType dtype, Shape shape, double value) {
  if (is_packed(dtype)) return filled(DType::Float64, std::move(shape), value).cast(dtype);
  Tensor tensor(dtype, std::move(shape));
  visit_stored_type(dtype, [&]<class T>(T) {
    std::fill_n(reinterpret_cast<T*>(tensor.mutable_bytes()), tensor.size(), convert_element<T>(value));
  });
  return tensor;
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  Tensor result(dtype, shape());
  convert_elements(*this, result);
  return result;
}

double Tensor::number(int64_t index) const { return element_as<double>(*this, index); }

Shape Tensor::to_ints() const {
  if (is_float(dtype())) throw Error("expected integers, but the tensor's type is " + to_string(dtype()));
  Shape values(size());
  for (int64_t i = 0; i < size(); ++i) values[i] = element_as<int64_t>(*this, i);
  return values;
}

}  // namespace satura
