#include <fmt/core.h>

#include <map>

#include "rules/rewriting/plain.hpp"
#include "rules/syntax/forms.hpp"

namespace satura {
namespace {

Error only_for_tensors(const Location& location, std::string_view what) {
  return error_at(location, fmt::format("rules over plain terms cannot have {}; only tensor rules can", what));
}

class PlainRuleBuilder {
 public:
  explicit PlainRuleBuilder(Symbols& symbols) : symbols_(symbols) {}

  Rewrite build(const RuleSyntax& rule, const FormSyntax& form) {
    Rewrite rewrite{.name = rule.name, .reversed = form.reversed};
    for (const SExpr& root : form.left) rewrite.left.add_root(part(root, rewrite.left));
    left_is_done_ = true;
    for (const SExpr& root : form.right) rewrite.right.add_root(part(root, rewrite.right));
    try {
      check_rewrite(rewrite);
    } catch (const Error& error) {
      throw error_at(rule.location, error.what());
    }
    return rewrite;
  }

 private:
  PatternId part(const SExpr& expression, Pattern& pattern) {
    if (expression.repeated) throw only_for_tensors(expression.location, "repeated patterns");
    if (expression.kind == SExpr::Kind::List) throw only_for_tensors(expression.location, "lists");
    if (expression.is_variable()) return pattern.variable(number(expression));
    if (expression.kind != SExpr::Kind::Call) return pattern.node(symbol(expression));
    const OpId op = symbol(expression.items[0]);
    std::vector<PatternId> children;
    for (size_t i = 1; i < expression.items.size(); ++i) children.push_back(part(expression.items[i], pattern));
    return pattern.node(op, std::move(children));
  }

  OpId symbol(const SExpr& word) {
    if (word.is_keyword()) throw only_for_tensors(word.location, "attributes");
    if (word.repeated) throw only_for_tensors(word.location, "repeated patterns");
    if (word.kind != SExpr::Kind::Atom && word.kind != SExpr::Kind::String) {
      throw error_at(word.location, "an operator must follow \"(\"");
    }
    if (!word.is_variable()) return symbols_.intern(word.text);
    throw error_at(word.location,
                   fmt::format("a variable cannot be an operator, unless the rule says `for {} in ...`", word.text));
  }

  uint32_t number(const SExpr& variable) {
    if (left_is_done_ && !numbers_.contains(variable.text)) {
      throw error_at(variable.location, fmt::format("{} is not bound by the other side of the rule", variable.text));
    }
    return numbers_.emplace(variable.text, numbers_.size()).first->second;
  }

  Symbols& symbols_;
  std::map<std::string, uint32_t> numbers_;
  bool left_is_done_ = false;
};

}  // namespace

std::vector<Rewrite> read_plain_rules(std::string_view text, const std::string& file, Symbols& symbols) {
  const RuleFile parsed = parse_rule_file(text, file);
  Definitions definitions;
  for (const Definition& definition : parsed.definitions) definitions.add(definition);
  if (!parsed.declarations.empty()) throw only_for_tensors(parsed.declarations[0].head.location, "`operator`");
  std::vector<Rewrite> rewrites;
  for (const RuleSyntax& rule : parsed.rules) {
    if (!rule.clauses.empty()) throw only_for_tensors(rule.clauses[0].expression.location, "`if` or `let`");
    if (rule.phase) throw only_for_tensors(rule.phase->location, "phases");
    if (rule.derivative) throw only_for_tensors(rule.location, "derivatives");
    for (const FormSyntax& form : forms_of(rule, definitions))
      rewrites.push_back(PlainRuleBuilder(symbols).build(rule, form));
  }
  return rewrites;
}

}  // namespace satura
