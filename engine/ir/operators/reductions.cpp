// Operators that combine the elements along some axes.
#include <numeric>

#include "engine/ir/arithmetic.hpp"
#include "engine/ir/dims.hpp"
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/support.hpp"
#include "engine/ir/symbolic.hpp"

namespace satura::table {
namespace {

using arithmetic::Wide;

Shape reduced_shape(const Shape& from, const Shape& axes, bool keep_dims) {
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(from); ++axis) {
    if (!contains(axes, axis)) {
      shape.push_back(from[axis]);
    } else if (keep_dims) {
      shape.push_back(1);
    }
  }
  return shape;
}

std::optional<Shape> shape_under_unknown_axes(const Shape& from, const Info& axes, bool keep_dims) {
  if (keep_dims) {
    Shape shape = from;
    std::ranges::replace_if(
        shape, [](Dim dim) { return dim != 1; }, kUnknownDim);
    return shape;
  }
  const std::optional<Shape> listed = symbolic_ints(axes);
  if (!listed || listed->size() > from.size()) return std::nullopt;
  return unknown_dims(from.size() - listed->size());
}

// Runtimes reduce an axis once, however often it is listed.
Shape distinct_axes(const Shape& listed, size_t rank) {
  Shape axes;
  for (const int64_t axis : listed) axes.push_back(static_cast<int64_t>(normal_axis(axis, rank)));
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

template <Types kAllowed>
void infer_reduce(OperandInfos operands, Resolved& use) {
  const Info* given = operand_at(operands, 1);
  require_int_list(given, "axes");
  const bool keep_dims = normalize_flag(use, "keepdims");
  const bool empty_means_none = normalize_flag(use, "noop_with_empty_axes");
  Type& type = use.results[0].type = {common_type(operands.first(1), kAllowed)};
  const Shape* from = shape_of(operands[0]);
  const std::optional<Shape> stated = given != nullptr ? known_ints(given) : Shape();
  const bool all = stated && stated->empty() && !empty_means_none;
  if (from == nullptr) {
    if (all && !keep_dims) type.shape.emplace();
  } else if (!stated) {
    type.shape = shape_under_unknown_axes(*from, *given, keep_dims);
  } else {
    const Shape axes = all ? all_axes(from->size()) : distinct_axes(*stated, from->size());
    set_operand(operands, use, 1, Tensor::ints(axes));
    use.attributes.set("noop_with_empty_axes", int64_t{axes.empty()});
    type.shape = reduced_shape(*from, axes, keep_dims);
  }
}

// The product of a list of sizes is one too.
void infer_product(OperandInfos operands, Resolved& use) {
  infer_reduce<Types::Number>(operands, use);
  Info& result = use.results[0];
  if (operands[0]->dims && result.type.is_static() && element_count(*result.type.shape) == 1) {
    set_elements(result, {dims::product(*operands[0]->dims)});
  }
}

// The elements with the sorted `axes` moved last, so that those of each result lie together.
Tensor gathered_in_rows(const Tensor& operand, const Shape& axes) {
  Shape order = reduced_shape(all_axes(operand.rank()), axes, false);
  order.insert(order.end(), axes.begin(), axes.end());
  if (std::is_sorted(order.begin(), order.end())) return operand;
  Tensor rows(operand.dtype(), permuted(operand.shape(), order));
  copy_block(rows.shape(), operand, {permuted(strides_of(operand.shape()), order)}, rows);
  return rows;
}

// `function` turns a span of numbers into one result.
template <class Function>
void reduce_rows(const Tensor& operand, const Shape& axes, Tensor& result, Function function) {
  if (result.size() == 0) return;
  const Tensor rows = gathered_in_rows(operand, axes);
  const int64_t length = rows.size() / result.size();
  visit_number(rows.dtype(), [&]<class T>(T) {
    const std::span<const T> elements = rows.values<T>();
    const auto out = result.mutable_values<decltype(function(elements))>();
    for (int64_t row = 0; row < result.size(); ++row) out[row] = function(elements.subspan(row * length, length));
  });
}

// Starting from -0 leaves a single term as it is.
template <class T>
Wide<T> sum_of(std::span<const T> row) {
  Wide<T> sum = row.empty() ? Wide<T>{0} : -Wide<T>{0};
  for (const T term : row) sum += static_cast<Wide<T>>(term);
  return sum;
}

constexpr auto kSum = []<class T>(std::span<const T> row) { return static_cast<T>(sum_of(row)); };

constexpr auto kMean = []<class T>(std::span<const T> row) {
  const auto total = sum_of(row);
  if constexpr (std::is_integral_v<T>) {
    if (row.empty()) misuse("divides an integer by zero, since it has no elements to average");
    using Total = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    return static_cast<T>(static_cast<Total>(total) / static_cast<Total>(row.size()));
  } else {
    return static_cast<T>(total / static_cast<double>(row.size()));
  }
};

constexpr auto kProduct = []<class T>(std::span<const T> row) {
  return static_cast<T>(std::accumulate(row.begin(), row.end(), Wide<T>{1}, std::multiplies<Wide<T>>()));
};

constexpr auto kLargest = []<class T>(std::span<const T> row) {
  return std::accumulate(row.begin(), row.end(), arithmetic::convert<T>(-HUGE_VAL), arithmetic::maximum<T>);
};

constexpr auto kSmallest = []<class T>(std::span<const T> row) {
  return std::accumulate(row.begin(), row.end(), arithmetic::convert<T>(HUGE_VAL), arithmetic::minimum<T>);
};

template <class Function>
void evaluate_reduce(const Attributes&, Operands operands, Results results) {
  reduce_rows(operands[0], operands[1].to_ints(), results[0], Function{});
}

// The extreme of no elements is a limit of the operand's own type, and not of its working type.
template <bool kIsLargest>
void evaluate_reduce_extreme(const Attributes& attributes, Operands operands, Results results) {
  const DType dtype = operands[0].dtype();
  if (operands[0].size() == 0) {
    const double lowest = dtype == DType::Bool ? 0 : -HUGE_VAL;
    return broadcast_into(Tensor::filled(dtype, {}, kIsLargest ? lowest : HUGE_VAL), results[0]);
  }
  const auto widened = [](DType own) { return own == DType::Bool ? DType::Int32 : working_type(own); };
  evaluate_widened(kIsLargest ? evaluate_reduce<decltype(kLargest)> : evaluate_reduce<decltype(kSmallest)>, widened,
                   attributes, operands, results);
}

template <Types kAllowed = Types::Number, class Function>
Operator reduction(std::string_view name, Function) {
  return {.name = name,
          .family = Family::Reduction,
          .max_operands = 2,
          .attributes = {with_default("keepdims", 1), with_default("noop_with_empty_axes", 0)},
          .shape_operands = {1},
          .infer = infer_reduce<kAllowed>,
          .evaluate = evaluate_reduce<Function>,
          .work = work_per_input<1>};
}

template <bool kIsLargest>
Operator extreme_reduction(std::string_view name) {
  Operator op = reduction<Types::NumberOrBool>(name, kLargest);
  op.evaluate = evaluate_reduce_extreme<kIsLargest>;
  op.accepts = any_stored_type;
  return op;
}

void infer_position(OperandInfos operands, Resolved& use) {
  require_type(operands[0]->type.dtype, Types::Number, "an operand");
  const bool keep_dims = normalize_flag(use, "keepdims");
  normalize_flag(use, "select_last_index");
  use.results[0].type.dtype = DType::Int64;
  if (const Shape* from = shape_of(operands[0])) {
    use.results[0].type.shape =
        reduced_shape(*from, {static_cast<int64_t>(normalize_axis(use, from->size()))}, keep_dims);
  }
}

// A NaN beats every number, as in NumPy.
template <class Beats>
void evaluate_position(const Attributes& attributes, Operands operands, Results results) {
  const bool last = attributes.integer("select_last_index") != 0;
  reduce_rows(operands[0], {attributes.integer("axis")}, results[0], [&]<class T>(std::span<const T> row) {
    if (row.empty()) misuse("needs an element along its axis, but the shape is {}", to_string(operands[0].shape()));
    const auto beats = [](T a, T b) { return Beats{}(a, b) || (std::isnan(a) && !std::isnan(b)); };
    int64_t best = 0;
    for (int64_t i = 1; i < std::ssize(row); ++i) {
      if (last ? !beats(row[best], row[i]) : beats(row[i], row[best])) best = i;
    }
    return best;
  });
}

template <class Beats>
Operator position_of_extreme(std::string_view name) {
  return {.name = name,
          .family = Family::Reduction,
          .attributes = {with_default("axis", 0), with_default("keepdims", 1), with_default("select_last_index", 0)},
          .infer = infer_position,
          .evaluate = evaluate_position<Beats>,
          .work = work_per_input<1>};
}

void infer_cumulative(OperandInfos operands, Resolved& use) {
  infer_like_first<Types::Number>(operands.first(1), use);
  normalize_flag(use, "exclusive");
  normalize_flag(use, "reverse");
  require_int_list(operands[1], "an axis");
  require_single(operands[1], "its axis");
  const Shape* shape = shape_of(operands[0]);
  const std::optional<Shape> axis = known_ints(operands[1]);
  if (shape != nullptr && axis) set_operand(operands, use, 1, Tensor::scalar(normal_axes(*axis, shape->size())[0]));
}

template <bool kMultiplies>
void evaluate_cumulative(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const bool exclusive = attributes.integer("exclusive") != 0;
  const bool reverse = attributes.integer("reverse") != 0;
  const AxisSplit split = split_at(operands[0].shape(), normal_axis(operands[1].to_ints()[0], operands[0].rank()));
  visit_number(results[0].dtype(), [&]<class T>(T) {
    const std::span<const T> in = operands[0].values<T>();
    const std::span<T> out = results[0].mutable_values<T>();
    for (int64_t line = 0; line < split.outer * split.inner; ++line) {
      Wide<T> total = kMultiplies ? Wide<T>{1} : exclusive ? Wide<T>{0} : -Wide<T>{0};
      for (int64_t i = 0; i < split.length; ++i) {
        const int64_t at = split.offset(line) + (reverse ? split.length - 1 - i : i) * split.inner;
        const Wide<T> before = std::exchange(total, kMultiplies ? total * in[at] : total + in[at]);
        out[at] = static_cast<T>(exclusive ? before : total);
      }
    }
  });
}

template <bool kMultiplies>
Operator cumulative(std::string_view name) {
  return {.name = name,
          .min_operands = 2,
          .max_operands = 2,
          .attributes = {with_default("exclusive", 0), with_default("reverse", 0)},
          .operand_types = {{1, DType::Int64}},
          .infer = infer_cumulative,
          .evaluate = evaluate_cumulative<kMultiplies>,
          .work = fixed_work<1>};
}

}  // namespace

std::vector<Operator> reduction_operators() {
  Operator product = reduction("ReduceProd", kProduct);
  product.infer = infer_product;
  return {
      reduction("ReduceSum", kSum),
      reduction("ReduceMean", kMean),
      product,
      extreme_reduction<true>("ReduceMax"),
      extreme_reduction<false>("ReduceMin"),
      position_of_extreme<std::greater<>>("ArgMax"),
      position_of_extreme<std::less<>>("ArgMin"),
      since(11, cumulative<false>("CumSum")),
      since(26, cumulative<true>("CumProd")),
  };
}

}  // namespace satura::table
