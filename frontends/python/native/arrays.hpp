#pragma once

#include "engine/ir/interpreter.hpp"
#include "frontends/python/native/bindings.hpp"

// Between NumPy's arrays and Satura's tensors. Everything here needs the GIL.
namespace satura::python {

// The elements of a Python object, which stay where they are while this lives.
class Buffer {
 public:
  explicit Buffer(nb::handle object);
  Buffer(Buffer&& other) noexcept : view_(other.view_), dtype_(other.dtype_) { other.view_.obj = nullptr; }
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  // Unknown unless the elements are numbers that lie as a Tensor's do: row-major, dense, aligned, in native byte order.
  DType dtype() const { return dtype_; }
  std::span<const Py_ssize_t> shape() const { return {view_.shape, static_cast<size_t>(view_.ndim)}; }
  void* data() const { return view_.buf; }

 private:
  Py_buffer view_{};
  DType dtype_ = DType::Unknown;
};

// Makes uninitialized arrays of one type and shape.
class ArrayMaker {
 public:
  ArrayMaker(DType dtype, const Shape& shape);
  nb::object operator()() const { return empty_(shape_, dtype_); }

 private:
  nb::object empty_;
  nb::object shape_;
  nb::object dtype_;
};

// These copy.
Tensor tensor_of(nb::handle array);
Feeds feeds_of(const nb::dict& arrays);
nb::object array_of(const Tensor& tensor);

// A dimension is a number, a name, or None where nothing is known.
nb::tuple tuple_of(const Shape& shape);
nb::object shape_or_none(const Type& type);
Shape shape_of(nb::handle dims);
nb::dict dict_of(const Attributes& attributes);
Attributes attributes_of(const nb::dict& attributes);

}  // namespace satura::python
