#include "engine/exec/estimate.hpp"

#include <algorithm>

#include "engine/ir/transform.hpp"

namespace satura {
namespace {

double nominal_count(const Type& type) {
  double count = 1;
  for (const Dim dim : type.shape.value_or(Shape{})) count *= is_symbol(dim) ? kNominalDim : dim;
  return count;
}

}  // namespace

std::span<const MachineFigure> machine_figures() {
  static constexpr MachineFigure kFigures[] = {{"product_flops", &Machine::product_flops}};
  return kFigures;
}

Machine calibrate() { return {}; }

double load_seconds(double bytes, const Machine&) { return 1e-9 + bytes / 6e10; }
double store_seconds(double bytes, const Machine&) { return 2e-8 + bytes / 4e10; }

NodeEstimate estimate_node(const Operator& op, const Attributes& attributes, OperandInfos operands,
                           std::span<const bool>, const Type& result, const Machine& machine) {
  const double work = flops(op, attributes, operands, *result.shape);
  switch (op.family) {
    case Family::Elementwise: return {1e-10 + 2 * work / machine.product_flops, true, true};
    case Family::View: return {1e-10, true, true};
    case Family::Product: return {3e-8 + work / machine.product_flops, false, true};
    default: return {2e-8 + 8 * work / machine.product_flops, false, false};
  }
}

std::vector<KernelEstimate> estimate_kernels(const Graph& graph, const Machine& machine, bool) {
  std::vector<KernelEstimate> kernels;
  const std::vector<bool> live = live_values(graph);
  std::vector<bool> varies(graph.values().size());
  for (const auto ids : {graph.inputs(), graph.parameters()}) {
    for (const ValueId id : ids) varies[index_of(id)] = true;
  }
  ValueId open = kNoValue;
  for (const Node& node : graph.nodes()) {
    const auto marked = [](const ValueIds& ids, const std::vector<bool>& marks) {
      return std::ranges::any_of(ids, [&](ValueId id) { return id != kNoValue && marks[index_of(id)]; });
    };
    if (!node.side_effect && !(marked(node.results, live) && marked(node.operands, varies))) continue;
    for (const ValueId id : node.results) {
      if (id != kNoValue) varies[index_of(id)] = true;
    }
    const Family family = node.op != nullptr ? node.op->family : Family::Other;
    if (family == Family::View && !node.side_effect) continue;
    const bool fuses = family == Family::Elementwise && std::ranges::count(node.operands, open) > 0;
    if (!fuses) kernels.push_back({.name = std::string(node.op_name())});
    KernelEstimate& kernel = kernels.back();
    kernel.operators.emplace_back(node.op_name());
    open = kNoValue;
    if (node.results.empty() || node.results[0] == kNoValue) continue;
    if (family == Family::Elementwise || family == Family::Product) open = node.results[0];
    const Type& type = graph.type(node.results[0]);
    const auto infos = graph.operand_infos(node.operands);
    const bool known = node.op != nullptr && type.is_static() &&
                       std::ranges::all_of(infos, [](const Info* info) { return !info || info->type.is_static(); });
    const double work =
        known ? flops(*node.op, node.attributes, {infos.data(), infos.size()}, *type.shape) : nominal_count(type);
    kernel.flops += work;
    kernel.seconds += 1e-10 + work / machine.product_flops;
    if (fuses) continue;
    kernel.bytes += 4 * nominal_count(type);
    for (const Info* info : infos) kernel.bytes += info != nullptr ? 4 * nominal_count(info->type) : 0;
    kernel.seconds += store_seconds(kernel.bytes, machine);
  }
  return kernels;
}

}  // namespace satura
