#include "rules/language/compile.hpp"

#include <fmt/core.h>

#include "rules/language/scope.hpp"

namespace satura {
namespace {

constexpr std::string_view kPhaseNames[] = {"@flatten", "@lift", "@share", "@main", "derivative", "@fallback"};
constexpr size_t kMostForms = 10'000;

Phase phase_of(const RuleSyntax& syntax) {
  if (syntax.derivative) return Phase::Derivative;
  if (!syntax.phase) return Phase::Main;
  for (const Phase phase : {Phase::Flatten, Phase::Lift, Phase::Share, Phase::Main, Phase::Fallback}) {
    if (syntax.phase->text == to_string(phase)) return phase;
  }
  throw error_at(
      syntax.phase->location,
      fmt::format("unknown phase {}; there are @flatten, @lift, @share, @main and @fallback", syntax.phase->text));
}

// Every way to give the `for` variables their values. A name that is defined as a list stands for its items.
std::vector<Substitution> substitutions_of(const RuleSyntax& syntax, const Definitions& definitions) {
  std::vector<Substitution> substitutions(1);
  for (const Alternatives& alternatives : syntax.alternatives) {
    std::vector<Substitution> extended;
    for (const SExpr& name : alternatives.names) {
      const SExpr values = definitions.expand(name);
      for (const SExpr& value : values.kind == SExpr::Kind::List ? std::span(values.items) : std::span(&values, 1)) {
        for (const Substitution& earlier : substitutions)
          extended.emplace_back(earlier)[alternatives.variable.text] = value;
        if (extended.size() > kMostForms) {
          throw error_at(syntax.location, fmt::format("this rule has more forms than the limit of {}", kMostForms));
        }
      }
    }
    substitutions = std::move(extended);
  }
  return substitutions;
}

void check_sides(const RuleSyntax& syntax) {
  if (syntax.derivative) {
    if (syntax.left.size() == 1 && !syntax.both_ways) return;
    throw error_at(syntax.location, "a derivative reads `(Op operands) => one gradient for each operand`");
  }
  if (syntax.both_ways ? syntax.right.size() != syntax.left.size() : syntax.right.size() > syntax.left.size()) {
    throw error_at(syntax.right.back().location, "give one right side for each left side");
  }
  for (const SExpr& right : syntax.right) {
    if (right.repeated) throw error_at(right.location, "`...` needs an operator around it");
  }
}

RuleForm compile_form(const RuleSyntax& syntax, bool reversed, const Definitions& definitions,
                      const OperatorSet& operators, const Substitution& substitution) {
  const auto expanded = [&](const SExpr& source) { return definitions.expand(source, substitution); };
  Scope scope(definitions, operators);
  if (syntax.derivative) scope.name_gradient();
  RuleForm form{.reversed = reversed};
  for (const SExpr& left : reversed ? syntax.right : syntax.left) {
    form.left.push_back(compile_pattern(expanded(left), scope));
    if (form.left.back().kind == TensorPattern::Kind::Element && (syntax.left.size() > 1 || syntax.derivative)) {
      throw error_at(left.location, "(element ...) must be the only left side of a rewrite");
    }
  }
  for (const Clause& clause : syntax.clauses) {
    Condition& condition = form.conditions.emplace_back();
    condition.expression = compile_expression(expanded(clause.expression), scope);
    condition.text = (clause.variable ? "let " + clause.variable->text + " " : "") + to_string(clause.expression);
    if (clause.variable) condition.slot = scope.bind_new(*clause.variable);
  }
  for (const SExpr& right : reversed ? syntax.left : syntax.right) {
    if (form.right.emplace_back(compile_expression(expanded(right), scope)).literal.is_word()) {
      throw error_at(right.location, fmt::format("\"{0}\" is no tensor; did you mean the variable ?{0}?", right.text));
    }
  }
  form.variables = scope.names();
  return form;
}

}  // namespace

std::string_view to_string(Phase phase) { return kPhaseNames[static_cast<size_t>(phase)]; }

Rule compile_rule(const RuleSyntax& syntax, const Definitions& definitions, const OperatorSet& operators) {
  check_sides(syntax);
  Rule rule{syntax.name, syntax.location, syntax.level, phase_of(syntax), equation_of(syntax), {}, operators};
  for (const Substitution& substitution : substitutions_of(syntax, definitions)) {
    rule.forms.push_back(compile_form(syntax, false, definitions, operators, substitution));
    if (syntax.both_ways) rule.forms.push_back(compile_form(syntax, true, definitions, operators, substitution));
  }
  return rule;
}

}  // namespace satura
