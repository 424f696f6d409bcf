#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/ir/dtype.hpp"
#include "engine/ir/shape.hpp"

namespace satura {

// A dense row-major array. Copies share the elements, so write only to a tensor that you have just made.
// A default-constructed Tensor is null: it stands for "no value".
class Tensor {
 public:
  Tensor() = default;
  // Zeros.
  Tensor(DType dtype, Shape shape);
  // Views `data` without copying; `owner` keeps it alive. `data` is aligned for `dtype`.
  Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner);

  template <class T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    Tensor tensor(kDTypeOf<T>, std::move(shape));
    tensor.require_count(values.size());
    std::copy(values.begin(), values.end(), tensor.mutable_values<T>().begin());
    return tensor;
  }
  template <class T>
  static Tensor scalar(T value) {
    return of<T>({}, {value});
  }
  // A rank-1 int64 tensor.
  static Tensor ints(const Shape& values);
  // Every element is `value`, converted to `dtype`.
  static Tensor filled(DType dtype, Shape shape, double value);

  explicit operator bool() const { return storage_ != nullptr; }
  DType dtype() const { return storage_->dtype; }
  const Shape& shape() const { return storage_->shape; }
  size_t rank() const { return shape().size(); }
  int64_t size() const { return storage_->size; }
  size_t byte_size() const { return bytes_for(dtype(), size()); }
  const std::byte* bytes() const { return storage_->data; }
  std::byte* mutable_bytes() { return storage_->data; }

  // Throws Error unless T is the element type.
  template <class T>
  std::span<const T> values() const {
    require_dtype(kDTypeOf<T>);
    return {reinterpret_cast<const T*>(bytes()), static_cast<size_t>(size())};
  }
  template <class T>
  std::span<T> mutable_values() {
    require_dtype(kDTypeOf<T>);
    return {reinterpret_cast<T*>(mutable_bytes()), static_cast<size_t>(size())};
  }

  // One element of any numeric type. Integers beyond 2^53 are rounded: use to_ints for those.
  double number(int64_t index) const;
  // The elements of an integer or bool tensor.
  Shape to_ints() const;
  // The same elements, shared, under another shape.
  Tensor reshaped(Shape shape) const;
  // Converted as by ONNX's Cast; *this if the type is already `dtype`.
  Tensor cast(DType dtype) const;
  // A copy that shares nothing.
  Tensor clone() const;

  // By type, shape and bits: +0 differs from -0, and a NaN equals itself.
  friend bool operator==(const Tensor& a, const Tensor& b);
  size_t hash() const;

 private:
  struct Storage {
    DType dtype;
    Shape shape;
    int64_t size;
    std::byte* data;
    std::shared_ptr<const void> owner;
    alignas(8) std::byte in_place[8];  // a scalar graph holds millions of one-element tensors
  };

  void require_dtype(DType dtype) const;
  void require_count(size_t count) const;

  std::shared_ptr<Storage> storage_;
};

// Converts the elements of `from` to the type of `to`, which has as many. Floats round to nearest even; a float
// becomes an integer by truncation, within the integer's limits, and NaN becomes 0; integers wrap.
void convert_elements(const Tensor& from, Tensor& to);

// As in `float32[2, 2] {1, 2, 3, 4}`, cut short after `most` elements.
std::string to_string(const Tensor& tensor, int64_t most = 16);

}  // namespace satura
