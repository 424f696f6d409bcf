#include "engine/exec/executable.hpp"

#include <chrono>
#include <cstring>
#include <set>

#include "engine/ir/error.hpp"
#include "engine/ir/transform.hpp"

namespace satura {

struct Workspace::State {};
Workspace::Workspace(std::unique_ptr<State> state) : state_(std::move(state)) {}
Workspace::Workspace(Workspace&&) noexcept = default;
Workspace& Workspace::operator=(Workspace&&) noexcept = default;
Workspace::~Workspace() = default;

struct Executable::State {
  Graph graph;
  std::vector<ValueId> arguments;
  std::vector<Type> argument_types;
  std::vector<Type> output_types;
};

Executable::Executable(Graph graph, const ExecOptions&) : state_(std::make_unique<State>()) {
  const Graph& live = state_->graph = without_dead_code(graph);
  std::set<std::string_view> refused;
  for (const Node& node : live.nodes()) {
    const auto infos = live.operand_infos(node.operands);
    if (node.op == nullptr || !can_evaluate(*node.op, node.attributes, {infos.data(), infos.size()})) {
      refused.insert(node.op_name());
    }
  }
  std::string names;
  for (const std::string_view name : refused) names += (names.empty() ? "" : ", ") + std::string(name);
  if (!names.empty()) throw Error("cannot run these operators: " + names);
  for (const auto ids : {live.inputs(), live.parameters()}) {
    for (const ValueId id : ids) {
      state_->arguments.push_back(id);
      state_->argument_types.push_back(live.type(id));
    }
  }
  for (const Output& output : live.outputs()) state_->output_types.push_back(live.type(output.value));
}
Executable::Executable(Executable&&) noexcept = default;
Executable& Executable::operator=(Executable&&) noexcept = default;
Executable::~Executable() = default;

std::span<const Type> Executable::argument_types() const { return state_->argument_types; }
std::span<const Type> Executable::output_types() const { return state_->output_types; }
Workspace Executable::make_workspace() const { return Workspace(std::make_unique<Workspace::State>()); }

void Executable::run(std::span<const void* const> arguments, std::span<void* const> outputs, Workspace&) const {
  Feeds feeds;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type& type = state_->argument_types[i];
    feeds[state_->graph[state_->arguments[i]].name] = Tensor(type.dtype, *type.shape, arguments[i], nullptr);
  }
  const std::vector<Tensor> results = interpret(state_->graph, feeds);
  for (size_t i = 0; i < outputs.size(); ++i) std::memcpy(outputs[i], results[i].bytes(), results[i].byte_size());
}

std::vector<KernelProfile> Executable::profile(std::span<const void* const> arguments, std::span<void* const> outputs,
                                               Workspace& workspace, double) const {
  const auto start = std::chrono::steady_clock::now();
  run(arguments, outputs, workspace);
  return {{{.name = "reference"}, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()}};
}

}  // namespace satura
