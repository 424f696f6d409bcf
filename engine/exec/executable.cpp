#include "engine/exec/executable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "engine/exec/plan/arena.hpp"
#include "engine/exec/plan/cost.hpp"
#include "engine/exec/plan/tiling.hpp"
#include "engine/exec/runtime/constants.hpp"
#include "engine/exec/runtime/pages.hpp"
#include "engine/exec/runtime/threads.hpp"
#include "engine/ir/error.hpp"

namespace satura {
namespace {

constexpr int kMostThreads = 1024;

void require_runnable(const exec::Plan& plan) {
  if (!plan.refused.empty()) {
    throw Error(fmt::format("cannot run {}: {}", plan.refused.size() == 1 ? "this operator" : "these operators",
                            fmt::join(plan.refused, ", ")));
  }
  if (!plan.unknown_shape.empty()) {
    throw Error("running a graph needs every type and shape at compile time, but " + plan.unknown_shape);
  }
}

}  // namespace

struct Workspace::State {
  const void* owner;
  exec::Pages memory;
  float* scratch;
  std::vector<std::byte*> buffers;
};

Workspace::Workspace(std::unique_ptr<State> state) : state_(std::move(state)) {}
Workspace::Workspace(Workspace&&) noexcept = default;
Workspace& Workspace::operator=(Workspace&&) noexcept = default;
Workspace::~Workspace() = default;

struct Executable::State {
  struct ScheduledKernel {
    exec::Kernel kernel;
    int parts;
  };

  std::vector<Type> argument_types;
  std::vector<Type> output_types;
  std::vector<exec::BufferId> arguments;
  std::vector<exec::BufferId> outputs;
  exec::Constants constants;
  exec::ArenaLayout arena;
  std::vector<ScheduledKernel> kernels;
  std::vector<KernelEstimate> estimates;
  exec::Pages code;
  int64_t scratch_floats = 0;  // for each thread
  int threads = 1;
  std::unique_ptr<exec::ThreadPool> pool;

  void make_kernels(const exec::Plan& plan, const Machine& machine, const ExecOptions& options) {
    const int most_threads = options.threads > 0 ? std::min(options.threads, kMostThreads) : exec::usable_cores();
    const exec::Pricer pricer(plan, machine);
    exec::CodeBuffer buffer(static_cast<int>(machine.vector_lanes));
    const exec::KernelContext context{machine, options.generate_code ? &buffer : nullptr, options};
    for (const exec::Step& step : plan.steps) {
      if (step.at_compile_time) continue;
      exec::Kernel kernel = std::visit([&](const auto& work) { return make_kernel(work, step, context); }, step.work);
      estimates.push_back(pricer.describe(step));
      const double worth =
          kernel.divisible ? estimates.back().seconds / std::max(options.seconds_for_thread, 1e-15) : 1;
      const int parts = static_cast<int>(std::clamp<double>(worth, 1, most_threads));
      threads = std::max(threads, parts);
      scratch_floats = std::max(scratch_floats, exec::round_up(kernel.scratch_floats, exec::kAlignment));
      kernels.push_back({std::move(kernel), parts});
    }
    code = exec::executable_pages(buffer.bytes());
    if (threads > 1) pool = std::make_unique<exec::ThreadPool>(threads);
  }

  // Calls after_kernel(index) as it goes.
  template <class Observer>
  void run(std::span<const void* const> given, std::span<void* const> results, Workspace::State* workspace,
           const Observer& after_kernel) const {
    if (given.size() != arguments.size() || results.size() != outputs.size()) {
      throw Error(fmt::format("the graph takes {} arguments and has {} outputs, but the call has {} and {}",
                              arguments.size(), outputs.size(), given.size(), results.size()));
    }
    if (workspace == nullptr || workspace->owner != this) throw Error("the workspace was not made for this executable");
    std::vector<std::byte*>& buffers = workspace->buffers;
    for (size_t i = 0; i < given.size(); ++i)
      buffers[arguments[i]] = static_cast<std::byte*>(const_cast<void*>(given[i]));
    for (size_t i = 0; i < results.size(); ++i) buffers[outputs[i]] = static_cast<std::byte*>(results[i]);
    const std::unique_lock<std::mutex> claim = pool ? pool->try_claim() : std::unique_lock<std::mutex>();
    const exec::Frame frame{buffers.data(), code.get(), workspace->scratch};
    for (size_t i = 0; i < kernels.size(); ++i) {
      const auto& [kernel, parts] = kernels[i];
      if (parts > 1 && claim) {
        pool->run(kernel, {frame.buffers, frame.code, frame.scratch, 0, parts}, scratch_floats);
      } else {
        kernel.run(frame);
      }
      after_kernel(i);
    }
  }
};

Executable::Executable(Graph graph, const ExecOptions& options) : state_(std::make_unique<State>()) {
  Machine machine = options.machine.value_or(host_machine());
  machine.vector_lanes = exec::simd_lanes();
  exec::Plan plan = exec::make_plan(graph, {machine, options.exact});
  require_runnable(plan);
  for (const auto ids : {graph.inputs(), graph.parameters()}) {
    for (const ValueId id : ids) state_->argument_types.push_back(graph.type(id));
  }
  for (const Output& output : graph.outputs()) state_->output_types.push_back(graph.type(output.value));
  graph = {};

  state_->arguments = plan.arguments;
  state_->outputs = plan.outputs;
  state_->constants = exec::prepare_constants(plan, machine);
  state_->arena = exec::lay_out_arena(plan);
  state_->make_kernels(plan, machine, options);
}

Executable::Executable(Executable&&) noexcept = default;
Executable& Executable::operator=(Executable&&) noexcept = default;
Executable::~Executable() = default;

std::span<const Type> Executable::argument_types() const { return state_->argument_types; }
std::span<const Type> Executable::output_types() const { return state_->output_types; }

Workspace Executable::make_workspace() const {
  const exec::ArenaLayout& arena = state_->arena;
  const exec::Pages memory =
      exec::allocate_pages(arena.bytes + state_->threads * state_->scratch_floats * sizeof(float));
  std::vector<std::byte*> buffers = state_->constants.addresses;
  for (size_t id = 0; id < buffers.size(); ++id) {
    if (buffers[id] == nullptr) buffers[id] = memory.get() + arena.offsets[id];
  }
  auto* const scratch = reinterpret_cast<float*>(memory.get() + arena.bytes);
  return Workspace(
      std::make_unique<Workspace::State>(Workspace::State{state_.get(), memory, scratch, std::move(buffers)}));
}

void Executable::run(std::span<const void* const> arguments, std::span<void* const> outputs,
                     Workspace& workspace) const {
  state_->run(arguments, outputs, workspace.state_.get(), [](size_t) {});
}

std::vector<KernelProfile> Executable::profile(std::span<const void* const> arguments, std::span<void* const> outputs,
                                               Workspace& workspace, double seconds) const {
  using Clock = std::chrono::steady_clock;
  constexpr size_t kMostCalls = 10000;
  std::vector<std::vector<double>> times(state_->kernels.size());
  run(arguments, outputs, workspace);
  const Clock::time_point start = Clock::now();
  for (size_t call = 0; call < kMostCalls; ++call) {
    Clock::time_point before = Clock::now();
    if (call >= 3 && std::chrono::duration<double>(before - start).count() > seconds) break;
    state_->run(arguments, outputs, workspace.state_.get(), [&](size_t kernel) {
      const Clock::time_point now = Clock::now();
      times[kernel].push_back(std::chrono::duration<double>(now - std::exchange(before, now)).count());
    });
  }
  std::vector<KernelProfile> profiles;
  for (size_t kernel = 0; kernel < times.size(); ++kernel) {
    std::ranges::sort(times[kernel]);
    profiles.push_back({state_->estimates[kernel], times[kernel][times[kernel].size() / 2]});
  }
  return profiles;
}

}  // namespace satura
