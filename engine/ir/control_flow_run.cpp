// Evaluating If, Loop and Scan on tensors of any shapes, a trip at a time.
#include <algorithm>

#include "engine/ir/control_flow.hpp"
#include "engine/ir/interpreter.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura {
namespace {

// Where the slice of one trip lies in a sequence of this shape.
Layout layout_of_trip(const Shape& shape, size_t axis, bool reversed, int64_t trip) {
  Layout layout{strides_of(shape)};
  layout.offset = layout.strides[axis] * (reversed ? shape[axis] - 1 - trip : trip);
  layout.strides.erase(layout.strides.begin() + static_cast<int64_t>(axis));
  return layout;
}

Tensor slice_of_trip(const Tensor& whole, const ControlFlow::Sequence& sequence, int64_t trip) {
  Shape shape = whole.shape();
  shape.erase(shape.begin() + static_cast<int64_t>(sequence.axis));
  Tensor slice(whole.dtype(), shape);
  copy_block(shape, whole, layout_of_trip(whole.shape(), sequence.axis, sequence.reversed, trip), slice);
  return slice;
}

// With no trips, `promised` is all that is known of a slice, and a size that it leaves open is 0.
Tensor stack_of_trips(std::span<const Tensor> slices, const ControlFlow::Sequence& sequence, const Type& promised) {
  const Type type = slices.empty() ? promised : type_of(slices[0]);
  if (type.dtype == DType::Unknown) misuse("made no trip, so the type of a result is not known");
  if (!type.shape) return {type.dtype, Shape{0}};
  Shape shape = *type.shape;
  std::ranges::replace_if(shape, is_symbol, 0);
  const size_t axis = table::normal_axis(static_cast<int64_t>(sequence.axis), shape.size() + 1);
  shape.insert(shape.begin() + static_cast<int64_t>(axis), std::ssize(slices));
  Tensor stack(type.dtype, shape);
  for (int64_t trip = 0; trip < std::ssize(slices); ++trip) {
    if (type_of(slices[trip]) != type) {
      misuse("needs each trip to add a slice of the same shape, but got {} and then {}", to_string(type),
             to_string(type_of(slices[trip])));
    }
    copy_block(*type.shape, slices[trip], {strides_of(*type.shape)}, stack,
               layout_of_trip(shape, axis, sequence.reversed, trip));
  }
  return stack;
}

bool condition_holds(const Tensor& condition) {
  if (condition.size() != 1) misuse("needs a condition of one element, but got {}", to_string(type_of(condition)));
  return condition.number(0) != 0;
}

}  // namespace

std::vector<Tensor> ControlFlow::run(const Instance& instance, std::span<const Tensor> operands,
                                     const BodyEvaluator& evaluate_body) const {
  if (kind_ == Kind::If) {
    const size_t branch = condition_holds(operands[0]) ? 0 : 1;
    if (instance.bodies[branch]) return evaluate_body(branch, operands.subspan(1));
    // The reference evaluation says why the branch does not fit.
    return satura::evaluate(entry, {}, operands, entry.max_results);
  }
  const Graph& body = *instance.bodies[0];
  std::vector<Tensor> inputs(operands.begin(), operands.end());
  inputs.resize(entry.max_operands);
  const size_t first_scanned = first_state() + instance.states;
  const size_t first_stacked = first_next_state() + instance.states;
  const auto single = [&](size_t input, auto value) {
    return Tensor::of<decltype(value)>(*body.type(body.inputs()[input]).shape, {value});
  };

  const int64_t limit = kind_ == Kind::Scan ? operands[first_scanned].shape()[instance.scanned[0].axis]
                        : inputs[0]         ? inputs[0].to_ints()[0]
                                            : INT64_MAX;
  bool condition = kind_ == Kind::Scan || !inputs[1] || condition_holds(inputs[1]);
  std::vector<std::vector<Tensor>> slices(instance.stacked.size());
  for (int64_t trip = 0; trip < limit && (condition || !instance.tests_condition); ++trip) {
    if (kind_ == Kind::Loop) {
      inputs[0] = single(0, trip);
      inputs[1] = single(1, condition);
    }
    for (size_t i = 0; i < instance.scanned.size(); ++i) {
      inputs[first_scanned + i] = slice_of_trip(operands[first_scanned + i], instance.scanned[i], trip);
    }
    std::vector<Tensor> outputs = evaluate_body(0, inputs);
    if (kind_ == Kind::Loop) condition = condition_holds(outputs[0]);
    for (size_t i = 0; i < instance.states; ++i) inputs[first_state() + i] = std::move(outputs[first_next_state() + i]);
    for (size_t i = 0; i < slices.size(); ++i) slices[i].push_back(std::move(outputs[first_stacked + i]));
  }

  const auto states = std::span(inputs).subspan(first_state(), instance.states);
  std::vector<Tensor> results(states.begin(), states.end());
  for (size_t i = 0; i < slices.size(); ++i) {
    const Type& promised = body.type(body.outputs()[first_stacked + i].value);
    results.push_back(stack_of_trips(slices[i], instance.stacked[i], promised));
  }
  return results;
}

std::vector<Tensor> ControlFlow::evaluate(const Attributes& attributes, OperandInfos operands,
                                          size_t result_count) const {
  const auto instance = instantiate(attributes, operands);
  std::vector<Tensor> values;
  for (const Info* operand : operands) values.push_back(operand != nullptr ? operand->value : Tensor());
  std::vector<Tensor> results = run(*instance, values, [&](size_t index, std::span<const Tensor> inputs) {
    const Graph& body = *instance->bodies[index];
    Feeds feeds;
    for (size_t i = 0; i < inputs.size(); ++i) feeds.emplace(body[body.inputs()[i]].name, inputs[i]);
    return interpret(body, feeds);
  });
  results.resize(result_count);
  return results;
}

}  // namespace satura
