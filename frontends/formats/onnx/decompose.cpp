#include <algorithm>
#include <numbers>
#include <numeric>

#include "engine/ir/transform.hpp"
#include "frontends/formats/onnx/old_softmax.hpp"
#include "frontends/formats/onnx/opsets.hpp"

namespace satura {
namespace {

// Adds operators to a graph. One that the opset lacks is written out in others, which may be written out in turn.
class Decomposer {
 public:
  Decomposer(Graph& graph, int64_t opset) : graph_(graph), opset_(opset) {}

  ValueIds add(const Spelling& use, bool side_effect = false);

  ValueId operator()(std::string_view op, ValueIds operands, Attributes attributes = {}) {
    const Operator& entry = operator_named(op);
    const auto infos = graph_.operand_infos(operands);
    attributes = resolve(entry, std::move(attributes), {infos.data(), infos.size()}).attributes;
    return add({&entry, std::move(operands), std::move(attributes)})[0];
  }

  int64_t opset() const { return opset_; }
  // Copies, since the graph grows.
  Type type(ValueId id) const { return graph_.type(id); }
  Tensor known(const Spelling& use, size_t index) const {
    return index < use.operands.size() && use.operands[index] != kNoValue ? graph_[use.operands[index]].info.value
                                                                          : Tensor();
  }

  ValueId constant(Tensor value) { return graph_.add_constant(std::move(value)); }
  ValueId ints(const Shape& values) { return constant(Tensor::ints(values)); }
  ValueId number_like(ValueId like, double value) {
    const DType dtype = type(like).dtype;
    return constant(Tensor::filled(dtype == DType::Unknown ? DType::Float32 : dtype, {}, value));
  }

 private:
  Graph& graph_;
  int64_t opset_;
};

// Each of these returns the results, or none where the operator can stay or has no other form.
namespace written_out {

ValueIds identity(Decomposer& add, const Spelling& use) { return {add("Identity", {use.operands[0]})}; }

ValueIds constant(Decomposer& add, const Spelling& use) { return {add.constant(use.attributes.tensor("value"))}; }

ValueIds dot(Decomposer& add, const Spelling& use) { return {add("MatMul", use.operands)}; }

ValueIds index(Decomposer& add, const Spelling& use) {
  return {add("Gather", {use.operands[0], add.constant(Tensor::scalar(use.attributes.integer("index")))})};
}

ValueIds array(Decomposer& add, const Spelling& use) {
  const ValueId first_axis = add.ints({0});
  ValueIds slices;
  for (const ValueId operand : use.operands) slices.push_back(add("Unsqueeze", {operand, first_axis}));
  return slices.size() == 1 ? slices : ValueIds{add("Concat", slices, {{"axis", int64_t{0}}})};
}

// In the order that runtimes recognize and fuse again.
ValueIds gelu(Decomposer& add, const Spelling& use) {
  const ValueId x = use.operands[0];
  const auto with = [&](std::string_view op, ValueId a, double b) { return add(op, {a, add.number_like(x, b)}); };
  ValueId curve = kNoValue;
  if (use.attributes.text("approximate") == "tanh") {
    const ValueId cubic = add("Add", {x, with("Mul", with("Pow", x, 3), 0.044715)});
    curve = add("Tanh", {with("Mul", cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  } else {
    curve = add("Erf", {with("Div", x, std::numbers::sqrt2)});
  }
  return {with("Mul", add("Mul", {x, with("Add", curve, 1)}), 0.5)};
}

ValueIds hard_swish(Decomposer& add, const Spelling& use) {
  return {add("Mul", {use.operands[0], add("HardSigmoid", use.operands, {{"alpha", 1.0F / 6}, {"beta", 0.5F}})})};
}

ValueIds mish(Decomposer& add, const Spelling& use) {
  return {add("Mul", {use.operands[0], add("Tanh", {add("Softplus", use.operands)})})};
}

ValueIds layer_normalization(Decomposer& add, const Spelling& use) {
  const ValueId x = use.operands[0];
  const int64_t axis = use.attributes.integer("axis");
  const std::optional<Shape> shape = add.type(x).shape;
  if (axis >= 0 && !shape) return {};
  Shape axis_list(axis < 0 ? -axis : std::ssize(*shape) - axis);
  std::iota(axis_list.begin(), axis_list.end(), axis);
  const ValueId axes = add.ints(axis_list);
  const ValueId mean = add("ReduceMean", {x, axes});
  const ValueId centered = add("Sub", {x, mean});
  const ValueId variance = add("ReduceMean", {add("Pow", {centered, add.number_like(x, 2)}), axes});
  const ValueId deviation = add("Sqrt", {add("Add", {variance, add.number_like(x, use.attributes.real("epsilon"))})});
  ValueIds results{add("Mul", {add("Div", {centered, deviation}), use.operands[1]})};
  if (use.operands.size() > 2) results[0] = add("Add", {results[0], use.operands[2]});
  if (use.result_count > 1) results.push_back(mean);
  if (use.result_count > 2) results.push_back(add("Reciprocal", {deviation}));
  return results;
}

ValueIds softmax(Decomposer& add, const Spelling& use) {
  const Type type = add.type(use.operands[0]);
  const int64_t axis = use.attributes.integer("axis");
  if (is_last_real_axis(type, axis)) return {};
  if (!type.shape) throw NeedsNewerOpset("Softmax on an inner axis needs a known rank before opset 13");
  Ints swap(type.shape->size());
  std::iota(swap.begin(), swap.end(), 0);
  std::swap(swap[axis < 0 ? axis + std::ssize(swap) : axis], swap.back());
  const ValueId turned = add("Transpose", {use.operands[0]}, {{"perm", swap}});
  return {add("Transpose", {add(use.op->name, {turned}, {{"axis", int64_t{-1}}})}, {{"perm", swap}})};
}

// Not(Less) alone would be true of a NaN.
ValueIds or_equal(Decomposer& add, const Spelling& use) {
  if (add.opset() < 9) return {};  // which brought IsNaN, and Less for integers
  ValueId result = add("Not", {add(use.op->name == "GreaterOrEqual" ? "Less" : "Greater", use.operands)});
  for (const ValueId operand : use.operands) {
    if (!is_integer(add.type(operand).dtype)) result = add("And", {result, add("Not", {add("IsNaN", {operand})})});
  }
  return {result};
}

// Before opset 8 it did not broadcast.
ValueIds sum(Decomposer& add, const Spelling& use) {
  const auto is_like_first = [&](ValueId operand) {
    return add.type(operand).shape == add.type(use.operands[0]).shape;
  };
  if (std::all_of(use.operands.begin(), use.operands.end(), is_like_first)) return {};
  ValueId total = use.operands[0];
  for (size_t i = 1; i < use.operands.size(); ++i) total = add("Add", {total, use.operands[i]});
  return {total};
}

ValueIds gemm(Decomposer& add, const Spelling& use) {
  if (use.operands.size() > 2) return {};
  Attributes attributes = use.attributes;
  attributes.set("beta", 1.0F);
  // Adding -0 changes no number.
  return {add("Gemm", {use.operands[0], use.operands[1], add.number_like(use.operands[0], -0.0)}, attributes)};
}

ValueIds relu(Decomposer& add, const Spelling& use) {
  const ValueId x = use.operands[0];
  return is_integer(add.type(x).dtype) ? ValueIds{add("Max", {x, add.number_like(x, 0)})} : ValueIds();
}

// Bounds that vary or cross came with opset 11, and integers with 12.
ValueIds clip(Decomposer& add, const Spelling& use) {
  const auto varies = [&](size_t i) {
    return i < use.operands.size() && use.operands[i] != kNoValue && !add.known(use, i);
  };
  ValueId x = use.operands[0];
  const Tensor low = add.known(use, 1);
  const Tensor high = add.known(use, 2);
  const bool fit_attributes = !varies(1) && !varies(2) && !(low && high && low.number(0) > high.number(0));
  const bool can_stay = !is_integer(add.type(x).dtype) && (add.opset() >= 11 || fit_attributes);
  if (can_stay || use.operands.size() == 1) return {};
  for (size_t i = 1; i < use.operands.size(); ++i) {
    if (use.operands[i] != kNoValue) x = add(i == 1 ? "Max" : "Min", {x, use.operands[i]});
  }
  return {x};
}

// Before opset 12 these took only floats.
ValueIds max_or_min(Decomposer& add, const Spelling& use) {
  ValueId best = use.operands[0];
  if (!is_integer(add.type(best).dtype) || use.operands.size() == 1) return {};
  for (size_t i = 1; i < use.operands.size(); ++i) {
    best =
        add("Where", {add(use.op->name == "Max" ? "Greater" : "Less", {best, use.operands[i]}), best, use.operands[i]});
  }
  return {best};
}

ValueIds cast_like(Decomposer& add, const Spelling& use) {
  const DType to = add.type(use.operands[1]).dtype;
  if (to == DType::Unknown) return {};
  return {add("Cast", {use.operands[0]}, {{"to", static_cast<int64_t>(to)}})};
}

ValueIds shape(Decomposer& add, const Spelling& use) {
  const std::optional<Shape> dims = add.type(use.operands[0]).shape;
  const int64_t start = use.attributes.integer("start");
  const int64_t end = use.attributes.find("end") != nullptr ? use.attributes.integer("end") : INT64_MAX;
  if (start == 0 && end >= (dims ? std::ssize(*dims) : INT64_MAX)) return {};
  return {add("Slice", {add("Shape", use.operands), add.ints({start}), add.ints({end})})};
}

// Without allowzero, a 0 copies a size. With it the result is empty, and so a constant.
ValueIds reshape(Decomposer& add, const Spelling& use) {
  const Tensor sizes = add.known(use, 1);
  const DType dtype = add.type(use.operands[0]).dtype;
  if (use.attributes.integer("allowzero") == 0 || !sizes || dtype == DType::Unknown) return {};
  const Shape dims = sizes.to_ints();
  if (std::find(dims.begin(), dims.end(), 0) == dims.end()) return {};
  return {add.constant(Tensor(dtype, dims))};
}

ValueIds constant_of_shape(Decomposer& add, const Spelling& use) {
  return {add("Expand", {add.constant(use.attributes.tensor("value").reshaped({})), use.operands[0]})};
}

ValueIds expand(Decomposer& add, const Spelling& use) {
  const std::optional<Shape> from = add.type(use.operands[0]).shape;
  const Tensor sizes = add.known(use, 1);
  if (!from || !is_static(*from) || !sizes) return {};
  Shape repeats = broadcast(*from, sizes.to_ints()).value();
  Shape padded = *from;
  padded.insert(padded.begin(), repeats.size() - from->size(), 1);
  for (size_t axis = 0; axis < padded.size(); ++axis) repeats[axis] = padded[axis] == 1 ? repeats[axis] : 1;
  return {add("Tile",
              {add("Reshape", {use.operands[0], add.ints(padded)}, {{"allowzero", int64_t{1}}}), add.ints(repeats)})};
}

// An attribute cannot be an empty list, so an old Squeeze or Unsqueeze cannot name no axis.
ValueIds squeeze(Decomposer& add, const Spelling& use) {
  const Tensor axes = add.known(use, 1);
  return axes && axes.size() == 0 ? identity(add, use) : ValueIds();
}

// Reducing over no axis is reducing over a new one.
ValueIds reduction(Decomposer& add, const Spelling& use) {
  const std::optional<Shape> dims = add.type(use.operands[0]).shape;
  const Tensor axes = add.known(use, 1);
  const bool has_no_axes = use.operands.size() < 2 || (axes && axes.size() == 0);
  if (!has_no_axes || use.attributes.integer("noop_with_empty_axes") == 0 || dims == Shape()) return {};
  const ValueId first = add.ints({0});
  return {add(use.op->name, {add("Unsqueeze", {use.operands[0], first}), first}, {{"keepdims", int64_t{0}}})};
}

}  // namespace written_out

struct Decomposition {
  std::string_view op;
  int64_t below_opset;
  ValueIds (*write_out)(Decomposer&, const Spelling&);
};

constexpr int64_t kEveryOpset = INT64_MAX;
constexpr Decomposition kDecompositions[] = {
    {"Array", kEveryOpset, written_out::array},
    {"Assume", kEveryOpset, written_out::identity},
    {"CastLike", 15, written_out::cast_like},
    {"Clip", 12, written_out::clip},
    {"Constant", kEveryOpset, written_out::constant},
    {"ConstantOfShape", 9, written_out::constant_of_shape},
    {"Dot", kEveryOpset, written_out::dot},
    {"Expand", 8, written_out::expand},
    {"Gelu", 20, written_out::gelu},
    {"Gemm", 11, written_out::gemm},
    {"GreaterOrEqual", 12, written_out::or_equal},
    {"HardSwish", 14, written_out::hard_swish},
    {"Hardmax", 13, written_out::softmax},
    {"Index", kEveryOpset, written_out::index},
    {"LayerNormalization", 17, written_out::layer_normalization},
    {"LessOrEqual", 12, written_out::or_equal},
    {"LogSoftmax", 13, written_out::softmax},
    {"Max", 12, written_out::max_or_min},
    {"Min", 12, written_out::max_or_min},
    {"Mish", 18, written_out::mish},
    {"Print", kEveryOpset, written_out::identity},
    {"Relu", 14, written_out::relu},
    {"Reshape", 14, written_out::reshape},
    {"Shape", 15, written_out::shape},
    {"Softmax", 13, written_out::softmax},
    {"Squeeze", 13, written_out::squeeze},
    {"Sum", 8, written_out::sum},
    {"Unsqueeze", 13, written_out::squeeze},
};

ValueIds Decomposer::add(const Spelling& use, bool side_effect) {
  const std::string_view op = use.op->name;
  ValueIds results;
  for (const Decomposition& row : kDecompositions) {
    if (opset_ < row.below_opset && row.op == op) results = row.write_out(*this, use);
  }
  if (op.starts_with("Reduce") && !moved_attributes(op, opset_).empty()) results = written_out::reduction(*this, use);
  if (!results.empty()) return results;
  return graph_.add_node(*use.op, use.operands, use.attributes, use.result_count, side_effect);
}

ValueId copy_source(Graph& graph, const Value& value) {
  switch (value.kind) {
    case ValueKind::Input: return graph.add_input(value.name, value.info.type, value.initial);
    case ValueKind::Parameter: return graph.add_parameter(value.name, value.initial);
    case ValueKind::Constant: return graph.add_constant(value.info.value, value.name);
    default: return kNoValue;
  }
}

}  // namespace

Graph decomposed_for_opset(const Graph& graph, int64_t opset) {
  Graph result;
  result.origin = graph.origin;
  result.reserve(2 * graph.values().size(), 2 * graph.nodes().size());
  std::vector<ValueId> copies;
  copies.reserve(graph.values().size());
  for (const Value& value : graph.values()) copies.push_back(copy_source(result, value));

  Decomposer decomposer(result, opset);
  for (const Node& node : graph.nodes()) {
    const std::optional<Spelling> softmax = as_old_softmax(graph, node, opset);
    ValueIds operands;
    for (const ValueId id : softmax ? softmax->operands : node.operands)
      operands.push_back(id == kNoValue ? kNoValue : copies[index_of(id)]);
    const ValueIds results =
        node.opaque ? result.add_like(node, operands)
        : softmax   ? result.add_node(*softmax->op, operands, softmax->attributes)
                    : decomposer.add({node.op, operands, node.attributes, node.results.size()}, node.side_effect);
    for (size_t i = 0; i < results.size(); ++i) {
      copies[index_of(node.results[i])] = results[i];
      result.set_name(results[i], graph[node.results[i]].name);
    }
  }
  for (const Output& output : graph.outputs()) result.add_output(output.name, copies[index_of(output.value)]);
  const std::vector<bool> live = live_values(result);
  const auto is_needed = [&](const Node& node) { return is_live(node, live); };
  if (std::all_of(result.nodes().begin(), result.nodes().end(), is_needed)) return result;
  return without_dead_code(result);
}

}  // namespace satura
