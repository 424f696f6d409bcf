#include "engine/facts/watch.hpp"

#include <algorithm>

namespace satura {
namespace {

Watch own_watch(const Operator& op, OperandFacts operands, size_t index, DType result) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), op.name) != names.end();
  };
  if (op.family != Family::Elementwise || !is_float(operands[index]->type().dtype)) return Watch::None;
  if (is_one_of({"IsNaN", "IsInf", "Floor", "Ceil", "Round", "Mod", "Mod-28", "Equal", "BitCast"}))
    return Watch::Exactly;
  if (op.name == "Cast" && !is_float(result)) return Watch::Exactly;
  if (is_one_of({"Log", "Log1p", "Acos", "Asin", "Acosh", "Atanh", "Sqrt", "Reciprocal", "Sign", "Greater",
                 "GreaterOrEqual", "Less", "LessOrEqual"})) {
    return Watch::NearZero;
  }
  if (operands.size() != 2 || operands[1 - index] == nullptr) return Watch::None;
  constexpr float kHugeScale = 1e6;
  const Facts& other = *operands[1 - index];
  const bool steep = (op.name == "Div" && index == 1) || (op.name == "Pow" && other.range.lowest < 1) ||
                     (op.name == "Mul" && other.splat && other.range.largest() >= kHugeScale);
  return steep ? Watch::NearZero : Watch::None;
}

}  // namespace

Watch watch_on_operand(const Operator& op, OperandFacts operands, size_t index, DType result, Watch on_result) {
  if (operands[index] == nullptr || op.family == Family::Product) return Watch::None;
  return std::max(on_result, own_watch(op, operands, index, result));
}

}  // namespace satura
