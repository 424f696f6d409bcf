#include "extract/cost_models.hpp"

namespace satura {
namespace {

constexpr double kMicroseconds = 1e6;
constexpr double kShareOfStore = 0.1;

class CountingModel : public CostModel {
 public:
  CountingModel(std::string name, double (*count)(const NodeUse&)) : name_(std::move(name)), count_(count) {}

  std::string name() const override { return name_; }
  Price price(const NodeUse& use) const override { return count_(use); }

 private:
  std::string name_;
  double (*count_)(const NodeUse&);
};

class SimdModel : public CostModel {
 public:
  explicit SimdModel(const Machine& machine) : machine_(machine) {}

  std::string name() const override { return "simd"; }
  double load(double bytes) const override { return kMicroseconds * load_seconds(bytes, machine_); }
  double store(double bytes) const override { return kMicroseconds * store_seconds(bytes, machine_); }

  Price price(const NodeUse& use) const override {
    if (use.op == nullptr) return store(use.bytes());
    const NodeEstimate node = estimate_node(*use.op, use.attributes, use.operands, use.constant, use.result, machine_);
    // Fusion is never quite free, and another runtime may not fuse at all; so of two graphs that tie, the shorter wins.
    const double unfused = store(use.op->family == Family::View ? 0 : bytes_in(use.result));
    return {kMicroseconds * node.seconds + kShareOfStore * unfused, node.reads_registers, node.yields_registers};
  }

  double total(const Graph& graph) const override { return appraise(graph).cost; }

  // By the executor's own planner, and a nanosecond or so for each node.
  Appraisal appraise(const Graph& graph) const override {
    const std::vector<KernelEstimate> kernels = estimate_kernels(graph, machine_);
    double seconds = 0;
    for (const KernelEstimate& kernel : kernels) seconds += kernel.seconds;
    return {kMicroseconds * seconds + kShareOfStore * store(0) * static_cast<double>(graph.nodes().size()),
            kernels.size()};
  }

  // Counting on Winograd would keep a whole convolution where a strided one is half the arithmetic.
  CostModelPtr for_other_runtimes() const override {
    Machine other = machine_;
    other.winograd = false;
    return simd_model(other);
  }

 private:
  Machine machine_;
};

}  // namespace

CostModelPtr nodes_model() {
  return std::make_shared<CountingModel>("nodes", [](const NodeUse&) { return 1.0; });
}

CostModelPtr flops_model() {
  return std::make_shared<CountingModel>("flops", [](const NodeUse& use) { return use.flops(); });
}

CostModelPtr memory_model() {
  return std::make_shared<CountingModel>("memory", [](const NodeUse& use) { return use.bytes(); });
}

CostModelPtr simd_model(const Machine& machine) { return std::make_shared<SimdModel>(machine); }

}  // namespace satura
