#pragma once

#include <algorithm>

#include "engine/ir/geometry.hpp"
#include "engine/ir/misuse.hpp"
#include "engine/ir/operators/table.hpp"
#include "engine/ir/strided.hpp"
#include "engine/ir/widening.hpp"

// What the entries of the operator table share. Each check passes whatever is not known yet.
namespace satura::table {

using Operands = std::span<const Tensor>;
using Results = std::span<Tensor>;

// Attributes.

AttributeSpec with_default(std::string_view name, Attribute fallback);
AttributeSpec required(std::string_view name, AttributeKind kind);
// Optional, with no default or one that depends on the operands.
AttributeSpec omissible(std::string_view name, AttributeKind kind);
// Makes a flag 0 or 1, and returns it.
bool normalize_flag(Resolved& use, std::string_view name);
void require_choice(const Attributes& attributes, std::string_view name,
                    std::initializer_list<std::string_view> choices);
DType dtype_attribute(const Attributes& attributes, std::string_view name);

// Element types.

enum class Types : uint8_t { Any, Float, Number, Signed, NumberOrBool, Bool, Index, Integer, Unsigned };

void require_type(DType dtype, Types allowed, std::string_view what);
// The type that all the operands present share.
DType common_type(OperandInfos operands, Types allowed);
// For Operator::accepts: every type whose elements are whole bytes.
bool any_stored_type(const Attributes& attributes, OperandInfos operands);
// The same, and the packed types.
bool any_stored_or_packed_type(const Attributes& attributes, OperandInfos operands);
// The same, also for the type that the attribute "to" names.
bool converts_stored_types(const Attributes& attributes, OperandInfos operands);

// Calls `visitor` with a value of the C++ type of float32 or float64.
template <class Visitor>
void visit_float(DType dtype, Visitor visitor) {
  if (dtype == DType::Float32) return visitor(float{});
  if (dtype == DType::Float64) return visitor(double{});
  misuse("cannot compute on the type {}", to_string(dtype));
}

// Calls `visitor` with a value of the C++ type of a numeric working type.
template <class Visitor>
void visit_number(DType dtype, Visitor visitor) {
  switch (dtype) {
    case DType::Int32: return visitor(int32_t{});
    case DType::Int64: return visitor(int64_t{});
    case DType::UInt64: return visitor(uint64_t{});
    default: return visit_float(dtype, visitor);
  }
}

// Operands.

// These two give null for an omitted operand.
const Info* operand_at(OperandInfos operands, size_t index);
Tensor operand_at(Operands operands, size_t index);
// The shape of an operand, or null if its rank is unknown or it is omitted.
const Shape* shape_of(const Info* operand);
// The elements of an integer scalar or vector, if all are known.
std::optional<Shape> known_ints(const Info* operand);
// The same, if their count is known, with symbols as in Info::dims.
std::optional<Shape> symbolic_ints(const Info& operand);
// Checks an operand that holds a list of integers, if it is present.
void require_int_list(const Info* operand, std::string_view what);
// Checks an operand that holds one element, if it is present.
void require_single(const Info* operand, std::string_view what);
// Makes `value` the operand at `index`, unless it is that already. A null `value` removes the operand.
void set_operand(OperandInfos operands, Resolved& use, size_t index, const Tensor& value);
// Makes the operand at `index` a scalar if it is known, and `fallback` if it is omitted.
void set_scalar_operand(OperandInfos operands, Resolved& use, size_t index, DType dtype, double fallback);

// Shapes.

Shape unknown_dims(size_t rank);
// Forgets each symbol that may be negative, where that would have a meaning of its own.
Shape as_sizes(Shape entries);
// Unknown dimensions, as many as `shape` has.
std::optional<Shape> same_rank(const Shape* shape);
void require_rank(const Shape& shape, size_t least, size_t most, std::string_view what);
size_t normal_axis(int64_t axis, size_t rank);
// Makes the attribute "axis" non-negative, and returns it.
size_t normalize_axis(Resolved& use, size_t rank);
// Non-negative, in the order given. Refuses an axis that comes twice.
Shape normal_axes(Shape axes, size_t rank);
Shape sorted_axes(Shape axes, size_t rank);
// 0, 1, ..., rank - 1.
Shape all_axes(size_t rank);
bool contains(const Shape& list, int64_t entry);
// The better known of two dimensions that are equal on every valid run.
Dim merged_dim(Dim a, Dim b);
Dim dim_sum(Dim a, Dim b);
Dim dim_product(Dim a, Dim b);
Dim dim_product(const Shape& shape, size_t begin, size_t end);
Shape broadcast_both(const Shape& a, const Shape& b);
std::optional<Shape> broadcast_all(OperandInfos operands);
// Checks that an operand, if present, broadcasts to `to` without widening it.
void require_broadcasts_to(const Info* operand, const Shape& to, std::string_view what);
// Checks that an operand, if present, has one element for each channel.
void require_per_channel(const Info* operand, Dim channels, std::string_view what);

// Inference.

// For an operator whose result has its first operand's shape, and whose operands share a type.
template <Types kAllowed>
void infer_like_first(OperandInfos operands, Resolved& use) {
  use.results[0].type = {common_type(operands, kAllowed), operands[0]->type.shape};
}

// Completes the entry of an operator that only copies elements, of any type.
Operator movement(Operator op);

// Completes the entry of an operator that ONNX has had since `opset`.
Operator since(int64_t opset, Operator op);

// Evaluation and work.

// For an operator that keeps its first operand's elements in their order, of the same type or not.
void evaluate_copy(const Attributes& attributes, Operands operands, Results results);

template <int kOperations>
double fixed_work(const Attributes&, OperandInfos, const Shape&) {
  return kOperations;
}

// For an operator that spends kOperations on each element of its first operand.
template <int kOperations>
double work_per_input(const Attributes&, OperandInfos operands, const Shape& result) {
  return kOperations * static_cast<double>(element_count(*operands[0]->type.shape)) /
         static_cast<double>(std::max<int64_t>(element_count(result), 1));
}

}  // namespace satura::table
