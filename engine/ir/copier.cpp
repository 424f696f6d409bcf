#include "engine/ir/copier.hpp"

namespace satura {

GraphCopier::GraphCopier(const Graph& source, bool declare_parameters)
    : source_(source), copies_(source.values().size(), kNoValue) {
  target_.origin = source.origin;
  for (const ValueId id : source.inputs()) {
    replace(id, target_.add_input(source[id].name, source.type(id), source[id].initial));
  }
  if (!declare_parameters) return;
  for (const ValueId id : source.parameters()) replace(id, target_.add_parameter(source[id].name, source[id].initial));
}

ValueId GraphCopier::operator[](ValueId value) {
  if (value == kNoValue) return kNoValue;
  if (!has(value)) replace(value, target_.add_constant(source_[value].info.value, source_[value].name));
  return copies_[index_of(value)];
}

void GraphCopier::copy(const Node& node) {
  ValueIds operands;
  for (const ValueId operand : node.operands) operands.push_back((*this)[operand]);
  const ValueIds results = target_.add_like(node, std::move(operands));
  for (size_t i = 0; i < results.size(); ++i) {
    if (node.results[i] == kNoValue) continue;
    replace(node.results[i], results[i]);
    target_.set_name(results[i], source_[node.results[i]].name);
  }
}

Graph GraphCopier::finish() {
  for (const Output& output : source_.outputs()) target_.add_output(output.name, (*this)[output.value]);
  return std::move(target_);
}

}  // namespace satura
