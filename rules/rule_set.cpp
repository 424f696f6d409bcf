#include "rules/rule_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rules/language/application.hpp"
#include "rules/language/compile.hpp"
#include "rules/language/declare.hpp"
#include "rules/library_files.hpp"

namespace satura {
namespace {

class TensorAction : public Action {
 public:
  TensorAction(const std::shared_ptr<const Rule>& rule, const RuleForm& form, TensorEGraph& tensors,
               std::shared_ptr<Likeness> likeness)
      : rule_(rule), form_(*rule, form, tensors, std::move(likeness)) {}

  const BoundForm& form() const { return form_; }
  Outcome apply(EGraph& /*egraph*/, const Match& match) const override { return form_.commit(match); }

 private:
  std::shared_ptr<const Rule> rule_;
  BoundForm form_;
};

}  // namespace

RuleSet::RuleSet() : definitions_(library_definitions()) {}

const RuleSet& RuleSet::library() {
  static const RuleSet library = [] {
    RuleSet set;
    for (const RuleFile& file : library_files()) {
      for (const RuleSyntax& rule : file.rules) {
        set.rules_.push_back(std::make_shared<const Rule>(compile_rule(rule, set.definitions_)));
      }
    }
    return set;
  }();
  return library;
}

RuleSet& RuleSet::add(std::string_view text, std::string file) {
  const RuleFile parsed = parse_rule_file(text, std::move(file));
  RuleSet added;
  added.definitions_ = definitions_;
  for (const Definition& definition : parsed.definitions) added.definitions_.add(definition);
  added.operators_ = operators_;
  declare(parsed.declarations, added.definitions_, added.operators_);
  for (const RuleSyntax& syntax : parsed.rules) {
    added.rules_.push_back(std::make_shared<const Rule>(compile_rule(syntax, added.definitions_, added.operators_)));
  }
  definitions_ = std::move(added.definitions_);
  return add(added);
}

RuleSet& RuleSet::add(const RuleSet& other) {
  operators_.add(other.operators_);
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < rules_.size(); ++i) positions[rules_[i]->name] = i;
  for (const auto& rule : other.rules_) {
    const auto found = positions.find(rule->name);
    (found != positions.end() ? rules_[found->second] : rules_.emplace_back()) = rule;
  }
  return *this;
}

size_t RuleSet::position_of(std::string_view name) const {
  std::vector<std::string_view> names;
  names.reserve(rules_.size());
  for (const auto& rule : rules_) names.emplace_back(rule->name);
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error(fmt::format("there is no rule \"{}\"{}", name, suggestion(name, names)));
  return found - names.begin();
}

RuleSet& RuleSet::remove(std::string_view name) {
  rules_.erase(rules_.begin() + static_cast<ptrdiff_t>(position_of(name)));
  return *this;
}

const Rule& RuleSet::operator[](std::string_view name) const { return *rules_[position_of(name)]; }

std::vector<Rewrite> RuleSet::rewrites(TensorEGraph& tensors, Phase phase) const {
  const auto likeness = std::make_shared<Likeness>(tensors);
  std::vector<Rewrite> rewrites;
  for (const auto& rule : rules_) {
    if (rule->phase != phase || rule->level > tensors.level()) continue;
    for (const RuleForm& form : rule->forms) {
      const auto action = std::make_shared<const TensorAction>(rule, form, tensors, likeness);
      rewrites.push_back({.name = rule->name,
                          .left = action->form().pattern(),
                          .action = action,
                          .incremental = action->form().is_incremental(),
                          .reversed = form.reversed});
    }
  }
  return rewrites;
}

}  // namespace satura
