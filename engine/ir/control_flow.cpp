// Checking If, Loop and Scan, and inferring through their bodies.
#include "engine/ir/control_flow.hpp"

#include <algorithm>

#include "engine/ir/operators/support.hpp"
#include "engine/ir/symbolic.hpp"

namespace satura {
namespace {

using FlowInstance = ControlFlow::Instance;
using FlowKind = ControlFlow::Kind;

// What a price assumes where the number of trips is not known.
constexpr int64_t kNominalTrips = 64;

// `body` on inputs of which this much is known. The shapes that it declares for them are only hints.
Graph body_on(const Graph& body, std::span<const Info> inputs) {
  Graph typed;
  typed.origin = body.origin;
  typed.operators = body.operators;
  ValueIds values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Type type = inputs[i].type;
    if (type.dtype == DType::Unknown) type.dtype = body.type(body.inputs()[i]).dtype;
    const ValueId input = typed.add_input(std::to_string(i), std::move(type));
    values.push_back(inputs[i].value ? typed.add_constant(inputs[i].value) : input);
  }
  const ValueIds outputs = splice(typed, body, values);
  for (size_t i = 0; i < outputs.size(); ++i) typed.add_output(body.outputs()[i].name, outputs[i]);
  return typed;
}

const Info& output_info(const Graph& body, size_t index) { return body[body.outputs()[index].value].info; }

// What holds of a value that has either type.
Type either_type(const Type& a, const Type& b, std::string_view what) {
  if (a.dtype != b.dtype && a.dtype != DType::Unknown && b.dtype != DType::Unknown) {
    misuse("needs one element type for {}, but has {} and {}", what, to_string(a.dtype), to_string(b.dtype));
  }
  Type type{a.dtype != DType::Unknown ? a.dtype : b.dtype};
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return type;
  type.shape = a.shape;
  for (size_t axis = 0; axis < a.shape->size(); ++axis) {
    if ((*a.shape)[axis] != (*b.shape)[axis]) (*type.shape)[axis] = kUnknownDim;
  }
  return type;
}

void require_one(const Info& info, DType dtype, std::string_view what) {
  if (info.type.dtype != dtype && info.type.dtype != DType::Unknown) {
    misuse("needs {} to be {}, but it is {}", what, to_string(dtype), to_string(info.type.dtype));
  }
  table::require_single(&info, what);
}

bool is_known_true(const Info& condition) { return condition.value && condition.value.number(0) != 0; }

FlowInstance instantiate_if(const ControlFlow& flow, std::span<const Info> operands) {
  const Info& condition = operands[0];
  require_one(condition, DType::Bool, "its condition");
  FlowInstance instance;
  instance.bodies.resize(2);
  for (size_t branch = 0; branch < 2; ++branch) {
    if (condition.value && is_known_true(condition) != (branch == 0)) continue;
    try {
      instance.bodies[branch] = body_on(flow.bodies()[branch], operands.subspan(1));
    } catch (const Error& error) {
      // A condition often guards a branch against the shapes that do not fit it.
      if (condition.value || (branch == 1 && !instance.bodies[0])) throw error.at(branch == 0 ? "then" : "else");
    }
  }
  const Graph& first = *instance.bodies[instance.bodies[0] ? 0 : 1];
  const Graph& last = *instance.bodies[instance.bodies[1] ? 1 : 0];
  for (size_t i = 0; i < first.outputs().size(); ++i) {
    const Info& result = output_info(first, i);
    instance.results.push_back(condition.value ? result
                                               : Info{either_type(result.type, output_info(last, i).type, "a result")});
  }
  return instance;
}

// Widens the types of the states among `inputs` until a trip keeps them. Each round makes a size or a rank unknown.
Graph body_at_fixed_point(const ControlFlow& flow, size_t states, std::vector<Info>& inputs) {
  for (size_t i = 0; i < states; ++i) inputs[flow.first_state() + i] = {inputs[flow.first_state() + i].type};
  while (true) {
    Graph body;
    try {
      body = body_on(flow.bodies()[0], inputs);
    } catch (const Error& error) {
      throw error.at("body");
    }
    bool widened = false;
    for (size_t i = 0; i < states; ++i) {
      Type& state = inputs[flow.first_state() + i].type;
      const Type wider = either_type(state, output_info(body, flow.first_next_state() + i).type, "a state");
      widened |= std::exchange(state, wider) != wider;
    }
    if (!widened) return body;
  }
}

// Completes an instance that has its body, with the types of the states on entry to any trip in `inputs`.
void add_trip_results(const ControlFlow& flow, std::span<const Info> operands, std::span<const Info> inputs, Dim length,
                      FlowInstance& instance) {
  const Graph& body = *instance.bodies[0];
  for (size_t i = 0; i < instance.states; ++i) {
    const size_t place = flow.first_state() + i;
    Type type = inputs[place].type;
    if (length == 0) type.shape = operands[place].type.shape;
    if (length > 0) type.shape = output_info(body, flow.first_next_state() + i).type.shape;
    instance.results.push_back({std::move(type)});
  }
  for (size_t i = 0; i < instance.stacked.size(); ++i) {
    Type type = output_info(body, flow.first_next_state() + instance.states + i).type;
    if (type.shape) type.shape->insert(type.shape->begin() + static_cast<int64_t>(instance.stacked[i].axis), length);
    instance.results.push_back({std::move(type)});
  }
  if (!is_symbol(length)) instance.trips = length;
  instance.expected_trips = static_cast<double>(instance.trips.value_or(kNominalTrips));
}

// The counter and the condition are scalars, unless the body declares them as lists of one.
Type single_input_type(const Graph& body, size_t index, DType dtype) {
  const std::optional<Shape>& declared = body.type(body.inputs()[index]).shape;
  return {dtype, declared == Shape{1} ? Shape{1} : Shape{}};
}

FlowInstance instantiate_loop(const ControlFlow& flow, std::span<const Info> operands, bool counted, bool conditional) {
  if (counted) require_one(operands[0], DType::Int64, "its trip count");
  if (conditional) require_one(operands[1], DType::Bool, "its condition");
  const Graph& declared = flow.bodies()[0];
  FlowInstance instance;
  instance.states = flow.first_capture() - 2;
  instance.stacked.resize(declared.outputs().size() - 1 - instance.states);

  // If a trip that starts with a true condition is known to end with one, so do all.
  std::vector<Info> inputs(operands.begin(), operands.end());
  inputs[0] = {single_input_type(declared, 0, DType::Int64)};
  inputs[1] = info_of(Tensor::filled(DType::Bool, *single_input_type(declared, 1, DType::Bool).shape, 1));
  Graph body = body_at_fixed_point(flow, instance.states, inputs);
  require_one(output_info(body, 0), DType::Bool, "the condition that its body gives");
  const bool stays_true = is_known_true(output_info(body, 0));
  // With only a trip count, the specification ignores the body's condition, and ONNX Runtime does not.
  instance.disputed = counted && !conditional && !stays_true;
  if (instance.disputed) {
    inputs[1].value = {};
    body = body_at_fixed_point(flow, instance.states, inputs);
  }
  const bool starts_true = !conditional || is_known_true(operands[1]);
  instance.tests_condition = !instance.disputed && !(starts_true && stays_true);
  instance.bodies.emplace_back(std::move(body));

  std::optional<int64_t> limit;
  if (operands[0].value) limit = std::max<int64_t>(operands[0].value.to_ints()[0], 0);
  Dim length = limit && starts_true && stays_true ? *limit : kUnknownDim;
  if (limit == 0 || (operands[1].value && !starts_true)) length = 0;
  add_trip_results(flow, operands, inputs, length, instance);
  if (limit && !instance.trips) instance.expected_trips = static_cast<double>(std::min(*limit, kNominalTrips));
  return instance;
}

// The entries of one of Scan's lists, which are zeros if it is absent.
Ints scan_list(const Attributes& attributes, const std::string& name, size_t count) {
  if (attributes.find(name) == nullptr) return Ints(count, 0);
  const Ints& list = attributes.ints(name);
  if (list.size() != count) misuse("needs {} entries in \"{}\", but has {}", count, name, list.size());
  return list;
}

// A negative axis of a sequence of unknown rank stands for nothing yet: evaluation instantiates again.
ControlFlow::Sequence scan_sequence(int64_t axis, int64_t direction, const std::optional<Shape>& shape, size_t more) {
  if (direction != 0 && direction != 1) misuse("needs each direction to be 0 or 1, but has {}", direction);
  return {shape ? table::normal_axis(axis, shape->size() + more) : static_cast<size_t>(axis), direction == 1};
}

FlowInstance instantiate_scan(const ControlFlow& flow, const Attributes& attributes, std::span<const Info> operands) {
  const int64_t count = attributes.integer("num_scan_inputs");
  if (count < 1 || std::cmp_greater(count, flow.first_capture())) {
    misuse("needs \"num_scan_inputs\" to be from 1 to {}, but it is {}", flow.first_capture(), count);
  }
  FlowInstance instance;
  instance.states = flow.first_capture() - count;
  const size_t outputs = flow.bodies()[0].outputs().size();
  if (outputs < instance.states) misuse("has {} states, but its body has only {} outputs", instance.states, outputs);

  std::vector<Info> inputs(operands.begin(), operands.end());
  Ints axes = scan_list(attributes, "scan_input_axes", count);
  Ints directions = scan_list(attributes, "scan_input_directions", count);
  Dim length = kUnknownDim;
  for (size_t i = 0; i < axes.size(); ++i) {
    Type slice = operands[instance.states + i].type;
    instance.scanned.push_back(scan_sequence(axes[i], directions[i], slice.shape, 0));
    if (slice.shape) {
      const auto axis = slice.shape->begin() + static_cast<int64_t>(instance.scanned[i].axis);
      if (!compatible_dim(length, *axis)) misuse("needs sequences of one length, but has {} and {}", length, *axis);
      length = table::merged_dim(length, *axis);
      slice.shape->erase(axis);
    }
    inputs[instance.states + i] = {std::move(slice)};
  }
  const Graph& body = *instance.bodies.emplace_back(body_at_fixed_point(flow, instance.states, inputs));

  axes = scan_list(attributes, "scan_output_axes", outputs - instance.states);
  directions = scan_list(attributes, "scan_output_directions", axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Type& slice = output_info(body, instance.states + i).type;
    instance.stacked.push_back(scan_sequence(axes[i], directions[i], slice.shape, 1));
  }
  add_trip_results(flow, operands, inputs, length, instance);
  return instance;
}

// An omitted operand has a type that no given one has.
const Type kOmittedOperand{DType::Unknown, Shape{-1}};

std::vector<Info> instance_operands(const ControlFlow& flow, OperandInfos operands) {
  std::vector<Info> infos;
  for (size_t i = 0; i < flow.entry.max_operands; ++i) {
    const Info* operand = table::operand_at(operands, i);
    if (operand == nullptr && i >= flow.first_state()) misuse("needs its operand {}, which is omitted", i + 1);
    infos.push_back(operand != nullptr ? Info{operand->type, operand->value} : Info{kOmittedOperand});
  }
  return infos;
}

// Whether the condition that a Loop's body gives is the one that it got, or true.
bool never_breaks(const Graph& body) {
  ValueId id = body.outputs()[0].value;
  while (body.producer(id) != nullptr && body.producer(id)->op != nullptr &&
         body.producer(id)->op->family == Family::View) {
    id = body.producer(id)->operands[0];
  }
  return id == body.inputs()[1] ||
         (body[id].info.value && body[id].info.value.size() == 1 && is_known_true(body[id].info));
}

void check_bodies(FlowKind kind, std::span<const Graph> bodies, size_t captures) {
  const size_t wanted = kind == FlowKind::If ? 2 : 1;
  if (bodies.size() != wanted) misuse("needs {}, but has {}", wanted == 2 ? "two bodies" : "one body", bodies.size());
  for (const Graph& body : bodies) {
    const size_t inputs = body.inputs().size();
    const size_t least = captures + (kind == FlowKind::Loop ? 2 : kind == FlowKind::Scan ? 1 : 0);
    if (inputs < least || (kind == FlowKind::If && inputs > least)) {
      misuse("needs a body with {}{} inputs, but it has {}", kind == FlowKind::If ? "" : "at least ", least, inputs);
    }
    if (!body.parameters().empty()) misuse("cannot have a parameter in a body; declare it outside, and capture it");
    const size_t outputs = body.outputs().size();
    const size_t least_outputs = kind == FlowKind::Loop ? std::max<size_t>(inputs - least, 1) + 1 : 1;
    if (outputs < least_outputs) misuse("needs a body with at least {} outputs, but it has {}", least_outputs, outputs);
    if (outputs != bodies[0].outputs().size()) {
      misuse("needs branches with as many outputs, but they have {} and {}", bodies[0].outputs().size(), outputs);
    }
  }
}

std::string_view flow_name(FlowKind kind) {
  return kind == FlowKind::If ? "If" : kind == FlowKind::Loop ? "Loop" : "Scan";
}

}  // namespace

ControlFlow::ControlFlow(Kind kind, std::vector<Graph> bodies, size_t captures)
    : kind_(kind), graphs_(std::move(bodies)), captures_(captures) {
  const Graph& first = graphs_[0];
  entry.name = flow_name(kind);
  entry.max_operands = first.inputs().size() + (kind == Kind::If ? 1 : 0);
  entry.min_operands = kind == Kind::Loop ? 0 : entry.max_operands;
  entry.max_results = first.outputs().size() - first_next_state();
  entry.keeps_results = true;
  if (kind == Kind::If) entry.operand_types = {{0, DType::Bool}};
  if (kind == Kind::Loop) entry.operand_types = {{0, DType::Int64}, {1, DType::Bool}};
  if (kind == Kind::Scan) {
    entry.since = 9;
    entry.attributes = {table::required("num_scan_inputs", AttributeKind::Int)};
    for (const char* name :
         {"scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"}) {
      entry.attributes.push_back(table::omissible(name, AttributeKind::Ints));
    }
  }
  // Nothing bounds the time that it takes to fold a Loop which waits for its condition.
  entry.folds = kind != Kind::Loop || never_breaks(first);
  for (const Graph& body : graphs_) {
    for (const Node& node : body.nodes()) entry.folds &= node.op == nullptr || node.op->folds;
  }
}

std::shared_ptr<const ControlFlow> ControlFlow::make(Kind kind, std::vector<Graph> bodies, size_t captures) {
  try {
    check_bodies(kind, bodies, captures);
  } catch (const Misuse& error) {
    throw Error(fmt::format("{} {}", flow_name(kind), error.what()));
  }
  return std::shared_ptr<ControlFlow>(new ControlFlow(kind, std::move(bodies), captures));
}

std::shared_ptr<const FlowInstance> ControlFlow::instantiate(const Attributes& attributes,
                                                             OperandInfos operands) const {
  const auto is_fixed = [&](size_t index, const Info& info) {
    const bool varies = kind_ != Kind::If && index >= first_state() && index < first_capture();
    return !varies && info.value.size() <= kSmallResult;
  };
  return instances_.find_or({attributes, operands, 0, is_fixed}, [&](OperandInfos outlined) {
    const std::vector<Info> infos = instance_operands(*this, outlined);
    const auto instance = std::make_shared<Instance>(
        kind_ == Kind::If ? instantiate_if(*this, infos)
        : kind_ == Kind::Scan
            ? instantiate_scan(*this, attributes, infos)
            : instantiate_loop(*this, infos, infos[0].type != kOmittedOperand, infos[1].type != kOmittedOperand));
    for (const std::optional<Graph>& body : instance->bodies) {
      instance->side_effect |= body && std::ranges::any_of(body->nodes(), &Node::side_effect);
    }
    return instance;
  });
}

std::optional<Graph> ControlFlow::make_body(const Attributes&, OperandInfos operands, size_t result_count) const {
  if (kind_ != Kind::If || !operands[0]->value || operands[0]->value.size() != 1) return std::nullopt;
  const Graph& branch = graphs_[is_known_true(*operands[0]) ? 0 : 1];
  Graph graph;
  const ValueIds values = add_operands(graph, operands);
  const ValueIds outputs = splice(graph, branch, {values.begin() + 1, values.end()});
  for (size_t i = 0; i < result_count; ++i) graph.add_output(branch.outputs()[i].name, outputs[i]);
  return graph;
}

void ControlFlow::infer(OperandInfos operands, Resolved& use) const {
  const auto instance = instantiate(use.attributes, operands);
  use.side_effect = instance->side_effect;
  use.disputed = instance->disputed;
  std::copy_n(instance->results.begin(), use.results.size(), use.results.begin());
}

bool ControlFlow::can_evaluate(const Attributes& attributes, OperandInfos operands) const {
  const auto instance = instantiate(attributes, operands);
  const bool endless = kind_ == Kind::Loop && table::operand_at(operands, 0) == nullptr && !instance->tests_condition;
  return !endless && std::ranges::all_of(instance->bodies, [](const std::optional<Graph>& body) {
    return !body || satura::can_evaluate(*body);
  });
}

double ControlFlow::flops(const Attributes& attributes, OperandInfos operands) const {
  std::shared_ptr<const Instance> instance;
  try {
    instance = instantiate(attributes, operands);
  } catch (const Error&) {  // nominal sizes need not fit each other
    return 0;
  }
  double most = 0;
  for (const std::optional<Graph>& body : instance->bodies) {
    if (body) most = std::max(most, graph_flops(*body));
  }
  // Counting a trip is work too, so that a long loop that only moves elements is not taken for a cheap one.
  return kind_ == Kind::If ? most : instance->expected_trips * (most + 1);
}

std::vector<std::string> ControlFlow::declarations() const {
  std::vector<std::string> all;
  for (const Graph& body : graphs_) {
    for (std::string& text : declarations_of(body)) {
      if (std::ranges::count(all, text) == 0) all.push_back(std::move(text));
    }
  }
  return all;
}

}  // namespace satura
