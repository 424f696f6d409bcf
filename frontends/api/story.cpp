#include "frontends/api/story.hpp"

#include <nlohmann/json.hpp>

#include "extract/tensor_extraction.hpp"
#include "frontends/api/explain.hpp"
#include "frontends/formats/dump.hpp"
#include "rules/language/application.hpp"

namespace satura {
namespace {

using StoryJson = nlohmann::ordered_json;

StoryJson summary_json(const Graph& graph, const CostModel& model) {
  const GraphSummary summary = summarize(graph, model);
  return {
      {"nodes", summary.nodes}, {"cost", summary.cost}, {"kernels", summary.kernels}, {"operators", summary.operators}};
}

void add_class_facts(const TensorEGraph& tensors, ClassId id, StoryJson& entry) {
  const Facts& facts = tensors.facts(id);
  entry["type"] = to_string(facts.type());
  entry["stage"] = to_string(facts.stage);
  if (!tensors.name(id).empty()) entry["name"] = tensors.name(id);
  if (facts.splat) entry["splat"] = facts.splat.number(0);
  if (facts.range.lowest > -Range::kInfinity) entry["lowest"] = facts.range.lowest;
  if (facts.range.highest < Range::kInfinity) entry["highest"] = facts.range.highest;
}

StoryJson rules_json(const Options& options) {
  StoryJson rules = StoryJson::array();
  for (const auto& rule : options.rules.rules()) {
    if (rule->phase == Phase::Derivative) continue;
    rules.push_back({{"name", rule->name},
                     {"level", to_string(rule->level)},
                     {"phase", to_string(rule->phase)},
                     {"equation", rule->equation},
                     {"refusal_reasons", refusal_reasons(*rule)}});
  }
  return rules;
}

DumpContent dump_content(const Saturation& saturation, const RunReport& run, const CostModel& model) {
  const TensorEGraph& tensors = saturation.tensors();
  DumpContent content{tensors.egraph(), run};
  for (const auto& root : tensors.roots()) content.roots.push_back(root.id);
  content.label = [&](NodeId node) { return tensors.label(node); };
  content.cost = [&](NodeId node) { return standalone_cost(tensors, node, model); };
  content.add_facts = [&](ClassId id, StoryJson& entry) { add_class_facts(tensors, id, entry); };
  content.add_story = [&](StoryJson& story) {
    story["math"] = to_string(tensors.level());
    story["cost_model"] = model.name();
    story["rules"] = rules_json(saturation.options());
  };
  return content;
}

}  // namespace

std::string report_json(const Optimized& result, const CostModel& model) {
  StoryJson report = {{"before", summary_json(result.saturation->input(), model)},
                      {"after", summary_json(result.graph, model)},
                      {"cost_model", model.name()},
                      {"stop_reason", name_of(result.run.stop_reason)},
                      {"iterations", result.run.iterations.size()},
                      {"egraph",
                       {{"nodes", result.saturation->tensors().egraph().node_count()},
                        {"classes", result.saturation->tensors().egraph().class_count()}}},
                      {"saturation_seconds", result.run.seconds},
                      {"extraction_seconds", result.extraction_seconds},
                      {"rules", StoryJson::array()}};
  if (result.gap) report["gap"] = *result.gap;
  for (const RuleReport& rule : result.run.rule_totals()) {
    if (rule.merges > 0 || rule.new_nodes > 0) report["rules"].push_back(to_json(rule));
  }
  return json_text(report, 2);
}

std::string dump_json(const Saturation& saturation) {
  const RunReport run = saturation.report();
  return to_dump_text(dump_content(saturation, run, *saturation.options().cost_model));
}

std::string dump_json(const Optimized& result, const CostModel& model) {
  const NodeChoice chosen = result.saturation->tensors().complete(result.choice);
  DumpContent content = dump_content(*result.saturation, result.run, model);
  content.chosen = [&](ClassId id) { return chosen[index_of(id)]; };
  content.add_story = [&, common = content.add_story](StoryJson& story) {
    common(story);
    if (result.saturation->options().trace) story["needed_rules"] = needed_rules(result);
  };
  return to_dump_text(content);
}

}  // namespace satura
