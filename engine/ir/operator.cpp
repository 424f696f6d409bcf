// The operator table, and look-up in it.
#include "engine/ir/operator.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/ir/error.hpp"
#include "engine/ir/meaning.hpp"
#include "engine/ir/operator_set.hpp"
#include "engine/ir/operators/table.hpp"

namespace satura {
namespace {

std::vector<Operator> assemble_table() {
  using namespace table;
  std::vector<Operator> all;
  for (const auto family : {unary_operators, arithmetic_operators, logic_operators, bit_operators, source_operators,
                            view_operators, layout_operators, joining_operators, slicing_operators, indexing_operators,
                            reduction_operators, selection_operators, fourier_operators, product_operators,
                            convolution_operators, pool_operators, effect_operators}) {
    for (Operator& op : family()) all.push_back(std::move(op));
  }
  std::ranges::sort(all, {}, &Operator::name);
  return all;
}

struct CaselessHash {
  size_t operator()(std::string_view name) const {
    size_t hash = 0;
    for (const char letter : name) hash = hash * 31 + (static_cast<unsigned char>(letter) | 0x20);
    return hash;
  }
};

struct CaselessEqual {
  bool operator()(std::string_view a, std::string_view b) const { return a == b || equal_ignoring_case(a, b); }
};

}  // namespace

std::string_view Operator::op_type() const {
  const bool qualified = name.starts_with(domain) && name.size() > domain.size() && name[domain.size()] == '.';
  const std::string_view last = name.substr(qualified ? domain.size() + 1 : 0);
  if (!is_standard(*this)) return last.substr(0, last.find(':'));  // which an overload follows
  const size_t dash = last.find_last_not_of("0123456789");
  return dash != std::string_view::npos && last[dash] == '-' ? last.substr(0, dash) : last;
}

std::span<const Operator> primitive_operators() {
  static const std::vector<Operator> all = assemble_table();
  return all;
}

std::span<const Operator> operators() {
  static const std::vector<Operator> all = standard_operator_table();
  return all;
}

const Operator* find_operator(std::string_view name) {
  static const auto index = [] {
    std::unordered_map<std::string_view, const Operator*, CaselessHash, CaselessEqual> named;
    for (const Operator& op : operators()) named.emplace(op.name, &op);
    return named;
  }();
  const auto found = index.find(name);
  return found != index.end() ? found->second : nullptr;
}

const Operator& operator_named(std::string_view name) { return OperatorSet()[name]; }

DType own_operand_type(const Operator& op, size_t index) {
  for (const auto& [place, dtype] : op.operand_types) {
    if (place == index) return dtype;
  }
  return std::ranges::count(op.shape_operands, index) > 0 ? DType::Int64 : DType::Unknown;
}

double flops(const Operator& op, const Attributes& attributes, OperandInfos operands, const Shape& result) {
  if (op.meaning != nullptr) return op.meaning->flops(attributes, operands);
  if (op.work == nullptr) return 0;
  return op.work(attributes, operands, result) * static_cast<double>(element_count(result));
}

}  // namespace satura
