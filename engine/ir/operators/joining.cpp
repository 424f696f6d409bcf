// Operators that put tensors together along an axis, and their inverses.
#include "engine/ir/dims.hpp"
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura::table {
namespace {

// The shape that all operands share, apart from `free_axis`.
std::optional<Shape> shared_shape(OperandInfos operands, std::optional<int64_t> free_axis) {
  std::optional<Shape> shared;
  for (const Info* operand : operands) {
    const Shape* shape = shape_of(operand);
    if (shape == nullptr) continue;
    if (!shared) shared = *shape;
    const size_t skipped = free_axis ? normal_axis(*free_axis, shared->size()) : limits::kRank;
    bool agrees = shape->size() == shared->size();
    for (size_t axis = 0; agrees && axis < shape->size(); ++axis) {
      if (axis == skipped) continue;
      agrees = compatible_dim((*shared)[axis], (*shape)[axis]);
      if (agrees) (*shared)[axis] = merged_dim((*shared)[axis], (*shape)[axis]);
    }
    if (!agrees) {
      misuse("needs operands of one shape{}, but got {} and {}", free_axis ? " apart from its axis" : "",
             to_string(*shared), to_string(*shape));
    }
  }
  return shared;
}

// Without the operands that are empty and do not fit the others. ONNX Runtime skips those, as PyTorch does.
SmallVector<const Info*, 4> fitting_parts(OperandInfos operands, int64_t axis) {
  SmallVector<const Info*, 4> parts(operands.begin(), operands.end());
  const auto is_empty = [](const Info* part) { return shape_of(part) != nullptr && contains(*shape_of(part), 0); };
  const auto full = std::ranges::find_if_not(operands, is_empty);
  const Shape* model = full != operands.end() ? shape_of(*full) : nullptr;
  const auto is_misfit = [&](const Info* part) {
    if (model == nullptr || !is_empty(part) || shape_of(part)->size() != model->size()) return false;
    Shape shape = *shape_of(part);
    shape[normal_axis(axis, shape.size())] = kUnknownDim;
    return !compatible_shape(shape, *model);
  };
  parts.erase(std::remove_if(parts.begin(), parts.end(), is_misfit), parts.end());
  return parts;
}

void infer_concat(OperandInfos operands, Resolved& use) {
  const auto parts = fitting_parts(operands, use.attributes.integer("axis"));
  for (const Info* operand : operands) {  // leaving out one with a length along the axis changes the result
    const bool skipped = parts.size() < operands.size() && std::ranges::count(parts, operand) == 0;
    use.disputed |=
        skipped && (*shape_of(operand))[normal_axis(use.attributes.integer("axis"), shape_of(operand)->size())] != 0;
  }
  Type& type = use.results[0].type;
  type = {common_type(operands, Types::Any),
          shared_shape({parts.data(), parts.size()}, use.attributes.integer("axis"))};
  if (!type.shape) return;
  const size_t axis = normalize_axis(use, type.shape->size());
  Dim length = 0;
  for (const Info* operand : parts) {
    const Shape* shape = shape_of(operand);
    length = dim_sum(length, shape != nullptr ? (*shape)[axis] : kUnknownDim);
  }
  (*type.shape)[axis] = length;
}

void evaluate_concat(const Attributes& attributes, Operands operands, Results results) {
  const int64_t axis = attributes.integer("axis");
  Layout target{strides_of(results[0].shape())};
  for (const Tensor& part : operands) {
    if (part.size() == 0) continue;
    copy_block(part.shape(), part, {strides_of(part.shape())}, results[0], target);
    target.offset += part.shape()[axis] * target.strides[axis];
  }
}

// Equal parts, of which the last may be smaller.
Shape even_sizes(Dim length, int64_t parts) {
  if (is_symbol(length)) {
    Shape sizes(parts, dims::ceil_divide(length, parts));
    sizes.back() = dims::subtract(length, dims::multiply(sizes.back(), parts - 1));
    return sizes;
  }
  Shape sizes(parts, (length + parts - 1) / parts);
  sizes.back() = length - sizes.back() * (parts - 1);
  if (sizes.back() < 0) misuse("cannot cut an axis of size {} into {} parts of one shape", length, parts);
  return sizes;
}

Shape stated_sizes(const Info& operand, Dim length, int64_t parts) {
  Shape sizes = symbolic_ints(operand).value_or(unknown_dims(parts));
  if (std::ssize(sizes) != parts) misuse("has {} results, but the sizes {}", parts, to_string(sizes));
  Dim total = 0;
  for (const Dim size : sizes) total = dim_sum(total, size);
  if (!compatible_dim(total, length))
    misuse("has the sizes {}, but the shape has {} along its axis", to_string(sizes), length);
  return sizes;
}

void infer_split(OperandInfos operands, Resolved& use) {
  const Info* stated = operand_at(operands, 1);
  const int64_t parts = std::ssize(use.results);
  require_int_list(stated, "sizes");
  if (use.attributes.find("num_outputs") != nullptr && use.attributes.integer("num_outputs") != parts) {
    misuse("has {} results, but num_outputs is {}", parts, use.attributes.integer("num_outputs"));
  }
  use.attributes.erase("num_outputs");
  const Shape* from = shape_of(operands[0]);
  const size_t axis = from != nullptr ? normalize_axis(use, from->size()) : 0;
  const Dim length = from != nullptr ? (*from)[axis] : kUnknownDim;
  const Shape sizes = stated != nullptr ? stated_sizes(*stated, length, parts) : even_sizes(length, parts);
  if (is_static(sizes)) {
    set_operand(operands, use, 1, Tensor::ints(sizes));
  } else if (stated == nullptr) {
    use.attributes.set("num_outputs", parts);
  }
  for (int64_t part = 0; part < parts; ++part) {
    Type& type = use.results[part].type = operands[0]->type;
    if (type.shape) (*type.shape)[axis] = sizes[part];
  }
}

void evaluate_split(const Attributes& attributes, Operands operands, Results results) {
  const int64_t axis = attributes.integer("axis");
  Layout source{strides_of(operands[0].shape())};
  for (Tensor& part : results) {
    copy_block(part.shape(), operands[0], source, part);
    source.offset += part.shape()[axis] * source.strides[axis];
  }
}

void infer_array(OperandInfos operands, Resolved& use) {
  Type& type = use.results[0].type;
  type = {common_type(operands, Types::Any), shared_shape(operands, std::nullopt)};
  if (type.shape) type.shape->insert(type.shape->begin(), std::ssize(operands));
}

void evaluate_array(const Attributes&, Operands operands, Results results) {
  const int64_t size = operands[0].size();
  for (int64_t i = 0; i < std::ssize(operands); ++i) copy_elements(operands[i], 0, results[0], i * size, size);
}

void infer_index(OperandInfos operands, Resolved& use) {
  use.results[0].type.dtype = operands[0]->type.dtype;
  const Shape* from = shape_of(operands[0]);
  if (from == nullptr) return;
  require_rank(*from, 1, limits::kRank, "an operand");
  use.results[0].type.shape.emplace(from->begin() + 1, from->end());
  const Dim length = from->front();
  const int64_t index = use.attributes.integer("index");
  if (is_symbol(length)) return;
  if (index < -length || index >= length)
    misuse("has index {}, which is out of range for the shape {}", index, to_string(*from));
  if (index < 0) use.attributes.set("index", index + length);
}

void evaluate_index(const Attributes& attributes, Operands operands, Results results) {
  copy_elements(operands[0], attributes.integer("index") * results[0].size(), results[0], 0, results[0].size());
}

}  // namespace

std::vector<Operator> joining_operators() {
  return {
      movement({.name = "Concat",
                .max_operands = Operator::kAny,
                .attributes = {required("axis", AttributeKind::Int)},
                .infer = infer_concat,
                .evaluate = evaluate_concat,
                .copied_operands = Operator::kAny}),
      movement({.name = "Split",
                .max_operands = 2,
                .max_results = Operator::kAny,
                .attributes = {with_default("axis", 0), omissible("num_outputs", AttributeKind::Int)},
                .shape_operands = {1},
                .infer = infer_split,
                .evaluate = evaluate_split,
                .copied_operands = 1,
                .keeps_results = true}),
      movement({.name = "Array",
                .max_operands = Operator::kAny,
                .infer = infer_array,
                .evaluate = evaluate_array,
                .copied_operands = Operator::kAny,
                .since = Operator::kNever}),
      movement({.name = "Index",
                .attributes = {required("index", AttributeKind::Int)},
                .infer = infer_index,
                .evaluate = evaluate_index,
                .copied_operands = 1,
                .since = Operator::kNever}),
  };
}

}  // namespace satura::table
