// MaxPool and AveragePool.
#include "engine/ir/arithmetic.hpp"
#include "engine/ir/operators/windows.hpp"

namespace satura::table {
namespace {

template <Types kAllowed>
void infer_pool(OperandInfos operands, Resolved& use) {
  const DType dtype = common_type(operands, kAllowed);
  if (is_integer(dtype) && size_of(dtype) > 1)
    misuse("needs an operand of a float or 8-bit type, but got {}", to_string(dtype));
  normalize_flag(use, "ceil_mode");
  const Shape input = operands[0]->type.shape.value_or(unknown_dims(use.attributes.ints("kernel_shape").size() + 2));
  const Window window = window_of(use.attributes, input);
  require_within_limits(window.kernel);
  use.disputed = is_disputed(use.attributes, window, true);
  state_window(window, use.attributes);
  use.results[0].type = {dtype, with_spatial(input[0], input[1], window.output)};
  if (use.results.size() > 1) use.results[1].type = {DType::Int64, use.results[0].type.shape};
}

// Calls visit(position, offsets) for each position of the window, with its taps that lie in the input.
template <class Visit>
void for_each_window(const Window& window, Visit visit) {
  for (int64_t position = 0; position < volume(window.output); ++position) {
    std::vector<int64_t> offsets = tap_offsets(window, position, 1);
    std::erase(offsets, kInPadding);
    visit(position, offsets);
  }
}

int64_t column_major(int64_t offset, const Shape& shape) {
  int64_t result = 0;
  for (size_t axis = shape.size(); axis-- > 0; offset /= shape[axis])
    result = result * shape[axis] + offset % shape[axis];
  return result;
}

// The index is that of the first largest element, or -1 for a window that lies in the padding.
void evaluate_max_pool(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const Window window = window_of(attributes, operands[0].shape());
  const bool by_columns = attributes.integer("storage_order") != 0;
  const int64_t area = volume(window.input);
  const int64_t positions = volume(window.output);
  const std::span<double> out = results[0].mutable_values<double>();
  for_each_window(window, [&](int64_t position, const std::vector<int64_t>& offsets) {
    for (int64_t plane = 0; plane * positions < results[0].size(); ++plane) {
      const double* in = operands[0].values<double>().data() + plane * area;
      double largest = -HUGE_VAL;
      for (const int64_t offset : offsets) largest = arithmetic::maximum(largest, in[offset]);
      out[plane * positions + position] = largest;
      if (results.size() == 1) continue;
      const auto found =
          std::ranges::find_if(offsets, [&](int64_t at) { return in[at] == largest || std::isnan(in[at]); });
      results[1].mutable_values<int64_t>()[plane * positions + position] =
          found == offsets.end() ? -1 : plane * area + (by_columns ? column_major(*found, window.input) : *found);
    }
  });
}

// The taps in the input or its stated padding. Under ceil_mode a window can reach beyond both.
int64_t padded_tap_count(const Window& window, int64_t position) {
  const Shape corner = window_corner(window, position);
  int64_t count = 1;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t room = window.input[axis] + window.pads_end[axis] - corner[axis];
    count *= std::min(window.kernel[axis], (room + window.dilations[axis] - 1) / window.dilations[axis]);
  }
  return count;
}

void evaluate_average_pool(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const Window window = window_of(attributes, operands[0].shape());
  const bool counts_padding = attributes.integer("count_include_pad") != 0;
  const int64_t area = volume(window.input);
  const int64_t positions = volume(window.output);
  const std::span<const double> in = operands[0].values<double>();
  const std::span<double> out = results[0].mutable_values<double>();
  for_each_window(window, [&](int64_t position, const std::vector<int64_t>& offsets) {
    const auto count = static_cast<double>(counts_padding ? padded_tap_count(window, position) : std::ssize(offsets));
    for (int64_t plane = 0; plane * positions < results[0].size(); ++plane) {
      double total = 0;
      for (const int64_t offset : offsets) total += in[plane * area + offset];
      out[plane * positions + position] = total / count;
    }
  });
}

double pool_work(const Attributes& attributes, OperandInfos, const Shape&) {
  return static_cast<double>(volume(attributes.ints("kernel_shape")));
}

}  // namespace

std::vector<Operator> pool_operators() {
  const AttributeSpec ceil_mode = with_default("ceil_mode", 0);
  const AttributeSpec pool_shape = required("kernel_shape", AttributeKind::Ints);
  return {
      {.name = "MaxPool",
       .max_results = 2,
       .attributes = window_attributes({pool_shape, ceil_mode, with_default("storage_order", 0)}),
       .infer = infer_pool<Types::Number>,
       .evaluate = in_float64<evaluate_max_pool>,
       .work = pool_work,
       .accepts = any_stored_type},
      {.name = "AveragePool",
       .attributes = window_attributes({pool_shape, ceil_mode, with_default("count_include_pad", 0)}),
       .infer = infer_pool<Types::Float>,
       .evaluate = in_float64<evaluate_average_pool>,
       .work = pool_work},
  };
}

}  // namespace satura::table
