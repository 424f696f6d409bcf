// Elementwise operators on integers, which a fused loop has no lanes for.
#include <unordered_map>

#include "engine/exec/plan/lowering.hpp"
#include "engine/ir/arithmetic.hpp"

namespace satura::exec {
namespace {

template <auto kFunction, class... Operands, size_t... kIndex>
constexpr IntegerMap::Function indexed_map(std::index_sequence<kIndex...>) {
  return [](Runs runs, const std::array<const std::byte*, 3>& operands, std::byte* result) {
    auto* to = reinterpret_cast<decltype(kFunction(Operands{}...))*>(result);
    for (; runs; ++runs) {
      const std::tuple from{reinterpret_cast<const Operands*>(operands[kIndex]) + runs.at(kIndex)...};
      const std::array steps{runs.step(kIndex)...};
      for (int64_t i = 0, length = runs.length(); i < length; ++i) {
        *to++ = kFunction(std::get<kIndex>(from)[i * steps[kIndex]]...);
      }
    }
  };
}

template <auto kFunction, class... Operands>
constexpr IntegerMap::Function kMap = indexed_map<kFunction, Operands...>(std::index_sequence_for<Operands...>());

template <class T>
T clipped(T x, T low, T high) {
  return std::min(std::max(x, low), high);
}

template <class T>
T chosen(uint8_t condition, T yes, T no) {
  return condition != 0 ? yes : no;
}

template <class T>
IntegerMap::Function find_map(std::string_view op) {
  static const std::unordered_map<std::string_view, IntegerMap::Function> kMaps = {
      {"Add", kMap<arithmetic::add<T>, T, T>},      {"Sub", kMap<arithmetic::subtract<T>, T, T>},
      {"Mul", kMap<arithmetic::multiply<T>, T, T>}, {"Neg", kMap<arithmetic::negate<T>, T>},
      {"Max", kMap<arithmetic::maximum<T>, T, T>},  {"Min", kMap<arithmetic::minimum<T>, T, T>},
      {"Clip", kMap<clipped<T>, T, T, T>},          {"Equal", kMap<std::equal_to<T>{}, T, T>},
      {"Less", kMap<std::less<T>{}, T, T>},         {"LessOrEqual", kMap<std::less_equal<T>{}, T, T>},
      {"Greater", kMap<std::greater<T>{}, T, T>},   {"GreaterOrEqual", kMap<std::greater_equal<T>{}, T, T>},
      {"Where", kMap<chosen<T>, uint8_t, T, T>},
  };
  const auto found = kMaps.find(op);
  return found != kMaps.end() ? found->second : nullptr;
}

View mapped(PlanBuilder& builder, const Use& use, IntegerMap::Function function, std::span<const View> operands) {
  View result = builder.allocate(use.dtype(), use.shape(), row_major(use.shape().size()), operands);
  Step step{IntegerMap{function}, {}, {result}};
  for (const View& operand : operands) {
    // A bound of Clip is one element, of any rank.
    step.reads.push_back(broadcast_to(operand.size() == 1 ? with_shape(builder, operand, {}) : operand, use.shape()));
  }
  builder.add_step(std::move(step));
  return result;
}

}  // namespace

Views lower_integers(PlanBuilder& builder, const Use& use) {
  const DType dtype = use.operands.empty() ? DType::Unknown : use.operands.back().dtype;
  const IntegerMap::Function function = dtype == DType::Int64   ? find_map<int64_t>(use.op.name)
                                        : dtype == DType::Int32 ? find_map<int32_t>(use.op.name)
                                                                : nullptr;
  if (function == nullptr) return {};
  if (use.op.max_operands != Operator::kAny) return {mapped(builder, use, function, use.operands)};
  View result = use.operands[0];
  for (const View& operand : use.operands.subspan(1)) {
    result = mapped(builder, use, function, std::array{result, operand});
  }
  return {result};
}

}  // namespace satura::exec
