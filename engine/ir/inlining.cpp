#include "engine/ir/inlining.hpp"

#include <algorithm>

#include "engine/ir/control_flow.hpp"
#include "engine/ir/copier.hpp"
#include "engine/ir/error.hpp"
#include "engine/ir/transform.hpp"

namespace satura {
namespace {

std::shared_ptr<const Graph> replacement_in(const Graph& graph, const Node& node, const ValueIds& operands,
                                            const Replacement& replacement) {
  const auto infos = graph.operand_infos(operands);
  return replacement(node, {infos.data(), infos.size()});
}

ValueIds add_inlined(Graph& graph, const Node& node, const ValueIds& operands, const Replacement& replacement) {
  const auto body = replacement_in(graph, node, operands, replacement);
  if (!body) return graph.add_like(node, operands);
  return splice(graph, *body, operands,
                [&](const Node& inner, const ValueIds& read) { return add_inlined(graph, inner, read, replacement); });
}

Graph with_inputs(const Graph& body, const std::vector<bool>& kept) {
  GraphCopier copier(body, GraphCopier::kNothing);
  for (size_t i = 0; i < kept.size(); ++i) {
    const Value& input = body[body.inputs()[i]];
    if (kept[i]) copier.replace(body.inputs()[i], copier.target().add_input(input.name, input.info.type));
  }
  for (const Node& node : body.nodes()) copier.copy(node);
  return copier.finish();
}

ValueIds add_with_bodies(Graph& graph, const Node& node, ValueIds operands,
                         const std::function<Graph(const Graph&)>& transform) {
  const ControlFlow& flow = *control_flow_of(node.op);
  const auto infos = graph.operand_infos(operands);
  const auto instance = flow.instantiate(node.attributes, {infos.data(), infos.size()});
  const size_t inputs = flow.bodies()[0].inputs().size();
  std::vector<bool> kept(inputs - flow.captures(), true);
  kept.resize(inputs);
  std::vector<Graph> bodies;
  for (size_t i = 0; i < flow.bodies().size(); ++i) {
    const Graph& body =
        bodies.emplace_back(without_dead_code(transform(instance->bodies[i].value_or(flow.bodies()[i]))));
    const std::vector<bool> live = live_values(body);
    for (size_t input = 0; input < inputs; ++input) kept[input] = kept[input] || live[index_of(body.inputs()[input])];
  }
  for (Graph& body : bodies) body = with_inputs(body, kept);
  size_t captures = flow.captures();
  for (size_t i = flow.captures(); i-- > 0;) {
    if (kept[inputs - flow.captures() + i]) continue;
    operands.erase(operands.begin() + static_cast<ptrdiff_t>(flow.first_capture() + i));
    --captures;
  }
  const auto remade = ControlFlow::make(flow.kind(), std::move(bodies), captures);
  return graph.add_node(remade->entry, std::move(operands), node.attributes, node.results.size(), node.side_effect);
}

}  // namespace

std::shared_ptr<const Graph> body_of(const Node& node, OperandInfos operands) {
  if (node.op == nullptr || node.op->meaning == nullptr) return nullptr;
  auto body = node.op->meaning->body(node.attributes, operands, node.results.size());
  const bool loses_effect = body && node.side_effect && std::ranges::none_of(body->nodes(), &Node::side_effect);
  return loses_effect ? nullptr : body;
}

std::optional<Inlined> inlined(const Graph& graph, const Replacement& replacement) {
  const auto stays = [&](const Node& node) { return !replacement_in(graph, node, node.operands, replacement); };
  if (std::ranges::all_of(graph.nodes(), stays)) return std::nullopt;
  GraphCopier copier(graph);
  std::vector<uint32_t> sources;
  for (const Node& node : graph.nodes()) {
    try {
      copier.replace_results(node, add_inlined(copier.target(), node, copier.operands_of(node), replacement));
    } catch (const Error& error) {
      throw error.at(describe(graph, node));
    }
    sources.resize(copier.target().nodes().size(), &node - graph.nodes().data());
  }
  return Inlined{copier.finish(), std::move(sources)};
}

std::optional<Graph> with_bodies(const Graph& graph, const std::function<Graph(const Graph&)>& transform) {
  const auto has_bodies = [](const Node& node) { return control_flow_of(node.op) != nullptr; };
  if (std::ranges::none_of(graph.nodes(), has_bodies)) return std::nullopt;
  GraphCopier copier(graph);
  for (const Node& node : graph.nodes()) {
    if (has_bodies(node)) {
      copier.replace_results(node, add_with_bodies(copier.target(), node, copier.operands_of(node), transform));
    } else {
      copier.copy(node);
    }
  }
  return copier.finish();
}

}  // namespace satura
