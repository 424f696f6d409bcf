// Operators that reorder or repeat the elements of one tensor.
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura::table {
namespace {

void infer_transpose(OperandInfos operands, Resolved& use) {
  use.results[0].type.dtype = operands[0]->type.dtype;
  const Shape* from = shape_of(operands[0]);
  if (use.attributes.find("perm") == nullptr) {
    if (from == nullptr) return;
    const Shape axes = all_axes(from->size());
    use.attributes.set("perm", Shape(axes.rbegin(), axes.rend()));
  }
  const Shape given = use.attributes.ints("perm");
  const Shape shape = from != nullptr ? *from : unknown_dims(given.size());
  if (given.size() != shape.size()) {
    misuse("needs a perm with one entry for each axis of the shape {}, but it is {}", to_string(shape),
           to_string(given));
  }
  const Shape perm = normal_axes(given, shape.size());
  use.attributes.set("perm", perm);
  use.results[0].type.shape = permuted(shape, perm);
}

void evaluate_transpose(const Attributes& attributes, Operands operands, Results results) {
  const Shape strides = permuted(strides_of(operands[0].shape()), attributes.ints("perm"));
  copy_block(results[0].shape(), operands[0], {strides}, results[0]);
}

void infer_expand(OperandInfos operands, Resolved& use) {
  require_int_list(operands[1], "a shape");
  use.results[0].type.dtype = operands[0]->type.dtype;
  const Shape* from = shape_of(operands[0]);
  const std::optional<Shape> target = symbolic_ints(*operands[1]);
  if (from != nullptr && target) use.results[0].type.shape = broadcast_both(*from, *target);
}

void evaluate_expand(const Attributes&, Operands operands, Results results) { broadcast_into(operands[0], results[0]); }

void infer_tile(OperandInfos operands, Resolved& use) {
  require_int_list(operands[1], "repeats");
  const Shape* from = shape_of(operands[0]);
  use.results[0].type = {operands[0]->type.dtype, same_rank(from)};
  std::optional<Shape> repeats = symbolic_ints(*operands[1]);
  if (from == nullptr || !repeats) return;
  if (repeats->size() != from->size() || std::ranges::any_of(*repeats, [](Dim n) { return n < 0 && !is_symbol(n); })) {
    misuse("needs a count of 0 or more for each axis of the shape {}, but got {}", to_string(*from),
           to_string(*repeats));
  }
  for (size_t axis = 0; axis < from->size(); ++axis) (*repeats)[axis] = dim_product((*from)[axis], (*repeats)[axis]);
  use.results[0].type.shape = repeats;
}

void evaluate_tile(const Attributes&, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const Shape repeats = operands[1].to_ints();
  const Shape strides = strides_of(operands[0].shape());
  Shape block;
  Layout source;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    block.insert(block.end(), {repeats[axis], operands[0].shape()[axis]});
    source.strides.insert(source.strides.end(), {0, strides[axis]});
  }
  copy_block(block, operands[0], source, results[0]);
}

}  // namespace

std::vector<Operator> layout_operators() {
  return {
      movement({.name = "Transpose",
                .attributes = {omissible("perm", AttributeKind::Ints)},
                .infer = infer_transpose,
                .evaluate = evaluate_transpose}),
      movement({.name = "Expand",
                .min_operands = 2,
                .max_operands = 2,
                .shape_operands = {1},
                .infer = infer_expand,
                .evaluate = evaluate_expand,
                .copied_operands = 1,
                .since = 8}),
      movement({.name = "Tile",
                .min_operands = 2,
                .max_operands = 2,
                .shape_operands = {1},
                .infer = infer_tile,
                .evaluate = evaluate_tile,
                .copied_operands = 1}),
  };
}

}  // namespace satura::table
