#include "rules/language/expansion.hpp"

#include <algorithm>

#include "engine/facts/bodies.hpp"
#include "engine/ir/dims.hpp"
#include "engine/ir/misuse.hpp"
#include "engine/ir/symbolic.hpp"

namespace satura {
namespace {

// An operand's unknown dimensions get identities for the time of an expansion, so that the body can refer to them.
// Nested expansions number on from the outer ones, far above the numbers of any e-graph.
thread_local uint64_t next_passing_dim = uint64_t{1} << 36;

}  // namespace

Expansion::Expansion(const Declaration& declaration, const Attributes& attributes, OperandInfos operands,
                     size_t result_count)
    : declaration_(declaration),
      compiled_(declaration.compiled()),
      tensors_(empty_egraph()),
      infos_(operands),
      result_count_(result_count),
      values_(compiled_.slots),
      first_named_dim_(next_passing_dim) {
  for (const Info* operand : operands) operands_.push_back(stand_in_for(operand));
  Slot slot = compiled_.first_slot;
  for (const SExpr& variable : declaration.signature().operands) {
    const auto first = operands_.begin() + std::min<ptrdiff_t>(slot - compiled_.first_slot, std::ssize(operands_));
    values_[slot++] = variable.repeated          ? Datum(Datum::List(first, operands_.end()))
                      : first != operands_.end() ? Datum(*first)
                                                 : Datum(tensors_.omitted());
  }
  for (const AttributeSpec& spec : declaration.entry.attributes) {
    const Attribute* given = attributes.find(spec.name);
    values_[slot++] = given != nullptr ? to_datum(*given) : spec.required ? Datum() : Datum(tensors_.omitted());
  }
  values_[slot] = static_cast<int64_t>(result_count);
}

Expansion::~Expansion() { next_passing_dim -= named_dims_; }

Term Expansion::stand_in_for(const Info* operand) {
  if (operand == nullptr) return tensors_.omitted();
  if (operand->value) return TensorEGraph::draft(operand->value);
  Info info{operand->type, {}, operand->dims};
  for (size_t axis = 0; info.type.shape && axis < info.type.shape->size(); ++axis) {
    if ((*info.type.shape)[axis] != kUnknownDim) continue;
    (*info.type.shape)[axis] = anonymous_dim(next_passing_dim++);
    ++named_dims_;
  }
  return placeholder(std::move(info));
}

Datum Expansion::evaluate(const Expression& expression) {
  Bindings locals(compiled_.slots);
  return Evaluator(tensors_, locals, this).evaluate(expression);
}

Datum Expansion::value(Slot slot) {
  if (values_[slot]) return *values_[slot];
  for (const Declaration::Clause& clause : compiled_.clauses) {
    if (clause.kind == DeclarationClause::Kind::Let && clause.slot == slot) {
      return values_[slot].emplace(evaluate(clause.expression));
    }
  }
  return {};
}

void Expansion::normalize_operand(size_t index, const Datum& form, Resolved* use) {
  const Info* own = index < infos_.size() ? infos_[index] : nullptr;
  DType dtype = own != nullptr ? own->type.dtype : own_operand_type(declaration_.entry, index);
  if (dtype == DType::Unknown && !infos_.empty() && infos_[0] != nullptr) dtype = infos_[0]->type.dtype;
  const bool omits = form.is_term() && tensors_.is_omitted(form.term());
  const Tensor constant = form.is_term() ? tensors_.facts(form.term()).info.value : to_tensor(form, dtype);
  if (omits ? own == nullptr : !constant || (own != nullptr && own->value && own->value == constant)) return;
  values_[compiled_.first_slot + index] = omits ? form : Datum(TensorEGraph::draft(constant));
  if (use != nullptr) use->operands.emplace_back(index, constant);
}

void Expansion::normalize_attribute(const AttributeSpec& spec, Slot slot, const Datum& form, Resolved* use) {
  if (form.is_term() && tensors_.is_omitted(form.term())) {
    values_[slot] = form;
    if (use != nullptr) use->attributes.erase(spec.name);
  } else if (const std::optional<Attribute> attribute = to_attribute(form, spec.kind, tensors_)) {
    values_[slot] = to_datum(*attribute);
    if (use != nullptr) use->attributes.set(spec.name, *attribute);
  }
}

void Expansion::normalize(Resolved* use) {
  using enum DeclarationClause::Kind;
  const size_t operand_count = declaration_.signature().operands.size();
  for (const Declaration::Clause& clause : compiled_.clauses) {
    const Datum outcome = clause.kind != Let ? evaluate(clause.expression) : Datum();
    if (outcome.failed()) continue;
    try {
      if (clause.kind == Disputed) {
        if (use != nullptr) use->disputed |= outcome.truth();
        continue;
      }
      if (clause.kind == Require) {
        if (!outcome.truth()) misuse("{}", clause.message);
        continue;
      }
      const size_t index = clause.slot - compiled_.first_slot;
      if (index < operand_count) {
        normalize_operand(index, outcome, use);
      } else {
        normalize_attribute(declaration_.entry.attributes[index - operand_count], clause.slot, outcome, use);
      }
    } catch (const TypeError& error) {
      throw error_at(clause.expression.location, error.what());
    }
    for (const Declaration::Clause& other : compiled_.clauses) {
      if (other.kind == Let) values_[other.slot].reset();
    }
  }
}

std::optional<Term> Expansion::as_result(const Datum& value, const Location& location) {
  const bool whole = value.is_list() ? std::ranges::all_of(value.list(), &Datum::is_integer) : value.is_integer();
  Bindings none;
  try {
    return Evaluator(tensors_, none, this).as_operand(value, whole ? DType::Int64 : DType::Float32);
  } catch (const TypeError& error) {
    throw error_at(location, error.what());
  }
}

std::vector<Term> Expansion::results() {
  std::vector<Term> terms;
  for (const Expression& result : compiled_.results) {
    if (terms.size() >= result_count_) break;
    Bindings locals(compiled_.slots);
    Datum::List values;
    if (!Evaluator(tensors_, locals, this).append(result, values)) return {};
    for (const Datum& value : values) {
      std::optional<Term> term = as_result(value, result.location);
      if (!term) return {};
      if (tensors_.is_omitted(*term)) misuse("has no result {} for these operands", terms.size() + 1);
      terms.push_back(std::move(*term));
    }
  }
  if (terms.size() < result_count_) misuse("gives {} results here, not {}", terms.size(), result_count_);
  terms.resize(result_count_);
  return terms;
}

std::optional<Graph> Expansion::graph() {
  const std::vector<Term> outputs = results();
  if (outputs.empty()) return std::nullopt;
  Graph graph = graph_of(tensors_, operands_, outputs);
  if (named_dims_ == 0) return graph;
  Graph unnamed;
  for (const ValueId output : splice(unnamed, graph, add_operands(unnamed, infos_))) {
    unnamed.add_output(graph.outputs()[unnamed.outputs().size()].name, output);
  }
  return unnamed;
}

// A dimension that was named here means nothing outside.
Info Expansion::info_of(const Term& result) const {
  Info info = tensors_.facts(result).info;
  if (named_dims_ == 0) return info;
  const auto is_named_here = [&](Dim variable) {
    return variable <= anonymous_dim(first_named_dim_) && variable > anonymous_dim(first_named_dim_ + named_dims_);
  };
  const auto is_foreign = [&](Dim dim) { return std::ranges::any_of(dims::variables(dim), is_named_here); };
  if (info.type.shape) std::ranges::replace_if(*info.type.shape, is_foreign, kUnknownDim);
  if (info.dims && std::ranges::any_of(*info.dims, is_foreign)) info.dims = nullptr;
  return info;
}

}  // namespace satura
