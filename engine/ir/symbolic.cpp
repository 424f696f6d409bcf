#include "engine/ir/symbolic.hpp"

#include "engine/ir/operators/support.hpp"

namespace satura {
namespace {

bool is_short_int_list(const Info& info) {
  const Type& type = info.type;
  const bool integral = type.dtype == DType::Int64 || type.dtype == DType::Int32 || type.dtype == DType::Bool;
  return integral && type.is_static() && type.shape->size() <= 1 && element_count(*type.shape) <= kSmallResult;
}

// The elements as int64 numbers, symbols among them; null if the operand is not a short list of integers.
Tensor symbols_as_numbers(const Info& operand) {
  if (!is_short_int_list(operand)) return {};
  const std::optional<Shape> elements = table::symbolic_ints(operand);
  return elements && operand.type.shape ? Tensor::ints(*elements).reshaped(*operand.type.shape) : Tensor();
}

void copy_symbols(const Operator& op, OperandInfos operands, Resolved& use) {
  std::vector<Tensor> tensors;
  for (const Info* operand : operands) {
    const bool copied = tensors.size() < op.copied_operands;
    tensors.push_back(operand == nullptr ? Tensor() : copied ? symbols_as_numbers(*operand) : operand->value);
    if (operand != nullptr && !tensors.back()) return;
  }
  std::vector<Tensor> results;
  for (const Info& result : use.results) results.emplace_back(DType::Int64, *table::shape_of(&result));
  op.evaluate(use.attributes, tensors, results);
  for (size_t i = 0; i < results.size(); ++i) set_elements(use.results[i], results[i].to_ints());
}

void combine_symbols(const Operator& op, OperandInfos operands, Info& result) {
  std::vector<Shape> lists;
  for (const Info* operand : operands) {
    const Tensor elements = symbols_as_numbers(*operand);
    if (!elements) return;
    lists.push_back(elements.to_ints());
  }
  Shape elements(element_count(*table::shape_of(&result)));
  for (size_t i = 0; i < elements.size(); ++i) {
    Shape arguments;
    for (const Shape& list : lists) arguments.push_back(list[list.size() == 1 ? 0 : i]);
    elements[i] = op.on_symbols({arguments.data(), arguments.size()});
  }
  set_elements(result, std::move(elements));
}

}  // namespace

void set_elements(Info& result, Shape elements) {
  const DType dtype = result.type.dtype;
  for (Dim& element : elements) {
    if (dtype == DType::Bool) element = is_symbol(element) ? kUnknownDim : Dim{element != 0};
    if (dtype == DType::Int32 && !is_symbol(element)) element = static_cast<int32_t>(element);
  }
  if (is_static(elements)) {
    result.value = Tensor::ints(elements).reshaped(*table::shape_of(&result)).cast(dtype);
  } else if (elements != table::unknown_dims(elements.size())) {
    result.dims = std::make_shared<const Shape>(std::move(elements));
  }
}

void carry_symbols(const Operator& op, OperandInfos operands, Resolved& use) {
  if (op.copied_operands == 0 && op.on_symbols == nullptr) return;
  if (!std::all_of(use.results.begin(), use.results.end(), is_short_int_list)) return;
  if (std::ranges::none_of(operands, [](const Info* info) { return info != nullptr && (info->dims || info->value); }))
    return;
  if (op.copied_operands != 0) {
    copy_symbols(op, operands, use);
  } else {
    combine_symbols(op, operands, use.results[0]);
  }
}

}  // namespace satura
