#include "frontends/api/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/exec/staged.hpp"
#include "engine/ir/packing.hpp"
#include "frontends/api/optimize.hpp"
#include "rules/gradient.hpp"

namespace satura {
namespace {

constexpr size_t kFloatsInCacheLine = 16;

template <class Named>
[[noreturn]] void throw_unknown_name(std::string_view what, std::string_view name, std::span<const Named> known) {
  std::vector<std::string_view> names;
  for (const Named& item : known) names.emplace_back(item.name);
  throw Error(fmt::format("the graph has no {} \"{}\"{}", what, name, suggestion(name, names)));
}

// A user's derivatives come after the library's, which serve even where its rewrites are switched off.
RuleSet derivatives_for(const Options& options) { return RuleSet(RuleSet::library()).add(options.rules); }

// Whether a finite number became infinite. Arrays from NumPy are often float64, so that case is one quick pass.
bool overflowed(const Tensor& value, const Tensor& converted) {
  const auto is_infinite = [](float x) { return std::isinf(x); };
  if (converted.dtype() == DType::Float32 && std::ranges::none_of(converted.values<float>(), is_infinite)) return false;
  for (int64_t i = 0; i < value.size(); ++i) {
    if (std::isinf(converted.number(i)) && !std::isinf(value.number(i))) return true;
  }
  return false;
}

}  // namespace

Tensor converted_input(const Tensor& value, DType dtype, std::string_view name) {
  if (dtype == DType::Unknown || value.dtype() == dtype) return value;
  Tensor converted = value.cast(dtype);
  if (is_float(dtype) ? !overflowed(value, converted) : converted.cast(value.dtype()) == value) return converted;
  throw Error(fmt::format("input \"{}\" is {}, which cannot hold the {} values given", name, to_string(dtype),
                          to_string(value.dtype())));
}

Graph Program::lay_out_parameters(const Graph& graph) {
  PackedGraph packed = pack_parameters(graph);
  size_t total = 0;
  for (const ValueId id : packed.graph.parameters()) {
    const size_t size = packed.graph[id].initial.size();
    if (size >= kFloatsInCacheLine) total += -total % kFloatsInCacheLine;
    packed_offsets_.push_back(std::exchange(total, total + size));
  }
  parameter_values_ = Tensor(DType::Float32, {static_cast<Dim>(total)});
  for (size_t i = 0; i < packed.places.size(); ++i) {
    const Value& declared = graph[graph.parameters()[i]];
    if (declared.initial.dtype() != DType::Float32) {
      throw Error(fmt::format("parameter \"{}\" is {}, but parameters must be float32; make it a constant or an input",
                              declared.name, to_string(declared.initial.dtype())));
    }
    const auto initial = declared.initial.values<float>();
    const size_t offset = packed_offsets_[packed.places[i].parameter] + packed.places[i].offset;
    parameters_.push_back({declared.name, declared.initial.shape(), offset, initial.size()});
    parameter_numbers_.emplace(declared.name, i);
    std::copy(initial.begin(), initial.end(), values(parameters_.back()).begin());
  }
  return std::move(packed.graph);
}

Program::Program(Graph graph, const CompileOptions& options)
    : parameter_values_(DType::Float32, {0}), has_gradients_(options.gradients) {
  // Kernels are chosen last, for the graph with its parameters packed and its gradients added.
  const auto improve = [&](bool with_algebra, bool lowers) {
    Options optimization = options.optimization;
    optimization.target = Target::Satura;
    optimization.lower = lowers;
    if (with_algebra) graph = optimize(std::move(graph), optimization).graph;
    if (!with_algebra && lowers) graph = lower(std::move(graph), optimization);
  };
  const size_t output_count = graph.outputs().size();
  const bool at_once = graph.parameters().empty() && !options.gradients;
  improve(options.optimize, at_once);
  if (!graph.parameters().empty()) graph = lay_out_parameters(graph);
  if (options.gradients) graph = with_gradients(graph, derivatives_for(options.optimization));
  if (!at_once) improve(options.optimize && options.gradients, true);
  for (const ValueId id : graph.inputs()) inputs_.push_back({graph[id].name, graph.type(id), graph[id].initial});
  for (const Output& output : graph.outputs().first(output_count))
    outputs_.push_back({output.name, graph.type(output.value)});
  const ExecOptions execution{.threads = options.threads,
                              .exact = options.optimization.math != MathLevel::Real,
                              .machine = options.optimization.cost_model->calibration()};
  if (needs_stages(graph)) {
    for (const ValueId id : graph.parameters()) packed_shapes_.push_back(graph[id].initial.shape());
    staged_ = std::make_shared<const StagedExecutable>(std::move(graph), execution);
  } else {
    executable_.emplace(std::move(graph), execution);
  }
}

const Program::Parameter& Program::parameter(std::string_view name) const {
  const auto found = parameter_numbers_.find(std::string(name));
  if (found == parameter_numbers_.end()) throw_unknown_name("parameter", name, parameters());
  return parameters_[found->second];
}

std::vector<Tensor> Program::operator()(const Feeds& feeds) const {
  Call call(*this);
  call.set_inputs(feeds);
  call.run();
  return {call.outputs().begin(), call.outputs().end()};
}

Call::Call(const Program& program)
    : program_(&program),
      inputs_(program.inputs_.size()),
      gradient_values_(DType::Float32, {program.has_gradients_ ? program.parameter_values_.size() : 0}),
      arguments_(program.inputs_.size()) {
  if (program.executable_) workspace_ = program.executable_->make_workspace();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Program::Port& port = program.inputs_[i];
    if (port.fallback && type_of(port.fallback) == port.type) set_input(i, port.fallback);
  }
  for (const Program::Port& port : program.outputs_) {
    outputs_.push_back(port.type.is_static() ? Tensor(port.type.dtype, *port.type.shape) : Tensor());
    results_.push_back(outputs_.back() ? outputs_.back().mutable_bytes() : nullptr);
  }
  for (const size_t offset : program.packed_offsets_) {
    arguments_.push_back(program.parameter_values_.values<float>().data() + offset);
    if (program.has_gradients_) results_.push_back(gradient_values_.mutable_values<float>().data() + offset);
  }
}

void Call::set_input(size_t index, const Tensor& value) {
  const Program::Port& port = program_->inputs_.at(index);
  if (value.shape() != port.type.shape) {
    throw Error(fmt::format("input \"{}\" was compiled as {}, but was given the shape {}", port.name,
                            to_string(port.type), to_string(value.shape())));
  }
  inputs_[index] = converted_input(value, port.type.dtype, port.name);
  arguments_[index] = inputs_[index].bytes();
}

void Call::set_inputs(const Feeds& feeds) {
  const auto ports = program_->inputs();
  size_t used = 0;
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto found = feeds.find(ports[i].name);
    if (found == feeds.end()) continue;
    set_input(i, found->second);
    ++used;
  }
  if (used == feeds.size()) return;
  for (const auto& feed : feeds) {
    const auto named = [&](const Program::Port& port) { return port.name == feed.first; };
    if (std::none_of(ports.begin(), ports.end(), named)) throw_unknown_name("input", feed.first, ports);
  }
}

void Call::require_inputs() const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (arguments_[i] != nullptr || inputs_[i]) continue;
    const Program::Port& port = program_->inputs_[i];
    throw Error(fmt::format("no value was given for the input \"{}\", {}", port.name, to_string(port.type)));
  }
}

void Call::run_stages(std::vector<KernelProfile>* profiles, double seconds) {
  std::vector<Tensor> arguments;
  const auto lend = [&](DType dtype, const Shape& shape) {
    arguments.emplace_back(dtype, shape, arguments_[arguments.size()], nullptr);
  };
  for (const Program::Port& port : program_->inputs_) lend(port.type.dtype, *port.type.shape);
  for (const Shape& shape : program_->packed_shapes_) lend(DType::Float32, shape);
  const std::vector<Tensor> results = program_->staged_->run(arguments, profiles, seconds);
  for (size_t i = 0; i < results.size(); ++i) {
    if (i < outputs_.size() && !program_->outputs_[i].type.is_static()) {
      outputs_[i] = results[i].clone();  // it may view an argument or a constant
    } else {
      std::copy_n(results[i].bytes(), results[i].byte_size(), static_cast<std::byte*>(results_[i]));
    }
  }
}

void Call::run() {
  require_inputs();
  workspace_ ? program_->executable_->run(arguments_, results_, *workspace_) : run_stages(nullptr, 0);
}

std::vector<KernelProfile> Call::profile(double seconds) {
  require_inputs();
  if (workspace_) return program_->executable_->profile(arguments_, results_, *workspace_, seconds);
  constexpr double kNominalStages = 8;
  std::vector<KernelProfile> profiles;
  run_stages(&profiles, seconds / kNominalStages);
  return profiles;
}

Tensor Call::declared_gradients() const {
  if (!program_->has_gradients_) throw Error("the program was compiled without gradients");
  std::vector<float> all;
  for (const Program::Parameter& parameter : program_->parameters_) {
    const auto own = gradient(parameter);
    all.insert(all.end(), own.begin(), own.end());
  }
  return Tensor::of({std::ssize(all)}, all);
}

}  // namespace satura
