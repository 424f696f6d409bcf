#include "extract/cost_model.hpp"

#include <algorithm>

#include "engine/ir/dims.hpp"
#include "engine/ir/limits.hpp"
#include "engine/ir/transform.hpp"

namespace satura {
namespace {

bool is_vague(const Type& type) { return type.dtype == DType::Unknown || !type.shape; }

// Symbols shrink to 1 rather than take the tensor past the size limit.
Type nominal(const Type& type) {
  Type result{type.dtype == DType::Unknown ? DType::Float32 : type.dtype, type.shape.value_or(Shape())};
  double size = 1;
  for (const Dim dim : *result.shape) size *= is_symbol(dim) ? 1 : static_cast<double>(dim);
  for (Dim& dim : *result.shape) {
    if (!is_symbol(dim)) continue;
    dim = dims::nominal_size(dim, kNominalDim);
    if (size * static_cast<double>(dim) > limits::kTensorElements) dim = 1;
    size *= static_cast<double>(dim);
  }
  return result;
}

}  // namespace

double bytes_in(const Type& type) {
  if (!type.is_static()) return bytes_in(nominal(type));
  return static_cast<double>(element_count(*type.shape)) * static_cast<double>(size_of(type.dtype));
}

double NodeUse::flops() const { return op != nullptr ? satura::flops(*op, attributes, operands, *result.shape) : 0; }

double NodeUse::bytes() const {
  if (op != nullptr && op->family == Family::View) return 0;
  const double written = bytes_in(result);
  double bytes = written;
  for (const Info* operand : operands) {
    const double size = operand != nullptr ? bytes_in(operand->type) : 0;
    bytes += op != nullptr && op->family == Family::Movement ? std::min(size, written) : size;
  }
  return bytes;
}

NominalUse::NominalUse(std::string_view name, const Operator* op, const Attributes& attributes, const Type& result)
    : name_(name), op_(is_vague(result) ? nullptr : op), attributes_(attributes), result_(nominal(result)) {}

void NominalUse::add_operand(const Info* info, bool constant) {
  if (info != nullptr && !info->type.is_static()) {
    if (is_vague(info->type)) op_ = nullptr;
    info = replaced_.emplace_back(std::make_unique<Info>(Info{nominal(info->type)})).get();
  }
  operands_.push_back(info);
  constant_.push_back(constant);
}

NodeUse NominalUse::use() const {
  return {name_, op_, attributes_, {operands_.data(), operands_.size()}, {constant_.data(), constant_.size()}, result_};
}

// Exactly what extraction minimizes, so that its bounds hold for this.
double CostModel::total(const Graph& graph) const {
  enum class Form : uint8_t { Constant, Stored, InRegisters };
  std::vector<Form> forms;
  for (const Value& value : graph.values()) forms.push_back(value.info.value ? Form::Constant : Form::Stored);
  const std::vector<bool> live = live_values(graph);
  std::vector<bool> is_stored(forms.size());
  std::vector<bool> is_loaded(forms.size());
  double sum = 0;
  const auto require_stored = [&](ValueId id) {
    if (forms[index_of(id)] == Form::InRegisters && !is_stored[index_of(id)]) sum += store(bytes_in(graph.type(id)));
    is_stored[index_of(id)] = true;
  };
  for (const Node& node : graph.nodes()) {
    if (!is_live(node, live)) continue;
    ValueIds results = node.results;
    results.erase(std::remove(results.begin(), results.end(), kNoValue), results.end());
    NominalUse nominal_use(node.op_name(), node.op, node.attributes, results.empty() ? Type() : graph.type(results[0]));
    bool constant = node.op != nullptr && !node.side_effect;
    for (const ValueId id : node.operands) {
      const bool known = id == kNoValue || forms[index_of(id)] == Form::Constant;
      nominal_use.add_operand(id == kNoValue ? nullptr : &graph[id].info, known);
      constant &= known;
    }
    const Price own = constant ? Price(0) : price(nominal_use.use());
    sum += own.cost;
    for (const ValueId id : node.operands) {
      if (id == kNoValue || constant) continue;
      if (!own.reads_registers) require_stored(id);
      if (!own.reads_registers || forms[index_of(id)] == Form::InRegisters || is_loaded[index_of(id)]) continue;
      sum += load(bytes_in(graph.type(id)));
      is_loaded[index_of(id)] = forms[index_of(id)] != Form::Constant;
    }
    for (const ValueId id : results) {
      forms[index_of(id)] = constant                                      ? Form::Constant
                            : own.yields_registers && results.size() == 1 ? Form::InRegisters
                                                                          : Form::Stored;
    }
  }
  for (const Output& output : graph.outputs()) require_stored(output.value);
  return sum;
}

}  // namespace satura
