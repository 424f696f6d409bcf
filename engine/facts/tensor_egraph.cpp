#include "engine/facts/tensor_egraph.hpp"

#include <fmt/core.h>

#include "engine/ir/error.hpp"

namespace satura {
namespace {

constexpr auto kFirstOperator = static_cast<uint32_t>(NodeKind::Operator);

std::string literal_label(const Tensor& value) {
  constexpr int64_t kShort = 8;
  if (value.rank() > 1 || value.size() > kShort || !is_computable(value.dtype())) return to_string(type_of(value));
  std::string text;
  for (int64_t i = 0; i < value.size(); ++i) {
    text += i == 0 ? "" : " ";
    text += is_float(value.dtype()) ? fmt::format("{}", value.values<float>()[i]) : std::to_string(value.to_ints()[i]);
  }
  return value.rank() == 0 ? text : "[" + text + "]";
}

}  // namespace

OpId op_id(const Operator& op) { return OpId{kFirstOperator + static_cast<uint32_t>(&op - operators().data())}; }

TensorEGraph::TensorEGraph(std::shared_ptr<const Graph> source, MathLevel level, bool proofs)
    : source_(std::move(source)), level_(level), egraph_(this) {
  if (proofs) egraph_.record_proofs();
  for (const Operator& op : operators()) {
    if (op.commutative) egraph_.declare_commutative(op_id(op));
  }
  attributes_.intern({});
  import_graph();
}

NodeKind TensorEGraph::kind(OpId op) const {
  return static_cast<NodeKind>(std::min(static_cast<uint32_t>(op), kFirstOperator));
}

const Operator* TensorEGraph::op(NodeId node) const {
  return kind(node) == NodeKind::Operator ? &operators()[index_of(egraph_.op(node)) - kFirstOperator] : nullptr;
}

const Attributes& TensorEGraph::attributes(NodeId node) const {
  return attributes_[kind(node) == NodeKind::Operator ? egraph_.payload(node) : 0];
}

std::string TensorEGraph::label(OpId op, uint32_t payload) const {
  switch (kind(op)) {
    case NodeKind::Declared: return (*source_)[ValueId{payload}].name;
    case NodeKind::Literal: return literal_label(constants_[payload]);
    case NodeKind::Omitted: return "_";
    case NodeKind::Pinned: return std::string(source_->nodes()[payload].op_name());
    case NodeKind::Result: return fmt::format("Result :index {}", payload);
    case NodeKind::Operator: break;
  }
  const std::string name(operators()[index_of(op) - kFirstOperator].name);
  return payload == 0 ? name : name + " " + to_string(attributes_[payload]);
}

std::string_view TensorEGraph::name(ClassId id) const {
  return data(id).source == kNoValue ? std::string_view() : (*source_)[data(id).source].name;
}

SmallVector<const Facts*, 4> TensorEGraph::operand_facts(NodeId node) const {
  SmallVector<const Facts*, 4> operands;
  for (const ClassId child : egraph_.children(node)) operands.push_back(is_omitted(child) ? nullptr : &facts(child));
  return operands;
}

TensorEGraph::Standing TensorEGraph::standing(NodeId node) const {
  return index_of(node) < standings_.size() ? standings_[index_of(node)] : Standing::Active;
}

void TensorEGraph::set_standing(NodeId node, Standing standing) {
  if (standings_.size() <= index_of(node)) standings_.resize(egraph_.node_bound(), Standing::Active);
  standings_[index_of(node)] = standing;
}

Term TensorEGraph::draft(const Tensor& constant) {
  return {.draft = std::make_shared<const Draft>(Draft{.facts = facts_of(constant)})};
}

Term TensorEGraph::draft(const Operator& op, Attributes attributes, std::vector<Term> operands) const {
  SmallVector<const Facts*, 4> known;
  const auto gather_facts = [&] {
    while (!operands.empty() && !operands.back().draft && is_omitted(operands.back().id)) operands.pop_back();
    known.clear();
    for (const Term& term : operands) known.push_back(!term.draft && is_omitted(term.id) ? nullptr : &facts(term));
    return OperandFacts(known.data(), known.size());
  };
  const auto infos = infos_of(gather_facts());
  Resolved use = resolve(op, std::move(attributes), {infos.data(), infos.size()});
  if (use.side_effect) throw Error(fmt::format("{} has a side effect, so no rule may make one", op.name));
  for (const auto& [index, constant] : use.operands) {
    operands.resize(std::max(operands.size(), index + 1), {omitted_});
    operands[index] = constant ? draft(constant) : Term{omitted_};
  }
  Facts result = facts_of(op, use.attributes, gather_facts(), std::move(use.results[0]));
  if (result.info.value) return {.draft = std::make_shared<const Draft>(Draft{.facts = std::move(result)})};
  if (result.splat && result.is_constant()) {
    const Tensor shape = Tensor::ints(*result.type().shape);
    const bool spelt_so = op.name == "Expand" && known[0]->info.value && known[0]->info.value.rank() == 0 &&
                          known[1]->info.value && known[1]->info.value == shape;
    if (!spelt_so) return draft_splat(result.splat, *result.type().shape);
  }
  return {.draft = std::make_shared<const Draft>(
              Draft{&op, std::move(use.attributes), std::move(operands), std::move(result)})};
}

Term TensorEGraph::draft_splat(const Tensor& scalar, const Shape& shape) const {
  return draft(operator_named("Expand"), {}, {draft(scalar), draft(Tensor::ints(shape))});
}

ClassId TensorEGraph::add_node(OpId op, uint32_t payload, std::span<const ClassId> children, const Facts& facts) {
  facts_of_next_node_ = &facts;
  const NodeId node = egraph_.add_node(op, payload, children);
  facts_of_next_node_ = nullptr;
  if (standing(node) == Standing::Retired) set_standing(node, Standing::Active);
  return egraph_.class_of(node);
}

ClassId TensorEGraph::add_leaf(NodeKind kind, uint32_t payload, const Facts& facts, std::span<const ClassId> children) {
  return add_node(OpId{static_cast<uint32_t>(kind)}, payload, children, facts);
}

ClassId TensorEGraph::add(const Term& term, Watch watch) {
  if (!term.draft) return term.id;
  const Draft& draft = *term.draft;
  if (draft.op == nullptr) return add_leaf(NodeKind::Literal, constants_.intern(draft.facts.info.value), draft.facts);
  SmallVector<const Facts*, 4> known;
  for (const Term& operand : draft.operands) known.push_back(&facts(operand));
  SmallVector<ClassId, 4> children;
  for (const Term& operand : draft.operands) {
    const size_t first_new = egraph_.class_bound();
    const Watch passed =
        watch_on_operand(*draft.op, {known.data(), known.size()}, children.size(), draft.facts.type().dtype, watch);
    const ClassId child = children.emplace_back(add(operand, passed));
    data(child).watch = std::max(data(child).watch, passed);
    if (index_of(child) >= first_new) data(child).inner = operand.draft->op == draft.op;
  }
  const uint32_t payload = draft.attributes.empty() ? 0 : attributes_.intern(draft.attributes);
  return add_node(op_id(*draft.op), payload, {children.data(), children.size()}, draft.facts);
}

bool TensorEGraph::has_constant(const Term& term) const {
  if (facts(term).is_constant()) return true;
  return term.draft &&
         std::ranges::any_of(term.draft->operands, [&](const Term& operand) { return has_constant(operand); });
}

ClassId TensorEGraph::look_up(const Term& term) const {
  if (!term.draft) return egraph_.find(term.id);
  const Draft& draft = *term.draft;
  const uint32_t payload = draft.attributes.empty() ? 0 : attributes_.find(draft.attributes);
  if (payload == Pool<Attributes>::kAbsent) return kNoClass;
  SmallVector<ClassId, 4> children;
  for (const Term& operand : draft.operands) {
    if (children.emplace_back(look_up(operand)) == kNoClass) return kNoClass;
  }
  const NodeId node = egraph_.lookup(op_id(*draft.op), payload, {children.data(), children.size()});
  return node != kNoNode ? egraph_.find(egraph_.class_of(node)) : kNoClass;
}

// A scan is right even between rebuilds, but its time multiplies with each level of large classes. So there, a term
// without constants is looked up; a miss only adds a duplicate.
bool TensorEGraph::holds_like(ClassId id, const Term& term) const {
  if (facts(term).is_constant()) return facts(id).is_constant() && facts(id).type() == facts(term).type();
  if (!term.draft) return egraph_.find(id) == egraph_.find(term.id);
  const Draft& draft = *term.draft;
  const auto alike = [&](ClassId child, const Term& operand) { return holds_like(child, operand); };
  constexpr size_t kLargeClass = 32;
  size_t scanned = 0;
  for (const NodeId node : egraph_.nodes(id)) {
    if (++scanned == kLargeClass && !has_constant(term)) return look_up(term) == egraph_.find(id);
    const auto children = egraph_.children(node);
    if (op(node) != draft.op || children.size() != draft.operands.size() || attributes(node) != draft.attributes) {
      continue;
    }
    if (std::equal(children.begin(), children.end(), draft.operands.begin(), alike)) return true;
    if (draft.op->commutative && std::equal(children.rbegin(), children.rend(), draft.operands.begin(), alike)) {
      return true;
    }
  }
  return false;
}

}  // namespace satura
