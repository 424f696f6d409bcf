#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "frontends/api/verify.hpp"
#include "frontends/cli/shared_flags.hpp"
#include "frontends/cli/terminal.hpp"
#include "frontends/formats/dump.hpp"
#include "rules/check/check.hpp"

namespace satura::cli {
namespace {

struct RuleSelection {
  void declare(Flags& flags) {
    flags.option("FILE", file, "A rule file, whose rules are taken in place of the library's");
    rules.declare(flags);
    flags.repeated("--only", names, "Take only the rule of this name; may be repeated");
    flags.toggle("--json", json, "Print one JSON object");
  }

  RuleSet rule_set() const {
    RuleFlags sources = rules;
    if (!file.empty()) {
      sources.no_default_rules = true;
      sources.files.push_back(file);
    }
    RuleSet selected = sources.rule_set();
    if (names.empty()) return selected;
    RuleSet unnamed = selected;
    for (const std::string& name : std::set(names.begin(), names.end())) unnamed.remove(name);
    for (const auto& rule : unnamed.rules()) selected.remove(rule->name);
    return selected;
  }

  std::string file;
  RuleFlags rules;
  std::vector<std::string> names;
  bool json = false;
};

std::string level_of(const Rule& rule) {
  return std::string(rule.phase == Phase::Derivative ? to_string(rule.phase) : to_string(rule.level));
}

int list_rules(const RuleSelection& selection) {
  const RuleSet rules = selection.rule_set();
  auto listed = nlohmann::ordered_json::array();
  std::vector<std::vector<std::string>> rows = {{"rule", "level", "equation"}};
  for (const auto& rule : rules.rules()) {
    rows.push_back({rule->name, level_of(*rule), rule->equation});
    listed.push_back({{"name", rule->name},
                      {"level", level_of(*rule)},
                      {"phase", to_string(rule->phase)},
                      {"equation", rule->equation},
                      {"forms", rule->forms.size()}});
  }
  selection.json ? fmt::print("{}\n", json_text({{"rules", listed}}, 2)) : print_table(rows, "lll");
  return 0;
}

struct CheckFlags {
  RuleSelection selection;
  std::optional<int64_t> seed;
  std::optional<int64_t> cases;
};

void print_failure(const RuleCheck& check) {
  const size_t headline = std::min(check.report.find('\n'), check.report.size());
  show_progress("");
  fmt::print("{}{}\n", emphasized(check.report.substr(0, headline)), check.report.substr(headline));
  if (!check.hint.empty()) fmt::print("  {:<9} {}\n", "hint", check.hint);
  fmt::print("\n");
}

int check_selected_rules(const CheckFlags& flags) {
  if (flags.cases == 0) throw Error("--cases must be at least 1");
  const RuleSet rules = flags.selection.rule_set();
  CheckOptions options{.run_kernels = run_on_kernels};
  options.seed = flags.seed.value_or(options.seed);
  options.cases = flags.cases.value_or(options.cases);
  auto listed = nlohmann::ordered_json::array();
  size_t failed = 0;
  size_t cases = 0;
  options.progress = [&](const RuleCheck& check) {
    listed.push_back({{"name", check.name},
                      {"verdict", to_string(check.verdict)},
                      {"cases", check.cases},
                      {"report", check.report},
                      {"hint", check.hint}});
    cases += check.cases;
    failed += check.verdict != RuleVerdict::Holds ? 1 : 0;
    if (check.verdict != RuleVerdict::Holds && !flags.selection.json) print_failure(check);
    show_progress(fmt::format("checked {} of {} rules", listed.size(), rules.rules().size()));
  };
  const size_t count = check_rules(rules, options).size();
  show_progress("");
  if (flags.selection.json) {
    fmt::print("{}\n", json_text({{"passed", count - failed}, {"failed", failed}, {"rules", listed}}, 2));
  } else {
    fmt::print("{} of {} rules hold, on {} graphs\n", count - failed, count, cases);
  }
  return failed == 0 ? 0 : 1;
}

Action declare_rules_list(Flags& flags) {
  const auto given = std::make_shared<RuleSelection>();
  given->declare(flags);
  return [given] { return list_rules(*given); };
}

Action declare_rules_check(Flags& flags) {
  const auto given = std::make_shared<CheckFlags>();
  given->selection.declare(flags);
  flags.option("--seed", given->seed, "Draws other graphs; 0 by default");
  flags.option("--cases", given->cases, fmt::format("Graphs for each rule; {} by default", CheckOptions().cases));
  return [given] { return check_selected_rules(*given); };
}

const Command kRulesListCommand("rules list", "Show the rules with their levels and equations", "satura rules list",
                                declare_rules_list);
const Command kRulesCheckCommand("rules check", "Test rules on drawn graphs, and print a counterexample to a wrong one",
                                 "satura rules check own.rules", declare_rules_check);

}  // namespace
}  // namespace satura::cli
