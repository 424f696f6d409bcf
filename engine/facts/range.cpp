#include "engine/facts/range.hpp"

#include <bit>
#include <cmath>
#include <unordered_map>

namespace satura {
namespace {

constexpr float kInfinity = Range::kInfinity;
constexpr Range kNoElements{kInfinity, -kInfinity, kInfinity, false};
// What cancels in a sum leaves at least this share of its smallest term, or nothing.
constexpr float kLastPlace = 0x1p-24F;

struct RangeQuery {
  const Attributes& attributes;
  OperandInfos operands;
  std::span<const Range* const> ranges;

  const Range& operator[](size_t index) const { return *ranges[index]; }
};

bool is_bounded(const Range& range) { return range.largest() < kInfinity; }

Range between(float lowest, float highest, bool nan) { return {lowest, highest, 0, nan}; }

Range either(const Range& a, const Range& b) {
  return {std::min(a.lowest, b.lowest), std::max(a.highest, b.highest), std::min(a.smallest, b.smallest),
          a.nan || b.nan};
}

Range any_from(const RangeQuery& query, size_t first) {
  Range range = kNoElements;
  for (const Range* operand : query.ranges.subspan(first)) range = either(range, *operand);
  return range;
}

Range negated(const Range& a) { return {-a.highest, -a.lowest, a.smallest, a.nan}; }

Range sum_of(const Range& a, const Range& b) {
  if (!is_bounded(a) || !is_bounded(b)) return {};
  const bool cancels = (a.lowest < 0 && b.highest > 0) || (a.highest > 0 && b.lowest < 0);
  return {a.lowest + b.lowest, a.highest + b.highest, std::min(a.smallest, b.smallest) * (cancels ? kLastPlace : 1),
          false};
}

Range product_of(const Range& a, const Range& b) {
  if (!is_bounded(a) || !is_bounded(b)) return {};
  const auto [lowest, highest] =
      std::minmax({a.lowest * b.lowest, a.lowest * b.highest, a.highest * b.lowest, a.highest * b.highest});
  const bool zeros = a.smallest == kInfinity || b.smallest == kInfinity;
  return {lowest, highest, zeros ? kInfinity : a.smallest * b.smallest, false};
}

Range reciprocal_of(const Range& a) {
  if (!is_bounded(a) || (a.lowest <= 0 && a.highest >= 0)) return {};
  return {1 / a.highest, 1 / a.lowest, 1 / a.largest(), false};
}

// A sum of at most as many terms as `counted` has elements.
Range total_of(const Range& term, const Info& counted, size_t skipped_axes = 0) {
  if (!is_bounded(term) || !counted.type.is_static()) return {};
  const Shape& shape = *counted.type.shape;
  float count = 1;
  for (size_t axis = skipped_axes; axis < shape.size(); ++axis) count *= static_cast<float>(shape[axis]);
  return {std::min(term.lowest, 0.0F) * count, std::max(term.highest, 0.0F) * count, term.smallest * kLastPlace, false};
}

Range matrix_product_of(const RangeQuery& query) {
  const auto& shape = query.operands[0]->type.shape;
  return shape ? total_of(product_of(query[0], query[1]), *query.operands[0], shape->size() - 1) : Range{};
}

Range greater_of(const Range& a, const Range& b) {
  return {std::max(a.lowest, b.lowest), std::max(a.highest, b.highest), std::min(a.smallest, b.smallest),
          a.nan || b.nan};
}

Range lesser_of(const Range& a, const Range& b) { return negated(greater_of(negated(a), negated(b))); }

template <Range (*combine)(const Range&, const Range&)>
Range combined(const RangeQuery& query) {
  Range range = query[0];
  for (const Range* operand : query.ranges.subspan(1)) range = combine(range, *operand);
  return range;
}

Range clipped(const RangeQuery& query) {
  if (query.ranges.size() < 3 || query.ranges[1] == nullptr) return {};
  return lesser_of(greater_of(query[0], query[1]), query[2]);
}

Range root_of(const RangeQuery& query) {
  const Range& a = query[0];
  return {std::sqrt(std::max(a.lowest, 0.0F)), std::sqrt(std::max(a.highest, 0.0F)), std::sqrt(a.smallest),
          a.nan || a.lowest < 0};
}

Range padded(const RangeQuery& query) {
  return either(query[0], query.ranges.size() > 2 && query.ranges[2] != nullptr ? query[2] : Range{0, 0, kInfinity});
}

Range assumed(const RangeQuery& query) {
  return query.attributes.text("domain") == "positive" ? between(0, kInfinity, true) : query[0];
}

Range first_operand(const RangeQuery& query) { return query[0]; }
Range unit_interval(const RangeQuery& query) { return between(0, 1, !is_bounded(query[0])); }
Range signed_unit_interval(const RangeQuery& query) { return between(-1, 1, !is_bounded(query[0])); }
Range not_negative(const RangeQuery& query) { return between(0, kInfinity, query[0].nan); }

struct RangeRule {
  Range (*bound)(const RangeQuery&);
  bool arithmetic = false;  // it rounds
};

const std::unordered_map<std::string_view, RangeRule>& range_rules() {
  static const std::unordered_map<std::string_view, RangeRule> rules = {
      {"Add", {combined<sum_of>, true}},
      {"Sum", {combined<sum_of>, true}},
      {"Sub", {[](const RangeQuery& q) { return sum_of(q[0], negated(q[1])); }, true}},
      {"Mul", {combined<product_of>, true}},
      {"Div", {[](const RangeQuery& q) { return product_of(q[0], reciprocal_of(q[1])); }, true}},
      {"Reciprocal", {[](const RangeQuery& q) { return reciprocal_of(q[0]); }, true}},
      {"MatMul", {matrix_product_of, true}},
      {"Dot", {matrix_product_of, true}},
      {"ReduceSum", {[](const RangeQuery& q) { return total_of(q[0], *q.operands[0]); }, true}},
      {"Sqrt", {root_of}},
      {"Neg", {[](const RangeQuery& q) { return negated(q[0]); }}},
      {"Abs", {[](const RangeQuery& q) {
         return Range{0, std::max(-q[0].lowest, q[0].highest), 0, q[0].nan};
       }}},
      {"Relu", {[](const RangeQuery& q) {
         return greater_of(q[0], {0, 0, kInfinity, false});
       }}},
      {"Max", {combined<greater_of>}},
      {"Min", {combined<lesser_of>}},
      {"Clip", {clipped}},
      {"Exp", {not_negative}},
      {"Softplus", {not_negative}},
      {"Sigmoid", {unit_interval}},
      {"HardSigmoid", {unit_interval}},
      {"Softmax", {unit_interval}},
      {"Tanh", {signed_unit_interval}},
      {"Where", {[](const RangeQuery& q) { return any_from(q, 1); }}},
      {"Array", {[](const RangeQuery& q) { return any_from(q, 0); }}},
      {"Concat", {[](const RangeQuery& q) { return any_from(q, 0); }}},
      {"Pad", {padded}},
      {"Assume", {assumed}},
      {"Transpose", {first_operand}},
      {"Expand", {first_operand}},
      {"Slice", {first_operand}},
      {"Gather", {first_operand}},
      {"Index", {first_operand}},
      {"Tile", {first_operand}},
  };
  return rules;
}

// By bits, in which the magnitudes are ordered as integers; this runs over all of a model's weights.
#if defined(__x86_64__) && !defined(__clang__)
[[gnu::target_clones("avx2", "default")]]
#endif
Range range_of_floats(std::span<const float> values) {
  constexpr uint32_t kSign = 0x80000000;
  uint32_t most_negative = 0;
  int32_t most_positive = 0;
  uint32_t least_nonzero = UINT32_MAX;  // less one, so that a zero wraps around to the top
  uint32_t least = UINT32_MAX;
  uint32_t signs = 0;
  uint32_t common_signs = kSign;
  for (const float value : values) {
    const auto bits = std::bit_cast<uint32_t>(value);
    most_negative = std::max(most_negative, bits);
    most_positive = std::max(most_positive, static_cast<int32_t>(bits));
    least = std::min(least, bits & ~kSign);
    least_nonzero = std::min(least_nonzero, (bits & ~kSign) - 1);
    signs |= bits;
    common_signs &= bits;
  }
  const auto nearest = std::bit_cast<float>(least);
  const float lowest = (signs & kSign) != 0 ? std::bit_cast<float>(most_negative) : nearest;
  const float highest = common_signs != 0 ? -nearest : std::bit_cast<float>(most_positive);
  if (std::isnan(lowest) || std::isnan(highest)) return {};
  return {lowest, highest, least_nonzero == UINT32_MAX ? kInfinity : std::bit_cast<float>(least_nonzero + 1), false};
}

}  // namespace

Range range_of(const Tensor& tensor) {
  if (tensor.size() == 0 || !is_computable(tensor.dtype())) return {};
  return range_of_floats(tensor.cast(DType::Float32).values<float>());
}

Range range_of(const Operator& op, const Attributes& attributes, OperandInfos operands,
               std::span<const Range* const> ranges, bool constant) {
  const auto found = range_rules().find(op.name);
  if (found == range_rules().end()) return op.family == Family::View ? *ranges[0] : Range{};
  if (found->second.arithmetic && !constant) {
    const bool keeps_sign = op.name == "Add" || op.name == "Mul";
    return keeps_sign && ranges[0]->lowest >= 0 && ranges[1]->lowest >= 0 ? between(0, kInfinity, true) : Range{};
  }
  return found->second.bound({attributes, operands, ranges});
}

}  // namespace satura
