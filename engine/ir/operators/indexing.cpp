// Operators that read or write at positions that a tensor gives.
#include <array>

#include "engine/ir/arithmetic.hpp"
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura::table {
namespace {

// Where some blocks of `size` neighbouring elements begin in a tensor.
struct Blocks {
  std::vector<int64_t> starts;
  int64_t size = 1;
};

using Locate = Blocks (*)(const Attributes&, const Shape& data, const Tensor& indices);

int64_t checked_index(int64_t index, const Shape& shape, size_t axis) {
  if (index < -shape[axis] || index >= shape[axis]) {
    misuse("has index {}, which is out of range for axis {} of the shape {}", index, axis, to_string(shape));
  }
  return index < 0 ? index + shape[axis] : index;
}

Blocks locate_slices(const Attributes& attributes, const Shape& data, const Tensor& indices) {
  const int64_t axis = attributes.integer("axis");
  const auto [outer, length, inner] = split_at(data, axis);
  Shape positions = indices.to_ints();
  for (int64_t& position : positions) position = checked_index(position, data, axis);
  Blocks blocks{.size = inner};
  for (int64_t i = 0; i < outer && inner > 0; ++i) {
    for (const int64_t position : positions) blocks.starts.push_back((i * length + position) * inner);
  }
  return blocks;
}

Blocks locate_elements(const Attributes& attributes, const Shape& data, const Tensor& indices) {
  const int64_t axis = attributes.integer("axis");
  const Shape positions = indices.to_ints();
  Shape strides = strides_of(data);
  const int64_t stride = std::exchange(strides[axis], 0);
  Blocks blocks;
  for (Runs run(indices.shape(), {strides}); run; ++run) {
    for (int64_t i = 0; i < run.length(); ++i) {
      blocks.starts.push_back(run.at(0, i) + checked_index(positions[run.position() + i], data, axis) * stride);
    }
  }
  return blocks;
}

int64_t batch_dims_of(const Attributes& attributes) {
  return attributes.find("batch_dims") != nullptr ? attributes.integer("batch_dims") : 0;
}

Blocks locate_tuples(const Attributes& attributes, const Shape& data, const Tensor& indices) {
  const int64_t batch_dims = batch_dims_of(attributes);
  const int64_t depth = indices.shape().back();
  const int64_t tuples = size_between(indices.shape(), 0, indices.rank() - 1);
  const int64_t tuples_in_batch = size_between(indices.shape(), batch_dims, indices.rank() - 1);
  const Shape positions = indices.to_ints();
  Blocks blocks{.size = size_between(data, batch_dims + depth, data.size())};
  for (int64_t tuple = 0; tuple < tuples; ++tuple) {
    int64_t block = tuple / tuples_in_batch;
    for (int64_t i = 0; i < depth; ++i) {
      block = block * data[batch_dims + i] + checked_index(positions[tuple * depth + i], data, batch_dims + i);
    }
    blocks.starts.push_back(block * blocks.size);
  }
  return blocks;
}

template <Locate kLocate>
void evaluate_gather(const Attributes& attributes, Operands operands, Results results) {
  const Blocks blocks = kLocate(attributes, operands[0].shape(), operands[1]);
  for (int64_t i = 0; i < std::ssize(blocks.starts); ++i) {
    copy_elements(operands[0], blocks.starts[i], results[0], i * blocks.size, blocks.size);
  }
}

template <class T>
void reduce_into(std::string_view reduction, const Blocks& blocks, const T* update, T* data) {
  using namespace arithmetic;
  T(*const combine)
  (T, T) = reduction == "add"   ? add<T>
           : reduction == "mul" ? multiply<T>
           : reduction == "max" ? maximum<T>
                                : minimum<T>;
  for (const int64_t start : blocks.starts) {
    for (int64_t i = start; i < start + blocks.size; ++i) data[i] = combine(data[i], *update++);
  }
}

template <Locate kLocate>
void evaluate_reducing_scatter(const Attributes& attributes, Operands operands, Results results) {
  const Blocks blocks = kLocate(attributes, operands[0].shape(), operands[1]);
  convert_elements(operands[0], results[0]);
  visit_number(results[0].dtype(), [&]<class T>(T) {
    reduce_into(attributes.text("reduction"), blocks, operands[2].values<T>().data(),
                results[0].mutable_values<T>().data());
  });
}

template <Locate kLocate>
void evaluate_scatter(const Attributes& attributes, Operands operands, Results results) {
  if (attributes.text("reduction") != "none") {
    return evaluate_widened(evaluate_reducing_scatter<kLocate>, working_type, attributes, operands, results);
  }
  const Blocks blocks = kLocate(attributes, operands[0].shape(), operands[1]);
  convert_elements(operands[0], results[0]);
  for (int64_t i = 0; i < std::ssize(blocks.starts); ++i) {
    copy_elements(operands[2], i * blocks.size, results[0], blocks.starts[i], blocks.size);
  }
}

// These three give the shape of what the indices pick out.

std::optional<Shape> slices_shape(const Shape* data, const Shape* indices, Resolved& use) {
  if (data == nullptr) return std::nullopt;
  const size_t axis = normalize_axis(use, data->size());
  if (indices == nullptr) return std::nullopt;
  Shape shape = *data;
  shape.insert(shape.erase(shape.begin() + axis), indices->begin(), indices->end());
  return shape;
}

std::optional<Shape> elements_shape(const Shape* data, const Shape* indices, Resolved& use) {
  if (data == nullptr && indices == nullptr) return std::nullopt;
  const size_t axis = normalize_axis(use, (data != nullptr ? data : indices)->size());
  if (indices == nullptr) return same_rank(data);
  if (data == nullptr) return *indices;
  require_rank(*indices, data->size(), data->size(), "indices");
  for (size_t i = 0; i < data->size(); ++i) {
    if (i != axis && !is_symbol((*data)[i]) && (*indices)[i] > (*data)[i]) {
      misuse("has indices of shape {}, which exceed the shape {} on axis {}", to_string(*indices), to_string(*data), i);
    }
  }
  return *indices;
}

std::optional<Shape> tuples_shape(const Shape* data, const Shape* indices, Resolved& use) {
  if (data == nullptr || indices == nullptr) return std::nullopt;
  require_rank(*indices, 1, limits::kRank, "indices");
  const int64_t batch_dims = batch_dims_of(use.attributes);
  const Dim depth = indices->back();
  if (batch_dims < 0 || batch_dims >= std::ssize(*indices) ||
      batch_dims + std::max<Dim>(depth, 0) > std::ssize(*data) ||
      !std::equal(data->begin(), data->begin() + batch_dims, indices->begin(), compatible_dim)) {
    misuse("cannot use indices of shape {} on the shape {} with {} batch axes", to_string(*indices), to_string(*data),
           batch_dims);
  }
  if (is_symbol(depth)) return std::nullopt;
  Shape shape(indices->begin(), indices->end() - 1);
  shape.insert(shape.end(), data->begin() + batch_dims + depth, data->end());
  return shape;
}

template <auto kPickedShape>
void infer_gather(OperandInfos operands, Resolved& use) {
  require_type(operands[1]->type.dtype, Types::Index, "indices");
  use.results[0].type = {operands[0]->type.dtype, kPickedShape(shape_of(operands[0]), shape_of(operands[1]), use)};
}

template <auto kPickedShape>
void infer_scatter(OperandInfos operands, Resolved& use) {
  require_choice(use.attributes, "reduction", {"none", "add", "mul", "max", "min"});
  infer_gather<kPickedShape>(operands, use);
  const Shape* picked = shape_of(use.results.data());
  const Shape* updates = shape_of(operands[2]);
  if (picked != nullptr && updates != nullptr && !compatible_shape(*picked, *updates)) {
    misuse("needs updates of shape {}, but got {}", to_string(*picked), to_string(*updates));
  }
  use.results[0].type = {common_type(std::array{operands[0], operands[2]}, Types::Any), operands[0]->type.shape};
}

template <auto kPickedShape, Locate kLocate>
Operator gather(std::string_view name, AttributeSpec attribute) {
  return movement({.name = name,
                   .min_operands = 2,
                   .max_operands = 2,
                   .attributes = {std::move(attribute)},
                   .operand_types = {{1, DType::Int64}},
                   .infer = infer_gather<kPickedShape>,
                   .evaluate = evaluate_gather<kLocate>,
                   .copied_operands = 1});
}

bool scatter_accepts(const Attributes& attributes, OperandInfos operands) {
  const DType dtype = operands[0]->type.dtype;
  const bool copies = attributes.find("reduction") == nullptr || attributes.text("reduction") == "none";
  return any_stored_type(attributes, operands) && (copies || dtype != DType::Bool);
}

template <auto kPickedShape, Locate kLocate>
Operator scatter(std::string_view name, std::vector<AttributeSpec> attributes) {
  attributes.push_back(with_default("reduction", "none"));
  return {.name = name,
          .min_operands = 3,
          .max_operands = 3,
          .attributes = std::move(attributes),
          .operand_types = {{1, DType::Int64}},
          .infer = infer_scatter<kPickedShape>,
          .evaluate = evaluate_scatter<kLocate>,
          .accepts = scatter_accepts,
          .since = 11};
}

}  // namespace

std::vector<Operator> indexing_operators() {
  return {
      gather<slices_shape, locate_slices>("Gather", with_default("axis", 0)),
      since(11, gather<elements_shape, locate_elements>("GatherElements", with_default("axis", 0))),
      since(11, gather<tuples_shape, locate_tuples>("GatherND", with_default("batch_dims", 0))),
      scatter<elements_shape, locate_elements>("ScatterElements", {with_default("axis", 0)}),
      scatter<tuples_shape, locate_tuples>("ScatterND", {}),
  };
}

}  // namespace satura::table
