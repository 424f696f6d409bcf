#include "tests/exec/support.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>

#include "engine/ir/sampling.hpp"

namespace satura::testing {

ValueId Sketch::input(const Shape& shape, DType dtype) {
  return graph.add_input(fmt::format("x{}", graph.inputs().size()), {dtype, shape});
}

ValueId Sketch::weights(const Shape& shape) {
  Sketch drawn;
  drawn.input(shape);
  return graph.add_constant(sample_feeds(drawn.graph, graph.values().size()).at("x0"));
}

ValueId Sketch::conv(ValueId x, Dim filters, Dim kernel, Dim stride, Dim groups) {
  const ValueId taps = weights({filters, shape(x)[1] / groups, kernel, kernel});
  return graph.add("Conv", {x, taps, weights({filters})},
                   {{"pads", Ints(4, kernel / 2)}, {"strides", Ints(2, stride)}, {"group", groups}});
}

Graph Sketch::with_outputs(const ValueIds& outputs) const {
  Graph finished = graph;
  for (const ValueId id : outputs) finished.add_output(fmt::format("y{}", finished.outputs().size()), id);
  return finished;
}

Call::Call(const Executable& executable, const Graph& graph, const Feeds& feeds)
    : executable_(executable), workspace_(executable.make_workspace()) {
  for (const auto ids : {graph.inputs(), graph.parameters()}) {
    for (const ValueId id : ids) {
      const auto fed = feeds.find(graph[id].name);
      arguments_.push_back((fed != feeds.end() ? fed->second : graph[id].initial).bytes());
    }
  }
  // An element that no kernel writes must not pass for a right one.
  for (const Type& type : executable.output_types()) {
    outputs_.push_back(results_.emplace_back(Tensor::filled(type.dtype, *type.shape, 77)).mutable_bytes());
  }
}

const std::vector<Tensor>& Call::operator()() {
  executable_.run(arguments_, outputs_, workspace_);
  return results_;
}

std::vector<Tensor> execute(const Graph& graph, const Feeds& feeds, const ExecOptions& options) {
  const Executable executable(graph, options);
  Call call(executable, graph, feeds);
  call();  // leaves the arena dirty
  return call();
}

void for_each_target(const std::function<void(const std::string&)>& body) {
  static const int64_t kSupported = hwy::SupportedTargets();
  const auto restore = [](const int64_t*) { hwy::SetSupportedTargetsForTest(0); };
  const std::unique_ptr<const int64_t, decltype(restore)> guard(&kSupported);
  for (const int64_t target : {HWY_AVX3, HWY_AVX2, HWY_SSE4, HWY_STATIC_TARGET}) {
    if ((kSupported & target) == 0) continue;
    hwy::SetSupportedTargetsForTest(target);
    body(hwy::TargetName(target));
  }
}

std::string disagreement(const Graph& graph, Feeds feeds, double tolerance) {
  feeds = sample_feeds(graph, 1, std::move(feeds));
  const std::vector<Tensor> want = interpret(graph, feeds);
  std::string report;
  for_each_target([&](const std::string& target) {
    const auto check = [&](std::string_view how, const std::vector<Tensor>& got, const std::vector<Tensor>& right,
                           double most) {
      const Discrepancy found = discrepancy(got, right);
      if (found.relative <= most || !report.empty()) return;
      report = fmt::format("{}, {}: output {} is off by {} at element {}: {} against {}; kernels: {}", target, how,
                           found.output, found.relative, found.element, to_string(got[found.output]),
                           to_string(right[found.output]), kernel_kinds(graph));
    };
    const std::vector<Tensor> generated = execute(graph, feeds);
    check("generated code", generated, want, tolerance);
    check("interpreter", execute(graph, feeds, {.threads = 1, .generate_code = false}), generated, 0);
    check("threads", execute(graph, feeds, {.threads = 3, .seconds_for_thread = 0}), want, tolerance);
  });
  return report;
}

std::string kernel_kinds(const Graph& graph, bool exact) {
  std::string kinds;
  for (const KernelEstimate& kernel : estimate_kernels(graph, {}, exact)) {
    kinds += (kinds.empty() ? "" : " ") + kernel.name.substr(0, kernel.name.find(' '));
  }
  return kinds;
}

}  // namespace satura::testing
