#include "engine/ir/copier.hpp"

namespace satura {

GraphCopier::GraphCopier(const Graph& source, Declare declare)
    : source_(source), copies_(source.values().size(), kNoValue) {
  target_.origin = source.origin;
  target_.operators = source.operators;
  target_.fixed_inputs = source.fixed_inputs;
  if (declare == kNothing) return;
  for (const ValueId id : source.inputs()) {
    replace(id, target_.add_input(source[id].name, source.type(id), source[id].initial));
  }
  if (declare == kInputs) return;
  for (const ValueId id : source.parameters()) replace(id, target_.add_parameter(source[id].name, source[id].initial));
}

ValueId GraphCopier::operator[](ValueId value) {
  if (value == kNoValue) return kNoValue;
  if (!has(value)) replace(value, target_.add_constant(source_[value].info.value, source_[value].name));
  return copies_[index_of(value)];
}

ValueIds GraphCopier::operands_of(const Node& node) {
  ValueIds operands;
  for (const ValueId operand : node.operands) operands.push_back((*this)[operand]);
  return operands;
}

void GraphCopier::replace_results(const Node& node, const ValueIds& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (node.results[i] == kNoValue) continue;
    replace(node.results[i], results[i]);
    if (target_[results[i]].kind >= ValueKind::Constant) target_.set_name(results[i], source_[node.results[i]].name);
  }
}

Graph GraphCopier::finish() {
  for (const Output& output : source_.outputs()) target_.add_output(output.name, (*this)[output.value]);
  return std::move(target_);
}

}  // namespace satura
