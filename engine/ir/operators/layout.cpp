// Operators that reorder or repeat the elements of one tensor.
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura::table {
namespace {

void permute_into(const Tensor& from, const Shape& shape, const Shape& perm, Tensor& to) {
  copy_block(permuted(shape, perm), from, {permuted(strides_of(shape), perm)}, to);
}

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
  permute_into(operands[0], operands[0].shape(), attributes.ints("perm"), results[0]);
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

Dim exact_share(Dim size, int64_t parts, const Shape& shape) {
  if (is_symbol(size)) return parts == 1 ? size : kUnknownDim;
  if (size % parts != 0) misuse("needs a multiple of {} where the shape {} has {}", parts, to_string(shape), size);
  return size / parts;
}

template <bool kToSpace>
void infer_blocks(OperandInfos operands, Resolved& use) {
  if (kToSpace) require_choice(use.attributes, "mode", {"DCR", "CRD"});
  const int64_t block = use.attributes.integer("blocksize");
  if (block < 1) misuse("needs a blocksize of 1 or more, but it is {}", block);
  const Shape from = operands[0]->type.shape.value_or(unknown_dims(4));
  require_rank(from, 4, 4, "an operand");
  const auto scaled = [&](Dim size, int64_t factor, bool grows) {
    return grows ? dim_product(size, factor) : exact_share(size, factor, from);
  };
  use.results[0].type = {operands[0]->type.dtype,
                         Shape{from[0], scaled(from[1], dim_product(block, block), !kToSpace),
                               scaled(from[2], block, kToSpace), scaled(from[3], block, kToSpace)}};
}

void evaluate_depth_to_space(const Attributes& attributes, Operands operands, Results results) {
  const int64_t block = attributes.integer("blocksize");
  const Shape& from = operands[0].shape();
  const int64_t channels = results[0].shape()[1];
  if (attributes.text("mode") == "DCR") {
    permute_into(operands[0], {from[0], block, block, channels, from[2], from[3]}, {0, 3, 4, 1, 5, 2}, results[0]);
  } else {
    permute_into(operands[0], {from[0], channels, block, block, from[2], from[3]}, {0, 1, 4, 2, 5, 3}, results[0]);
  }
}

void evaluate_space_to_depth(const Attributes& attributes, Operands operands, Results results) {
  const int64_t block = attributes.integer("blocksize");
  const Shape& to = results[0].shape();
  permute_into(operands[0], {to[0], operands[0].shape()[1], to[2], block, to[3], block}, {0, 3, 5, 1, 2, 4},
               results[0]);
}

void infer_trilu(OperandInfos operands, Resolved& use) {
  normalize_flag(use, "upper");
  if (const Shape* shape = shape_of(operands[0])) require_rank(*shape, 2, limits::kRank, "an operand");
  require_int_list(operand_at(operands, 1), "k");
  require_single(operand_at(operands, 1), "k");
  use.results[0].type = operands[0]->type;
}

void evaluate_trilu(const Attributes& attributes, Operands operands, Results results) {
  const bool upper = attributes.integer("upper") != 0;
  const auto [matrices, rows, columns] = split_at(operands[0].shape(), operands[0].rank() - 2);
  const int64_t diagonal = operands.size() > 1 ? std::clamp(operands[1].to_ints()[0], -rows, columns) : 0;
  for (int64_t row = 0; row < matrices * rows && columns > 0; ++row) {
    const int64_t edge = std::clamp<int64_t>(row % rows + diagonal + (upper ? 0 : 1), 0, columns);
    const int64_t first = row * columns + (upper ? edge : 0);
    copy_elements(operands[0], first, results[0], first, upper ? columns - edge : edge);
  }
}

}  // namespace

std::vector<Operator> layout_operators() {
  const AttributeSpec blocksize = required("blocksize", AttributeKind::Int);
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
      movement({.name = "DepthToSpace",
                .attributes = {blocksize, with_default("mode", "DCR")},
                .infer = infer_blocks<true>,
                .evaluate = evaluate_depth_to_space}),
      movement({.name = "SpaceToDepth",
                .attributes = {blocksize},
                .infer = infer_blocks<false>,
                .evaluate = evaluate_space_to_depth}),
      movement({.name = "Trilu",
                .max_operands = 2,
                .attributes = {with_default("upper", 1)},
                .operand_types = {{1, DType::Int64}},
                .infer = infer_trilu,
                .evaluate = evaluate_trilu,
                .since = 14}),
  };
}

}  // namespace satura::table
