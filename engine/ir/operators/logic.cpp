// Comparisons, logic and selection.
#include <functional>

#include "engine/ir/dims.hpp"
#include "engine/ir/operators/elementwise.hpp"

namespace satura::table {
namespace {

template <Types kAllowed>
void infer_comparison(OperandInfos operands, Resolved& use) {
  infer_broadcast<kAllowed>(operands, use);
  use.results[0].type.dtype = DType::Bool;
}

template <class Function>
Operator ordering(std::string_view name, decltype(Operator::on_symbols) on_symbols) {
  return binary({.name = name,
                 .infer = infer_comparison<Types::Number>,
                 .evaluate = evaluate_pairs<Function>,
                 .work = fixed_work<1>,
                 .on_symbols = on_symbols});
}

template <class Function>
void evaluate_connective(const Attributes&, Operands operands, Results results) {
  map_pairs<bool, bool>(operands[0], operands[1], results[0], Function{});
}

template <class Function>
Operator connective(std::string_view name) {
  return binary({.name = name,
                 .commutative = true,
                 .infer = infer_broadcast<Types::Bool>,
                 .evaluate = evaluate_connective<Function>,
                 .work = fixed_work<1>});
}

void evaluate_equal(const Attributes& attributes, Operands operands, Results results) {
  const auto compare =
      operands[0].dtype() == DType::Bool ? evaluate_connective<std::equal_to<>> : evaluate_pairs<std::equal_to<>>;
  compare(attributes, operands, results);
}

template <std::optional<bool> (*kHolds)(Dim, Dim), bool kSwapped = false>
Dim compared_symbols(std::span<const Dim> x) {
  const std::optional<bool> truth = kHolds(x[kSwapped ? 1 : 0], x[kSwapped ? 0 : 1]);
  return truth ? Dim{*truth} : kUnknownDim;
}

void evaluate_not(const Attributes&, Operands operands, Results results) {
  std::ranges::transform(operands[0].values<bool>(), results[0].mutable_values<bool>().begin(), std::logical_not<>());
}

void infer_where(OperandInfos operands, Resolved& use) {
  require_type(operands[0]->type.dtype, Types::Bool, "a condition");
  use.results[0].type = {common_type(operands.subspan(1), Types::Any), broadcast_all(operands)};
}

void evaluate_where(const Attributes&, Operands operands, Results results) {
  const Shape& shape = results[0].shape();
  const std::span<const bool> condition = operands[0].values<bool>();
  broadcast_into(operands[2], results[0]);
  for (Runs run(shape, {broadcast_strides(operands[0].shape(), shape), broadcast_strides(operands[1].shape(), shape)});
       run; ++run) {
    for (int64_t i = 0; i < run.length(); ++i) {
      if (condition[run.at(0, i)]) copy_elements(operands[1], run.at(1, i), results[0], run.position() + i, 1);
    }
  }
}

Dim where_symbols(std::span<const Dim> x) {
  if (!is_symbol(x[0])) return x[0] != 0 ? x[1] : x[2];
  return x[1] == x[2] ? x[1] : kUnknownDim;
}

}  // namespace

std::vector<Operator> logic_operators() {
  return {
      steep(ordering<std::less<>>("Less", compared_symbols<dims::less>)),
      steep(since(12, ordering<std::less_equal<>>("LessOrEqual", compared_symbols<dims::less_equal>))),
      steep(ordering<std::greater<>>("Greater", compared_symbols<dims::less, true>)),
      steep(since(12, ordering<std::greater_equal<>>("GreaterOrEqual", compared_symbols<dims::less_equal, true>))),
      connective<std::logical_and<>>("And"),
      connective<std::logical_or<>>("Or"),
      connective<std::not_equal_to<>>("Xor"),
      discontinuous(binary({.name = "Equal",
                            .commutative = true,
                            .infer = infer_comparison<Types::Any>,
                            .evaluate = evaluate_equal,
                            .work = fixed_work<1>,
                            .on_symbols = compared_symbols<dims::equal>})),
      {.name = "Not",
       .family = Family::Elementwise,
       .infer = infer_like_first<Types::Bool>,
       .evaluate = evaluate_not,
       .work = fixed_work<1>},
      {.name = "Where",
       .family = Family::Elementwise,
       .min_operands = 3,
       .max_operands = 3,
       .operand_types = {{0, DType::Bool}},
       .infer = infer_where,
       .evaluate = evaluate_where,
       .work = fixed_work<1>,
       .accepts = any_stored_type,
       .on_symbols = where_symbols,
       .since = 9},
  };
}

}  // namespace satura::table
