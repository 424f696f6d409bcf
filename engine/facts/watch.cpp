#include "engine/facts/watch.hpp"

#include <algorithm>
#include "engine/ir/inlining.hpp"

namespace satura {
namespace {

Watch own_watch(const Operator& op, OperandFacts operands, size_t index, DType result) {
  constexpr float kHugeScale = 1e6;
  if (!is_float(operands[index]->type().dtype)) return Watch::None;
  const Facts* other = operands.size() == 2 ? operands[1 - index] : nullptr;
  const auto steep_if = [](bool steep) { return steep ? Watch::NearZero : Watch::None; };
  switch (op.sensitivity) {
    case Sensitivity::None: break;
    case Sensitivity::Discontinuous: return Watch::Exactly;
    case Sensitivity::SteepAtZero: return Watch::NearZero;
    case Sensitivity::Quotient: return steep_if(index == 1);
    case Sensitivity::Power: return steep_if(other != nullptr && other->range.lowest < 1);
    case Sensitivity::Scale: return steep_if(other != nullptr && other->splat && other->range.largest() >= kHugeScale);
    case Sensitivity::Conversion: return is_float(result) ? Watch::None : Watch::Exactly;
  }
  return Watch::None;
}

}  // namespace

Watch watch_on_operand(const Operator& op, OperandFacts operands, size_t index, DType result, Watch on_result) {
  if (operands[index] == nullptr || op.family == Family::Product) return Watch::None;
  return std::max(on_result, own_watch(op, operands, index, result));
}

std::vector<Watch> watches_on_inputs(const Graph& body, Watch on_results) {
  std::vector<Facts> facts;
  for (const Value& value : body.values())
    facts.push_back(value.info.value ? facts_of(value.info.value) : Facts{value.info});
  std::vector<Watch> watches(facts.size());
  for (const Output& output : body.outputs()) watches[index_of(output.value)] = on_results;
  for (auto node = body.nodes().rbegin(); node != body.nodes().rend(); ++node) {
    if (node->op == nullptr) continue;
    Watch own = Watch::None;
    for (const ValueId result : node->results) own = std::max(own, watches[index_of(result)]);
    std::vector<const Facts*> operands;
    for (const ValueId id : node->operands) operands.push_back(id != kNoValue ? &facts[index_of(id)] : nullptr);
    const auto infos = infos_of(operands);
    const auto inner = is_standard(*node->op) ? nullptr : body_of(*node, {infos.data(), infos.size()});
    const std::vector<Watch> passed = inner ? watches_on_inputs(*inner, own) : std::vector<Watch>();
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i] == nullptr) continue;
      Watch& watch = watches[index_of(node->operands[i])];
      watch = std::max(
          watch, inner ? passed[i] : watch_on_operand(*node->op, operands, i, body.type(node->results[0]).dtype, own));
    }
  }
  std::vector<Watch> on_inputs;
  for (const ValueId input : body.inputs()) on_inputs.push_back(watches[index_of(input)]);
  return on_inputs;
}

}  // namespace satura
