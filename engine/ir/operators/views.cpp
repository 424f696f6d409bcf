// Operators that keep the elements in their order.
#include "engine/ir/dims.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura::table {
namespace {

Operator view(Operator op) {
  op.family = Family::View;
  op.evaluate = evaluate_copy;
  op.accepts = any_stored_or_packed_type;
  op.copied_operands = 1;
  return op;
}

// The size that -1 stands for, beside the sizes `others`; nothing if there can be none.
std::optional<Dim> remaining_dim(const Shape& from, const Shape& others) {
  const Dim whole = dim_product(from, 0, from.size());
  const Dim part = dim_product(others, 0, others.size());
  if (part == 0 || (!is_symbol(whole) && !is_symbol(part) && whole % part != 0)) return std::nullopt;
  return whole == 0 ? 0 : dims::exact_quotient(whole, part).value_or(dims::floor_divide(whole, part));
}

// `target` with each 0 replaced by the dimension that it copies.
Shape with_copied_dims(const Shape* from, Shape target) {
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] != 0) continue;
    if (from != nullptr && axis >= from->size())
      misuse("has a 0 at axis {}, but the shape {} has no such axis to copy", axis, to_string(*from));
    target[axis] = from != nullptr ? (*from)[axis] : kUnknownDim;
  }
  return target;
}

// A symbol in `target` is taken for that size, although a run in which it is 0 would copy a dimension instead.
Shape reshaped_shape(const Shape* from, const Shape& target, bool allow_zero) {
  if (std::ranges::count(target, -1) > 1) misuse("allows one -1 in its shape, but got {}", to_string(target));
  Shape shape = allow_zero ? target : with_copied_dims(from, target);
  const auto refuse = [&] { misuse("cannot turn the shape {} into {}", to_string(*from), to_string(target)); };
  const auto open = std::find(shape.begin(), shape.end(), -1);
  if (open == shape.end()) {
    if (from != nullptr && is_static(*from) && is_static(shape) && element_count(*from) != element_count(shape))
      refuse();
    return shape;
  }
  *open = kUnknownDim;
  require_within_limits(shape);
  if (from == nullptr) return shape;
  // A copied dimension cancels even if it is unknown or 0.
  Shape whole = *from;
  Shape others;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (target[axis] == 0 && !allow_zero) {
      whole[axis] = 1;
    } else if (target[axis] != -1) {
      others.push_back(shape[axis]);
    }
  }
  const std::optional<Dim> remaining = remaining_dim(whole, others);
  if (!remaining) refuse();
  *open = remaining.value_or(kUnknownDim);
  return shape;
}

void infer_reshape(OperandInfos operands, Resolved& use) {
  require_int_list(operands[1], "a shape");
  const bool allow_zero = normalize_flag(use, "allowzero");
  use.results[0].type.dtype = operands[0]->type.dtype;
  const std::optional<Shape> target = symbolic_ints(*operands[1]);
  if (!target) return;
  const Shape shape = reshaped_shape(shape_of(operands[0]), as_sizes(*target), allow_zero);
  use.results[0].type.shape = shape;
  if (!is_static(shape)) return;
  set_operand(operands, use, 1, Tensor::ints(shape));
  use.attributes.set("allowzero", int64_t{contains(shape, 0)});
}

// Without an operand, the axes of size 1, which a symbolic dimension leaves open.
std::optional<Shape> squeezed_axes(const Shape& shape, const Info* operand) {
  if (operand != nullptr) return known_ints(operand);
  if (!is_static(shape)) return std::nullopt;
  Shape axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) axes.push_back(axis);
  }
  return axes;
}

void infer_squeeze(OperandInfos operands, Resolved& use) {
  const Info* given = operand_at(operands, 1);
  require_int_list(given, "axes");
  use.results[0].type.dtype = operands[0]->type.dtype;
  const Shape* from = shape_of(operands[0]);
  // ONNX Runtime reads an empty list as an omitted one.
  const auto may_be_one = [](Dim dim) { return compatible_dim(dim, 1); };
  use.disputed = known_ints(given) == Shape() && (from == nullptr || std::ranges::any_of(*from, may_be_one));
  if (from == nullptr) return;
  const std::optional<Shape> stated = squeezed_axes(*from, given);
  if (!stated) return;
  const Shape axes = sorted_axes(*stated, from->size());
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(*from); ++axis) {
    if (!contains(axes, axis)) {
      shape.push_back((*from)[axis]);
    } else if (!compatible_dim((*from)[axis], 1)) {
      misuse("can only remove axes of size 1, but was given axis {} of the shape {}", axis, to_string(*from));
    }
  }
  set_operand(operands, use, 1, Tensor::ints(axes));
  use.results[0].type.shape = shape;
}

void infer_unsqueeze(OperandInfos operands, Resolved& use) {
  require_int_list(operands[1], "axes");
  use.results[0].type.dtype = operands[0]->type.dtype;
  const Shape* from = shape_of(operands[0]);
  const std::optional<Shape> stated = symbolic_ints(*operands[1]);
  if (from == nullptr || !stated) return;
  Shape& shape = use.results[0].type.shape.emplace(unknown_dims(from->size() + stated->size()));
  require_within_limits(shape);
  if (!is_static(*stated)) return;
  const Shape axes = sorted_axes(*stated, shape.size());
  shape = *from;
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  set_operand(operands, use, 1, Tensor::ints(axes));
}

}  // namespace

std::vector<Operator> view_operators() {
  return {
      view({.name = "Identity", .infer = infer_like_first<Types::Any>}),
      view({.name = "Assume",
            .attributes = {required("domain", AttributeKind::String)},
            .infer = infer_like_first<Types::Any>,
            .since = Operator::kNever}),
      view({.name = "Reshape",
            .min_operands = 2,
            .max_operands = 2,
            .attributes = {with_default("allowzero", 0)},
            .shape_operands = {1},
            .infer = infer_reshape}),
      view({.name = "Squeeze", .max_operands = 2, .shape_operands = {1}, .infer = infer_squeeze}),
      view(
          {.name = "Unsqueeze", .min_operands = 2, .max_operands = 2, .shape_operands = {1}, .infer = infer_unsqueeze}),
  };
}

}  // namespace satura::table
