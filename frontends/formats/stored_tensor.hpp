#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/ir/tensor.hpp"

// Tensors as files hold them: row-major and little-endian.
namespace satura {

static_assert(std::endian::native == std::endian::little, "elements are copied to and from files as they are");

// The bytes of such a tensor. Throws Error for a negative size, or beyond the limits.
uint64_t stored_size(DType dtype, const Shape& shape);

// A tensor whose elements `fill` writes. Call it only when the file is known to hold that many.
Tensor read_stored(DType dtype, const Shape& shape, const std::function<void(std::byte*)>& fill);
// Takes over the bytes without a copy. Throws Error unless they are as many as the shape needs.
Tensor adopt_stored(DType dtype, const Shape& shape, std::string bytes);

inline std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size()};
}

}  // namespace satura
