#include "rules/equations/body_patterns.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "rules/language/functions.hpp"

namespace satura {
namespace {

constexpr size_t kMostBodyForms = 64;
constexpr size_t kMostBodyVisits = 4096;  // a subterm that `let` shares is visited at each use

class BodyPatternReader {
 public:
  explicit BodyPatternReader(const Declaration& declaration)
      : entry_(declaration.entry),
        compiled_(declaration.compiled()),
        operands_(declaration.signature().operands.size()),
        choices_(entry_.attributes.size()) {
    for (const Declaration::Clause& clause : compiled_.clauses) {
      if (clause.kind == DeclarationClause::Kind::Let) lets_[clause.slot] = &clause.expression;
    }
  }

  BodyPatterns read() && {
    if (entry_.max_operands == Operator::kAny) return {};
    Forms forms = forms_of(compiled_.results[0]);
    std::erase_if(forms, [&](const BodyPattern& form) {
      for (size_t i = 0; i < entry_.min_operands; ++i) {
        if (!mentions(form, i)) return true;
      }
      return form.op == nullptr;
    });
    return {std::move(forms), std::move(choices_)};
  }

 private:
  using Forms = std::vector<BodyPattern>;

  static bool mentions(const BodyPattern& form, size_t operand) {
    return form.operand == operand ||
           std::ranges::any_of(form.operands, [&](const BodyPattern& part) { return mentions(part, operand); });
  }

  static Forms joined(Forms a, const Forms& b) {
    a.insert(a.end(), b.begin(), b.end());
    if (a.size() > kMostBodyForms) a.resize(kMostBodyForms);
    return a;
  }

  // Calls `visit` on the expression and on all that it is computed from.
  void walk(const Expression& expression, std::set<Slot>& seen,
            const std::function<void(const Expression&)>& visit) const {
    visit(expression);
    if (expression.kind == Expression::Kind::Variable && lets_.contains(expression.slot) &&
        seen.insert(expression.slot).second) {
      walk(*lets_.at(expression.slot), seen, visit);
    }
    for (const Expression& part : expression.arguments) walk(part, seen, visit);
    for (const Expression& part : expression.attribute_values) walk(part, seen, visit);
  }

  std::vector<size_t> attributes_in(std::span<const Expression> expressions) const {
    std::vector<size_t> found;
    std::set<Slot> seen;
    for (const Expression& expression : expressions) {
      walk(expression, seen, [&](const Expression& part) {
        const size_t index = part.slot - compiled_.first_slot - operands_;
        if (part.kind == Expression::Kind::Variable && index < choices_.size()) found.push_back(index);
      });
    }
    return found;
  }

  void note_choices(const Expression& condition) {
    for (const size_t attribute : attributes_in({&condition, 1})) {
      std::set<Slot> seen;
      walk(condition, seen, [&](const Expression& part) {
        if (!part.literal.is_number() && !part.literal.is_word()) return;
        choices_[attribute].push_back(part.literal);
        if (part.literal.is_integer() && part.literal.integer() == 0) choices_[attribute].emplace_back(int64_t{1});
      });
    }
  }

  Forms constant(const Expression& expression) const { return {{.attributes = attributes_in({&expression, 1})}}; }

  Forms forms_of(const Expression& expression) {
    if (++visits_ > kMostBodyVisits || expression.repeated) return {};
    switch (expression.kind) {
      case Expression::Kind::Variable:
        if (lets_.contains(expression.slot)) return forms_of(*lets_[expression.slot]);
        if (expression.slot - compiled_.first_slot < operands_)
          return {{.operand = expression.slot - compiled_.first_slot}};
        return constant(expression);
      case Expression::Kind::Let:
        for (size_t i = 0; i < expression.locals.size(); ++i) lets_[expression.locals[i]] = &expression.arguments[i];
        return forms_of(expression.arguments.back());
      case Expression::Kind::Function: return forms_of_function(expression);
      case Expression::Kind::Operator: return forms_of_operator(expression);
      case Expression::Kind::Scan:
      case Expression::Kind::Accumulate: return {};
      default: return constant(expression);
    }
  }

  Forms forms_of_function(const Expression& call) {
    const std::string_view name = call.function->name;
    const std::vector<Expression>& arguments = call.arguments;
    if (name == "cast") return forms_of(arguments[0]);
    if (name == "if" || name == "or-else") {
      if (name == "if") note_choices(arguments[0]);
      Forms forms = joined(forms_of(arguments[arguments.size() - 2]), forms_of(arguments.back()));
      const auto is_constant = [](const BodyPattern& form) { return form.op == nullptr && !form.operand; };
      return std::ranges::all_of(forms, is_constant) ? constant(call) : forms;
    }
    if (name != "reshape" && name != "expand") return constant(call);
    Forms forms = forms_of(arguments[0]);
    Forms wrapped;
    for (const BodyPattern& form : forms) wrapped.push_back({&operator_named(name), {form, constant(arguments[1])[0]}});
    return joined(std::move(forms), wrapped);
  }

  Forms forms_of_operator(const Expression& call) {
    const Operator& op = *call.op;
    if (!call.result_count.empty()) return {};
    Forms forms = {{.op = &op, .attributes = attributes_in(call.attribute_values)}};
    Forms shorter;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const Forms operands = forms_of(call.arguments[i]);
      const bool optional = operands.size() == 1 && operands[0].operand >= entry_.min_operands && i >= op.min_operands;
      shorter = optional ? joined(std::move(shorter), forms) : Forms();
      Forms longer;
      for (size_t k = 0; k < std::min(forms.size() * operands.size(), kMostBodyForms); ++k) {
        longer.emplace_back(forms[k % forms.size()]).operands.push_back(operands[k / forms.size()]);
      }
      forms = std::move(longer);
    }
    Forms all = joined(forms, shorter);
    // The normal form may add operands, such as a reduction's axes.
    const bool completes = !op.shape_operands.empty() || op.family == Family::Elementwise;
    for (size_t count = call.arguments.size();
         completes && count < op.max_operands && op.max_operands != Operator::kAny; ++count) {
      for (BodyPattern& form : forms) form.operands.emplace_back();
      all = joined(std::move(all), forms);
    }
    return joined(std::move(all), without_idle_factor(forms));
  }

  // A graph does not multiply by an attribute that is 1.
  static Forms without_idle_factor(const Forms& products) {
    Forms rest;
    for (const BodyPattern& product : products) {
      for (size_t i = product.op->name == "Mul" ? 0 : product.op->name == "Div" ? 1 : 2; i < 2; ++i) {
        const BodyPattern& factor = product.operands[i];
        if (factor.op == nullptr && !factor.attributes.empty()) {
          BodyPattern& other = rest.emplace_back(product.operands[1 - i]);
          other.attributes.insert(other.attributes.end(), factor.attributes.begin(), factor.attributes.end());
        }
      }
    }
    return rest;
  }

  const Operator& entry_;
  const Declaration::Compiled& compiled_;
  size_t operands_;
  std::vector<Datum::List> choices_;
  std::map<Slot, const Expression*> lets_;
  size_t visits_ = 0;
};

}  // namespace

BodyPatterns body_patterns(const Declaration& declaration) { return BodyPatternReader(declaration).read(); }

}  // namespace satura
