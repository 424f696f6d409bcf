#include "frontends/formats/stored_tensor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "engine/ir/error.hpp"

namespace satura {

uint64_t stored_size(DType dtype, const Shape& shape) {
  require_within_limits(shape);
  if (std::any_of(shape.begin(), shape.end(), [](Dim dim) { return dim < 0; })) {
    throw Error("every size in the shape of stored data must be a number, and not negative");
  }
  return bytes_for(dtype, element_count(shape));
}

Tensor read_stored(DType dtype, const Shape& shape, const std::function<void(std::byte*)>& fill) {
  Tensor tensor(dtype, shape);
  std::byte* const data = tensor.mutable_bytes();
  if (tensor.size() > 0) fill(data);
  // To C++, a bool that is neither 0 nor 1 is undefined.
  if (dtype == DType::Bool) {
    std::transform(data, data + tensor.size(), data, [](std::byte b) { return std::byte{b != std::byte{0}}; });
  }
  return tensor;
}

Tensor adopt_stored(DType dtype, const Shape& shape, std::string bytes) {
  constexpr size_t kWorthSharing = 256;  // and too long for a string's own buffer, which may be misaligned
  if (const uint64_t size = stored_size(dtype, shape); bytes.size() != size) {
    throw Error(
        fmt::format("{}{} needs {} bytes, but {} are stored", to_string(dtype), to_string(shape), size, bytes.size()));
  }
  if (bytes.size() < kWorthSharing || dtype == DType::Bool) {
    return read_stored(dtype, shape, [&](std::byte* data) { std::memcpy(data, bytes.data(), bytes.size()); });
  }
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {dtype, shape, owner->data(), owner};
}

}  // namespace satura
