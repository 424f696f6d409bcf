#include "frontends/formats/dump.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace satura {
namespace {

using DumpJson = nlohmann::ordered_json;
constexpr int kDumpVersion = 1;

std::string node_name(NodeId node) { return fmt::format("n{}", index_of(node)); }
std::string class_name(ClassId id) { return fmt::format("c{}", index_of(id)); }

DumpJson node_entry(const DumpContent& content, NodeId node) {
  const EGraph& egraph = content.egraph;
  DumpJson children = DumpJson::array();
  for (const ClassId child : egraph.children(node)) children.push_back(node_name(*egraph.nodes(child).begin()));
  const Provenance made = egraph.history().of(node);
  const double cost = content.cost ? content.cost(node) : 1;
  DumpJson entry = {{"op", content.label(node)},
                    {"children", std::move(children)},
                    {"eclass", class_name(egraph.class_of(node))},
                    {"cost", std::isfinite(cost) ? cost : std::numeric_limits<float>::max()},
                    {"iteration", made.iteration},
                    {"rule", egraph.history().name(made.cause)}};
  return entry;
}

DumpJson class_entry(const DumpContent& content, ClassId id) {
  DumpJson entry = DumpJson::object();
  if (content.add_facts) content.add_facts(id, entry);
  if (const NodeId chosen = content.chosen ? content.chosen(id) : kNoNode; chosen != kNoNode) {
    const EGraph& egraph = content.egraph;
    const NodeId living = egraph.lookup(egraph.op(chosen), egraph.payload(chosen), egraph.children(chosen));
    entry["chosen"] = node_name(living);
  }
  return entry;
}

DumpJson story_of(const DumpContent& content) {
  const RunReport& run = content.run;
  DumpJson story = {{"version", kDumpVersion}, {"stop_reason", name_of(run.stop_reason)}, {"seconds", run.seconds}};
  story["iterations"] = story["feeds"] = DumpJson::array();
  for (const IterationReport& iteration : run.iterations) story["iterations"].push_back(to_json(iteration));
  for (const auto& [pair, matches] : run.feeds) {
    story["feeds"].push_back({{"from", pair.first}, {"to", pair.second}, {"matches", matches}});
  }
  if (content.add_story) content.add_story(story);
  return story;
}

// One line a member, since a tree of the whole would take many times the e-graph's memory.
template <class Ids, class Name, class Entry>
void append_members(std::string& text, const Ids& ids, Name name, Entry entry) {
  const char* separator = "\n";
  for (const auto id : ids) {
    text += fmt::format("{}  \"{}\": {}", std::exchange(separator, ",\n"), name(id), json_text(entry(id)));
  }
}

}  // namespace

std::string json_text(const DumpJson& json, int indent) {
  return json.dump(indent, ' ', false, DumpJson::error_handler_t::replace);
}

DumpJson to_json(const RuleReport& rule) {
  return {{"name", rule.name},           {"matches", rule.matches}, {"refusals", rule.refusals},
          {"new_nodes", rule.new_nodes}, {"merges", rule.merges},   {"bans", rule.bans},
          {"seconds", rule.seconds}};
}

DumpJson to_json(const IterationReport& iteration) {
  DumpJson rules = DumpJson::array();
  for (const RuleReport& rule : iteration.rules) {
    if (rule.matches > 0) rules.push_back(to_json(rule));
  }
  return {{"number", iteration.number},
          {"nodes", iteration.nodes},
          {"classes", iteration.classes},
          {"seconds", iteration.seconds},
          {"rules", std::move(rules)}};
}

std::string to_dump_text(const DumpContent& content) {
  const EGraph& egraph = content.egraph;
  DumpJson roots = DumpJson::array();
  for (const ClassId root : content.roots) roots.push_back(class_name(egraph.find(root)));
  std::string text = "{\n\"nodes\": {";
  append_members(text, egraph.nodes(), node_name, [&](NodeId node) { return node_entry(content, node); });
  text += "\n},\n\"root_eclasses\": " + json_text(roots) + ",\n\"class_data\": {";
  append_members(text, egraph.classes(), class_name, [&](ClassId id) { return class_entry(content, id); });
  return text + "\n},\n\"satura\": " + json_text(story_of(content)) + "\n}\n";
}

}  // namespace satura
