// Operators that make a tensor from attributes, shapes or a few numbers.
#include "engine/ir/arithmetic.hpp"
#include "engine/ir/dims.hpp"
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/support.hpp"
#include "engine/ir/symbolic.hpp"

namespace satura::table {
namespace {

Tensor constant_from(const Attribute& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return Tensor::scalar(*integer);
  if (const auto* real = std::get_if<float>(&value)) return Tensor::scalar(*real);
  if (const auto* ints = std::get_if<Ints>(&value)) return Tensor::ints(*ints);
  if (const auto* floats = std::get_if<std::vector<float>>(&value))
    return Tensor::of({static_cast<Dim>(floats->size())}, *floats);
  return std::get<Tensor>(value);
}

void infer_constant(OperandInfos, Resolved& use) {
  if (use.attributes.end() - use.attributes.begin() != 1) {
    misuse("needs exactly one of the attributes value, value_float, value_floats, value_int and value_ints");
  }
  use.results[0] = info_of(constant_from(use.attributes.begin()->second));
  use.attributes = {{"value", use.results[0].value}};
}

void evaluate_value(const Attributes& attributes, Operands, Results results) {
  const Tensor& value = attributes.tensor("value");
  if (!is_packed(value.dtype())) return broadcast_into(value, results[0]);
  Tensor bytes(DType::Int8, results[0].shape());
  broadcast_into(value.cast(DType::Int8), bytes);
  convert_elements(bytes, results[0]);
}

void infer_constant_of_shape(OperandInfos operands, Resolved& use) {
  require_int_list(operands[0], "a shape");
  const Tensor value = use.attributes.tensor("value");
  if (value.size() != 1) misuse("needs a value of one element, but its shape is {}", to_string(value.shape()));
  use.attributes.set("value", value.reshaped({1}));
  use.results[0].type = {value.dtype(), symbolic_ints(*operands[0])};
}

// The axes from `start` up to `end`, counted and clamped as in a Slice.
Shape chosen_dims(const Attributes& attributes, const Shape& shape) {
  const auto rank = static_cast<int64_t>(shape.size());
  const int64_t end = attributes.find("end") != nullptr ? attributes.integer("end") : rank;
  const SliceRange range = slice_range(rank, attributes.integer("start"), end, 1);
  return Shape(shape.begin() + range.start, shape.begin() + range.start + range.count);
}

void infer_shape(OperandInfos operands, Resolved& use) {
  const Shape* shape = shape_of(operands[0]);
  use.results[0].type = {DType::Int64, unknown_dims(1)};
  if (shape == nullptr) return;
  for (const std::string_view bound : {"start", "end"}) {
    if (use.attributes.find(bound) == nullptr || use.attributes.integer(bound) >= 0) continue;
    use.attributes.set(bound, std::max<int64_t>(use.attributes.integer(bound) + std::ssize(*shape), 0));
  }
  Shape dims = chosen_dims(use.attributes, *shape);
  use.results[0].type.shape = Shape{std::ssize(dims)};
  set_elements(use.results[0], std::move(dims));
}

void evaluate_shape(const Attributes& attributes, Operands operands, Results results) {
  convert_elements(Tensor::ints(chosen_dims(attributes, operands[0].shape())), results[0]);
}

double range_length(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  if (delta.number(0) == 0) misuse("needs a delta other than 0");
  if (is_float(start.dtype())) {  // the distance is rounded, as in ONNX's own inference
    const DType precision = start.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
    const Tensor distance = Tensor::filled(precision, {}, limit.number(0) - start.number(0));
    return std::ceil(distance.number(0) / delta.number(0));
  }
  const int64_t step = delta.to_ints()[0];
  const int64_t low = (step > 0 ? start : limit).to_ints()[0];
  const int64_t high = (step > 0 ? limit : start).to_ints()[0];
  if (high <= low) return 0;
  const uint64_t stride = step > 0 ? step : arithmetic::negate(step);
  const uint64_t later_elements = (static_cast<uint64_t>(high) - static_cast<uint64_t>(low) - 1) / stride;
  return static_cast<double>(later_elements) + 1;
}

Dim range_dim(const Info& start, const Info& limit, const Info& delta) {
  if (!delta.value) return kUnknownDim;
  if (!start.value || !limit.value) {
    if (!is_integer(delta.type.dtype) || !start.type.is_static() || !limit.type.is_static()) return kUnknownDim;
    const Dim distance = dims::subtract(symbolic_ints(limit).value()[0], symbolic_ints(start).value()[0]);
    return dims::max(dims::ceil_divide(distance, symbolic_ints(delta).value()[0]), 0);
  }
  const double length = range_length(start.value, limit.value, delta.value);
  if (std::isnan(length) || length > limits::kTensorElements) {
    misuse("would have {} elements, beyond the limit of {}", length, limits::kTensorElements);
  }
  return static_cast<Dim>(std::max(length, 0.0));
}

void infer_range(OperandInfos operands, Resolved& use) {
  const DType dtype = common_type(operands, Types::Signed);
  // It only concerns floats of 16 bits, for which float32 is the default.
  if (use.attributes.find("stash_type") != nullptr) {
    const bool idle = dtype != DType::Unknown && !(is_float(dtype) && size_of(dtype) == 2);
    if (idle || dtype_attribute(use.attributes, "stash_type") == DType::Float32) use.attributes.erase("stash_type");
  }
  for (const Info* operand : operands) require_single(operand, "each of start, limit and delta");
  use.results[0].type = {dtype, Shape{range_dim(*operands[0], *operands[1], *operands[2])}};
}

void evaluate_range(const Attributes&, Operands operands, Results results) {
  visit_number(results[0].dtype(), [&]<class T>(T) {
    using Wide = arithmetic::Wide<T>;
    const auto start = static_cast<Wide>(operands[0].values<T>()[0]);
    const auto delta = static_cast<Wide>(operands[2].values<T>()[0]);
    Wide steps = 0;
    for (T& element : results[0].mutable_values<T>()) element = static_cast<T>(start + delta * steps++);
  });
}

}  // namespace

std::vector<Operator> source_operators() {
  return {
      {.name = "Constant",
       .min_operands = 0,
       .max_operands = 0,
       .attributes = {omissible("value", AttributeKind::Tensor), omissible("value_float", AttributeKind::Float),
                      omissible("value_floats", AttributeKind::Floats), omissible("value_int", AttributeKind::Int),
                      omissible("value_ints", AttributeKind::Ints)},
       .infer = infer_constant,
       .evaluate = evaluate_value,
       .accepts = any_stored_type},
      {.name = "ConstantOfShape",
       .attributes = {with_default("value", Tensor(DType::Float32, {1}))},
       .shape_operands = {0},
       .infer = infer_constant_of_shape,
       .evaluate = evaluate_value,
       .accepts = any_stored_type,
       .since = 9},
      {.name = "Shape",
       .attributes = {with_default("start", 0), omissible("end", AttributeKind::Int)},
       .infer = infer_shape,
       .evaluate = evaluate_shape,
       .accepts = any_stored_or_packed_type},
      {.name = "Range",
       .min_operands = 3,
       .max_operands = 3,
       .attributes = {omissible("stash_type", AttributeKind::Int)},
       .shape_operands = {0, 1, 2},
       .operand_types = {{0, DType::Unknown}, {1, DType::Unknown}, {2, DType::Unknown}},
       .infer = infer_range,
       .evaluate = evaluate_range,
       .work = fixed_work<2>,
       .since = 11},
  };
}

}  // namespace satura::table
