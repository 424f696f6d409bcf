#include "frontends/formats/value_names.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "frontends/formats/files.hpp"

namespace satura {
namespace {

// Inputs and parameters have their names already.
std::vector<ValueId> values_to_name(const Graph& graph) {
  std::vector<bool> is_read(graph.values().size());
  for (const Node& node : graph.nodes()) {
    for (const ValueId operand : node.operands) {
      if (operand != kNoValue) is_read[index_of(operand)] = true;
    }
  }
  for (const Output& output : graph.outputs()) is_read[index_of(output.value)] = true;
  std::vector<ValueId> values;
  for (uint32_t i = 0; i < is_read.size(); ++i) {
    if (is_read[i] || graph.values()[i].kind == ValueKind::Result) values.push_back(ValueId{i});
  }
  return values;
}

}  // namespace

ValueNames::ValueNames(const Graph& graph, const std::vector<std::string>& reserved, bool names_outputs)
    : names_(graph.values().size(), kUnnamed) {
  for (const auto& declared : {graph.inputs(), graph.parameters()}) {
    for (const ValueId id : declared) {
      if (!try_name(id, graph[id].name))
        throw Error(fmt::format("the input \"{}\" needs another name", graph[id].name));
    }
  }
  const size_t declared_count = table_.size();
  for (const std::string& name : reserved) table_.insert(name);
  if (names_outputs) name_outputs(graph, declared_count);

  const std::vector<ValueId> values = values_to_name(graph);
  for (const ValueId id : values) {
    if (is_utf8(graph[id].name)) try_name(id, graph[id].name);
  }
  for (const ValueId id : values) {
    if (names_[index_of(id)] != kUnnamed) continue;
    names_[index_of(id)] = table_.intern(fresh(graph[id].kind == ValueKind::Constant ? "c" : "t"));
  }
}

void ValueNames::name_outputs(const Graph& graph, size_t first_free) {
  std::unordered_map<std::string_view, ValueId> seen;
  for (const Output& output : graph.outputs()) {
    const auto [earlier, is_new] = seen.emplace(output.name, output.value);
    if ((*this)[output.value] == output.name && !output.name.empty()) continue;
    if (try_name(output.value, output.name)) continue;
    if (output.name.empty() || table_.intern(output.name) < first_free || earlier->second != output.value) {
      throw Error(fmt::format("the output \"{}\" needs a name that no other value has", output.name));
    }
    if (is_new) aliases_.push_back(output);
  }
}

bool ValueNames::try_name(ValueId id, std::string_view name) {
  if (names_[index_of(id)] != kUnnamed || name.empty() || !table_.insert(name)) return false;
  names_[index_of(id)] = table_.size() - 1;
  return true;
}

std::string ValueNames::fresh(std::string_view stem) {
  while (true) {
    std::string name = fmt::format("{}_{}", stem, counter_++);
    if (table_.insert(name)) return name;
  }
}

}  // namespace satura
