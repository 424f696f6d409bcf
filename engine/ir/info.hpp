#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/ir/tensor.hpp"

namespace satura {

struct Type {
  DType dtype = DType::Unknown;
  std::optional<Shape> shape;  // absent where even the rank is unknown

  bool is_static() const { return dtype != DType::Unknown && shape && satura::is_static(*shape); }
  friend bool operator==(const Type&, const Type&) = default;
};

inline Type type_of(const Tensor& tensor) { return {tensor.dtype(), tensor.shape()}; }
// As in `float32[batch, 3]`.
std::string to_string(const Type& type);

// What is known of a value before the graph runs.
struct Info {
  Type type;
  // Set for constants, and for small results of known operands, which is what shape arithmetic needs.
  Tensor value;
  // Where `value` is null: the elements of a short integer scalar or vector, of which some are symbolic dimensions.
  // Here kUnknownDim stands for any integer, and an expression may be negative.
  std::shared_ptr<const Shape> dims;
};

inline Info info_of(const Tensor& tensor) { return {type_of(tensor), tensor, nullptr}; }

}  // namespace satura
