// Reductions, and the normalizations that are built on them.
#include <algorithm>
#include <cmath>

#include "engine/exec/fused/math.hpp"
#include "engine/exec/plan/cost.hpp"
#include "engine/exec/plan/lowering.hpp"
#include "engine/ir/geometry.hpp"

namespace satura::exec {
namespace {

// Neighbouring axes that are reduced in one pass.
struct AxisRun {
  size_t begin;
  size_t end;
};

AxisSplit split_around(const Shape& shape, AxisRun run) {
  return {size_between(shape, 0, run.begin), size_between(shape, run.begin, run.end),
          size_between(shape, run.end, shape.size())};
}

Shape collapsed(Shape shape, AxisRun run) {
  for (size_t axis = run.begin; axis < run.end; ++axis) shape[axis] = 1;
  return shape;
}

// The passes that reduce the marked axes of `shape`, in the order that is predicted fastest. There is at least one.
std::vector<AxisRun> reduction_passes(const Shape& shape, const Shape& marks, const Machine& machine) {
  std::vector<AxisRun> runs;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (marks[axis] == 0 || shape[axis] == 1) continue;
    if (runs.empty() || size_between(shape, runs.back().end, axis) > 1) runs.push_back({axis, axis});
    runs.back().end = axis + 1;
  }
  if (runs.empty()) return {{0, 0}};
  std::pair<double, std::vector<AxisRun>> best = {HUGE_VAL, runs};
  for (int tries = 0; tries < 24; ++tries) {
    double seconds = 0;
    Shape left = shape;
    for (const AxisRun run : runs) {
      seconds += reduction_seconds(split_around(left, run), machine);
      left = collapsed(left, run);
    }
    if (seconds < best.first) best = {seconds, runs};
    if (!std::ranges::next_permutation(runs, {}, &AxisRun::begin).found) break;
  }
  return best.second;
}

// With size 1 along `axes`. The operand is read in the order in which it lies.
View reduced(PlanBuilder& builder, const View& operand, const Shape& axes, Reducer reducer, bool mean = false) {
  const Order order = order_of(operand);
  View x = transposed(operand, order);
  Shape marks(x.rank(), 0);
  for (const int64_t axis : axes) marks[axis] = 1;
  for (const AxisRun run : reduction_passes(x.shape, permuted(marks, order), builder.options().machine)) {
    const auto [outer, length, inner] = split_around(x.shape, run);
    View lines = with_shape(builder, x, {outer, length, inner});
    if (!lines.is_contiguous_along(inner > 1 ? 2 : 1)) lines = builder.in_order(lines, row_major(3));
    x = builder.allocate(DType::Float32, collapsed(x.shape, run), row_major(x.rank()), {&lines, 1});
    const View written = with_shape(builder, x, inner > 1 ? Shape{outer, inner} : Shape{1, outer});
    builder.add_head({Reduce{reducer, mean ? 1 / static_cast<float>(length) : 1}, {lines}, {written}});
    if (reducer == Reducer::SumOfSquares) reducer = Reducer::Sum;
  }
  return transposed(x, inverse(order));
}

View mapped(PlanBuilder& builder, const View& x, Term (*function)(Term)) {
  return computed(builder, x.shape, {x}, [function](Terms terms) { return function(terms[0]); });
}

View log_sum_exp(PlanBuilder& builder, const View& x, const Shape& axes) {
  const auto if_finite = [](Term value) { return value & (absolute(value) < kInfinity); };
  const View shift = mapped(builder, reduced(builder, x, axes, Reducer::Max), if_finite);
  const View powers = computed(builder, x.shape, {x, shift}, [](Terms t) { return exponential(t[0] - t[1]); });
  const View sum = reduced(builder, powers, axes, Reducer::Sum);
  return computed(builder, sum.shape, {sum, shift}, [](Terms t) { return logarithm(t[0]) + t[1]; });
}

Shape axes_from(size_t first, size_t rank) {
  const Shape all = row_major(rank);
  return {all.begin() + static_cast<int64_t>(first), all.end()};
}

// Reduces kBefore(x), then applies kAfter. An operator without axes is a global pool.
template <Reducer kReducer, bool kMean = false, Term (*kBefore)(Term) = nullptr, Term (*kAfter)(Term) = nullptr>
Views lower_reduction(PlanBuilder& builder, const Use& use) {
  View x = use.operands[0];
  if (use.has(1) && !use.value(1)) return {};
  if constexpr (kBefore != nullptr) x = mapped(builder, x, kBefore);
  x = reduced(builder, x, use.has(1) ? use.value(1).to_ints() : axes_from(2, x.rank()), kReducer, kMean);
  if constexpr (kAfter != nullptr) x = mapped(builder, x, kAfter);
  return {with_shape(builder, x, use.shape())};
}

Views lower_log_sum_exp(PlanBuilder& builder, const Use& use) {
  if (!use.value(1)) return {};
  return {with_shape(builder, log_sum_exp(builder, use.operands[0], use.value(1).to_ints()), use.shape())};
}

Views lower_position(PlanBuilder& builder, const Use& use) {
  const View& x = use.operands[0];
  const auto [outer, length, inner] = split_at(x.shape, use.axis());
  const View lines = with_shape(builder, x, {outer, length, inner});
  const View result = builder.allocate(DType::Int64, use.shape(), row_major(use.shape().size()), {&x, 1});
  const FindExtreme work{use.op.name == "ArgMax", use.attributes.integer("select_last_index") != 0};
  builder.add_step({work, {lines}, {result}});
  return {result};
}

// Along the axes that come last in `order`, which hold `columns` elements.
View normalized(PlanBuilder& builder, const View& x, const Order& order, int64_t columns, Normalize work) {
  const View rows = as_rows(builder, transposed(x, order), columns);
  View result = builder.allocate(DType::Float32, x.shape, order, {&x, 1});
  builder.add_head({work, {rows}, {with_shape(builder, transposed(result, order), rows.shape)}});
  return result;
}

template <RowFunction kFunction>
Views lower_softmax(PlanBuilder& builder, const Use& use) {
  const View& x = use.operands[0];
  Order order = order_of(x);
  const auto axis = std::ranges::find(order, use.axis());
  std::rotate(axis, axis + 1, order.end());
  return {normalized(builder, x, order, x.shape[use.axis()], {kFunction, 0})};
}

// The mean and the reciprocal of the standard deviation.
std::pair<View, View> moments(PlanBuilder& builder, const View& x, const Shape& axes, float epsilon) {
  const View mean = reduced(builder, x, axes, Reducer::Sum, true);
  const View centered = computed(builder, x.shape, {x, mean}, [](Terms t) { return t[0] - t[1]; });
  const View variance = reduced(builder, centered, axes, Reducer::SumOfSquares, true);
  return {mean,
          computed(builder, mean.shape, {variance}, [epsilon](Terms t) { return 1.0F / square_root(t[0] + epsilon); })};
}

Views lower_layer_norm(PlanBuilder& builder, const Use& use) {
  if (use.attributes.integer("stash_type") != 1 && use.results.size() > 1) return {};
  const View& x = use.operands[0];
  const float epsilon = use.attributes.real("epsilon");
  const int64_t columns = size_between(x.shape, use.axis(), x.rank());
  const View unit = normalized(builder, x, row_major(x.rank()), columns, {RowFunction::Standardize, epsilon});
  const auto formula = [](Terms t) { return t.size() == 3 ? mul_add(t[0], t[1], t[2]) : t[0] * t[1]; };
  const std::array operands = {unit, use.operands[1], use.has(2) ? use.operands[2] : View{}};
  const View y = builder.add_elementwise(DType::Float32, x.shape, std::span(operands).first(use.operands.size()),
                                         formula, use.placement);
  if (!use.wants(1) && !use.wants(2)) return {y};
  const auto [mean, factor] = moments(builder, x, axes_from(use.axis(), x.rank()), epsilon);
  return {y, mean, factor};
}

// A vector of one element a channel, ready to broadcast against the first operand.
View per_channel(const Use& use, size_t operand) {
  View view = use.operands[operand];
  while (view.rank() + 1 < use.operands[0].rank()) view = with_axis(view, 1);
  return view;
}

Views rescaled(PlanBuilder& builder, const Use& use, const View& mean, const View& factor) {
  return {computed(
      builder, use.shape(), {use.operands[0], mean, factor, per_channel(use, 2)},
      [](Terms t) { return mul_add(t[0] - t[1], t[2], t[3]); }, use.placement)};
}

Views lower_batch_norm(PlanBuilder& builder, const Use& use) {
  const auto is_float32 = [](const View& view) { return view.dtype == DType::Float32; };
  if (use.attributes.integer("training_mode") != 0 || !std::ranges::all_of(use.operands, is_float32)) return {};
  const View scale = per_channel(use, 1);
  const float epsilon = use.attributes.real("epsilon");
  const auto formula = [epsilon](Terms t) { return t[0] / square_root(t[1] + epsilon); };
  return rescaled(builder, use, per_channel(use, 3),
                  computed(builder, scale.shape, {scale, per_channel(use, 4)}, formula));
}

Views lower_instance_norm(PlanBuilder& builder, const Use& use) {
  const View& x = use.operands[0];
  const auto [mean, factor] = moments(builder, x, axes_from(2, x.rank()), use.attributes.real("epsilon"));
  const auto product = [](Terms t) { return t[0] * t[1]; };
  return rescaled(builder, use, mean, computed(builder, mean.shape, {factor, per_channel(use, 1)}, product));
}

Views lower_response_norm(PlanBuilder& builder, const Use& use) {
  const View& x = use.operands[0];
  const int64_t size = use.attributes.integer("size");
  const int64_t channels = x.shape[1];
  Shape before(x.rank(), 0);
  Shape after = before;
  before[1] = std::min((size - 1) / 2, channels - 1);
  after[1] = std::min(size / 2, channels - 1);
  const View wide = padded(builder, x, before, after, scalar_constant(builder, 0), order_of(x));
  View squares = scalar_constant(builder, 0);
  for (int64_t i = 0; i <= before[1] + after[1]; ++i) {
    squares = computed(builder, x.shape, {sliced(wide, 1, i, channels), squares},
                       [](Terms t) { return mul_add(t[0], t[0], t[1]); });
  }
  const auto formula = [&](Terms t) {
    const Term base =
        mul_add(t[0], use.attributes.real("alpha") / static_cast<float>(size), use.attributes.real("bias"));
    return t[1] / power(base, use.attributes.real("beta"));
  };
  return {computed(builder, x.shape, {squares, x}, formula, use.placement)};
}

}  // namespace

std::span<const LoweringEntry> reduction_lowerings() {
  using enum Reducer;
  static constexpr LoweringEntry kEntries[] = {
      {"ReduceSum", lower_reduction<Sum>},
      {"ReduceMean", lower_reduction<Sum, true>},
      {"ReduceSumSquare", lower_reduction<SumOfSquares>},
      {"ReduceProd", lower_reduction<Product>},
      {"ReduceMax", lower_reduction<Max>},
      {"ReduceMin", lower_reduction<Min>},
      {"ReduceL1", lower_reduction<Sum, false, absolute>},
      {"ReduceL2", lower_reduction<SumOfSquares, false, nullptr, square_root>},
      {"ReduceLogSum", lower_reduction<Sum, false, nullptr, logarithm>},
      {"ReduceLogSumExp", lower_log_sum_exp},
      {"GlobalAveragePool", lower_reduction<Sum, true>},
      {"GlobalMaxPool", lower_reduction<Max>},
      {"ArgMax", lower_position},
      {"ArgMin", lower_position},
      {"Softmax", lower_softmax<RowFunction::Softmax>},
      {"LogSoftmax", lower_softmax<RowFunction::LogSoftmax>},
      {"LayerNormalization", lower_layer_norm},
      {"BatchNormalization", lower_batch_norm},
      {"InstanceNormalization", lower_instance_norm},
      {"LRN", lower_response_norm},
  };
  return kEntries;
}

}  // namespace satura::exec
