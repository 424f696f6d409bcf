#include "engine/ir/operators/support.hpp"

#include <numeric>

#include "engine/ir/dims.hpp"
#include "engine/ir/limits.hpp"

namespace satura::table {
namespace {

// Of a list whose elements are all unknown; a Pad has two for each axis.
constexpr int64_t kLongestUnknownList = 2 * limits::kRank;

bool is_among(DType dtype, Types types) {
  const bool index = dtype == DType::Int32 || dtype == DType::Int64;
  switch (types) {
    case Types::Any: return true;
    case Types::Float: return is_float(dtype);
    case Types::Number: return is_float(dtype) || is_integer(dtype);
    case Types::Signed: return is_float(dtype) || index || dtype == DType::Int8 || dtype == DType::Int16;
    case Types::NumberOrBool: return is_float(dtype) || is_integer(dtype) || dtype == DType::Bool;
    case Types::Bool: return dtype == DType::Bool;
    case Types::Index: return index;
    case Types::Integer: return is_integer(dtype);
    case Types::Unsigned: return is_unsigned(dtype);
  }
  return false;
}

// Sizes are checked against the limit on elements later, so it is enough that they stay far from overflow.
Dim checked_size(bool overflowed, Dim size) {
  if (overflowed || size > -kUnknownDim || size <= kUnknownDim)
    misuse("would make a shape beyond the limit of {} elements", limits::kTensorElements);
  return size;
}

}  // namespace

AttributeSpec with_default(std::string_view name, Attribute fallback) {
  const auto kind = static_cast<AttributeKind>(fallback.index());
  return {name, kind, std::move(fallback)};
}

AttributeSpec required(std::string_view name, AttributeKind kind) { return {name, kind, std::nullopt, true}; }

AttributeSpec omissible(std::string_view name, AttributeKind kind) { return {name, kind}; }

bool normalize_flag(Resolved& use, std::string_view name) {
  const bool flag = use.attributes.integer(name) != 0;
  use.attributes.set(name, int64_t{flag});
  return flag;
}

void require_choice(const Attributes& attributes, std::string_view name,
                    std::initializer_list<std::string_view> choices) {
  const std::string& given = attributes.text(name);
  if (std::ranges::count(choices, given) != 0) return;
  std::string listing;
  for (const std::string_view choice : choices) listing += fmt::format("{}\"{}\"", listing.empty() ? "" : ", ", choice);
  misuse("needs {} to be one of {}, but it is \"{}\"", name, listing, given);
}

DType dtype_attribute(const Attributes& attributes, std::string_view name) {
  const int64_t number = attributes.integer(name);
  if (number < 1 || number > UINT8_MAX) {
    misuse("needs \"{}\" to be the number of an ONNX type (1 is float32, 7 is int64), but it is {}", name, number);
  }
  return static_cast<DType>(number);
}

void require_type(DType dtype, Types allowed, std::string_view what) {
  if (dtype == DType::Unknown || is_among(dtype, allowed)) return;
  constexpr std::string_view kWanted[] = {
      "any type",  "a float type",        "a numeric type",  "a signed type",   "a numeric type or bool",
      "type bool", "type int32 or int64", "an integer type", "an unsigned type"};
  misuse("needs {} of {}, but got {}", what, kWanted[static_cast<size_t>(allowed)], to_string(dtype));
}

DType common_type(OperandInfos operands, Types allowed) {
  DType common = DType::Unknown;
  for (const Info* operand : operands) {
    if (operand == nullptr || operand->type.dtype == DType::Unknown) continue;
    if (common != DType::Unknown && common != operand->type.dtype) {
      misuse("needs operands of one type, but got {} and {}; add a Cast", to_string(common),
             to_string(operand->type.dtype));
    }
    common = operand->type.dtype;
  }
  require_type(common, allowed, "operands");
  return common;
}

bool any_stored_type(const Attributes&, OperandInfos operands) {
  return std::ranges::all_of(
      operands, [](const Info* operand) { return operand == nullptr || size_of(operand->type.dtype) != 0; });
}

bool any_stored_or_packed_type(const Attributes&, OperandInfos operands) {
  return std::ranges::all_of(operands,
                             [](const Info* operand) { return operand == nullptr || is_stored(operand->type.dtype); });
}

bool converts_stored_types(const Attributes& attributes, OperandInfos operands) {
  return any_stored_or_packed_type(attributes, operands) && is_stored(dtype_attribute(attributes, "to"));
}

const Info* operand_at(OperandInfos operands, size_t index) {
  return index < operands.size() ? operands[index] : nullptr;
}

Tensor operand_at(Operands operands, size_t index) { return index < operands.size() ? operands[index] : Tensor(); }

const Shape* shape_of(const Info* operand) {
  return operand != nullptr && operand->type.shape ? &*operand->type.shape : nullptr;
}

std::optional<Shape> known_ints(const Info* operand) {
  if (operand != nullptr && operand->value) return operand->value.to_ints();
  if (const Shape* shape = shape_of(operand); shape != nullptr && contains(*shape, 0)) return Shape();
  return std::nullopt;
}

std::optional<Shape> symbolic_ints(const Info& operand) {
  if (std::optional<Shape> known = known_ints(&operand)) {
    std::ranges::replace_if(*known, is_symbol, kUnknownDim);  // a number that only looks like a symbol
    return known;
  }
  if (operand.dims) return *operand.dims;
  const Shape* shape = shape_of(&operand);
  if (shape == nullptr || !is_static(*shape) || element_count(*shape) > kLongestUnknownList) return std::nullopt;
  return unknown_dims(element_count(*shape));
}

void require_int_list(const Info* operand, std::string_view what) {
  if (operand == nullptr) return;
  require_type(operand->type.dtype, Types::Index, what);
  if (operand->type.shape) require_rank(*operand->type.shape, 0, 1, what);
}

void require_single(const Info* operand, std::string_view what) {
  const Shape* shape = shape_of(operand);
  if (shape != nullptr && !compatible_shape(*shape, Shape(shape->size(), 1))) {
    misuse("needs a scalar for {}, but its shape is {}", what, to_string(*shape));
  }
}

void set_operand(OperandInfos operands, Resolved& use, size_t index, const Tensor& value) {
  const Info* present = operand_at(operands, index);
  const bool same = value ? present != nullptr && present->value == value : present == nullptr;
  if (!same) use.operands.emplace_back(index, value);
}

void set_scalar_operand(OperandInfos operands, Resolved& use, size_t index, DType dtype, double fallback) {
  const Info* present = operand_at(operands, index);
  if (present != nullptr && present->value) set_operand(operands, use, index, present->value.reshaped({}));
  if (present == nullptr && is_stored(dtype)) set_operand(operands, use, index, Tensor::filled(dtype, {}, fallback));
}

Shape as_sizes(Shape entries) {
  std::ranges::replace_if(
      entries, [](Dim entry) { return is_symbol(entry) && !dims::is_size(entry); }, kUnknownDim);
  return entries;
}

Shape unknown_dims(size_t rank) { return Shape(rank, kUnknownDim); }

std::optional<Shape> same_rank(const Shape* shape) {
  return shape != nullptr ? std::optional(unknown_dims(shape->size())) : std::nullopt;
}

void require_rank(const Shape& shape, size_t least, size_t most, std::string_view what) {
  if (shape.size() >= least && shape.size() <= most) return;
  const char* bound = least == most ? "" : shape.size() < least ? " or more" : " or less";
  misuse("needs {} of rank {}{}, but got the shape {}", what, shape.size() < least ? least : most, bound,
         to_string(shape));
}

size_t normal_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) misuse("has axis {}, which is out of range for a shape of rank {}", axis, rank);
  return axis < 0 ? axis + count : axis;
}

size_t normalize_axis(Resolved& use, size_t rank) {
  const size_t axis = normal_axis(use.attributes.integer("axis"), rank);
  use.attributes.set("axis", static_cast<int64_t>(axis));
  return axis;
}

Shape normal_axes(Shape axes, size_t rank) {
  std::vector<bool> seen(rank);
  for (int64_t& axis : axes) {
    axis = static_cast<int64_t>(normal_axis(axis, rank));
    if (seen[axis]) misuse("names axis {} twice", axis);
    seen[axis] = true;
  }
  return axes;
}

Shape sorted_axes(Shape axes, size_t rank) {
  axes = normal_axes(std::move(axes), rank);
  std::sort(axes.begin(), axes.end());
  return axes;
}

Shape all_axes(size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

bool contains(const Shape& list, int64_t entry) { return std::find(list.begin(), list.end(), entry) != list.end(); }

Dim merged_dim(Dim a, Dim b) { return a == kUnknownDim || !is_symbol(b) ? b : a; }

Dim dim_sum(Dim a, Dim b) {
  if (a == 0 || b == 0) return a + b;
  if (is_symbol(a) || is_symbol(b)) return dims::add(a, b);
  const bool overflowed = __builtin_add_overflow(a, b, &a);
  return checked_size(overflowed, a);
}

Dim dim_product(Dim a, Dim b) {
  if (a == 0 || b == 0 || a == 1 || b == 1) return a * b;
  if (is_symbol(a) || is_symbol(b)) return dims::multiply(a, b);
  const bool overflowed = __builtin_mul_overflow(a, b, &a);
  return checked_size(overflowed, a);
}

Dim dim_product(const Shape& shape, size_t begin, size_t end) {
  Dim product = 1;
  for (size_t axis = begin; axis < end; ++axis) product = dim_product(product, shape[axis]);
  return product;
}

Shape broadcast_both(const Shape& a, const Shape& b) {
  std::optional<Shape> both = broadcast(a, b);
  if (!both) misuse("cannot broadcast the shapes {} and {}", to_string(a), to_string(b));
  return std::move(*both);
}

std::optional<Shape> broadcast_all(OperandInfos operands) {
  Shape all;
  bool ranked = true;
  for (const Info* operand : operands) {
    const Shape* shape = shape_of(operand);
    ranked = ranked && shape != nullptr;
    if (shape != nullptr && !shape->empty()) all = broadcast_both(all, *shape);
  }
  return ranked ? std::optional(std::move(all)) : std::nullopt;
}

void require_broadcasts_to(const Info* operand, const Shape& to, std::string_view what) {
  const Shape* shape = shape_of(operand);
  if (shape == nullptr) return;
  const auto fits = [](Dim dim, Dim target) { return dim == 1 || compatible_dim(dim, target); };
  if (shape->size() > to.size() || !std::equal(shape->rbegin(), shape->rend(), to.rbegin(), fits)) {
    misuse("cannot broadcast {} of shape {} to the shape {}", what, to_string(*shape), to_string(to));
  }
}

void require_per_channel(const Info* operand, Dim channels, std::string_view what) {
  const Shape* shape = shape_of(operand);
  if (shape != nullptr && !compatible_shape(*shape, {channels})) {
    misuse("needs {} of shape {}, one for each channel, but got {}", what, to_string(Shape{channels}),
           to_string(*shape));
  }
}

Operator movement(Operator op) {
  op.family = Family::Movement;
  op.accepts = any_stored_or_packed_type;
  return op;
}

Operator since(int64_t opset, Operator op) {
  op.since = opset;
  return op;
}

void evaluate_copy(const Attributes&, Operands operands, Results results) { convert_elements(operands[0], results[0]); }

}  // namespace satura::table
