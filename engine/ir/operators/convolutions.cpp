// Conv and ConvTranspose, as matrix products over the taps of their windows.
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/matrix.hpp"
#include "engine/ir/operators/windows.hpp"

namespace satura::table {
namespace {

// A convolution takes this many positions of the window at a time, as one matrix product.
constexpr int64_t kWindowsAtOnce = 64;

// Padding that is stated stays; the rest of a negative end becomes output_padding.
void state_transposed_window(Window window, Attributes& attributes) {
  if (attributes.find("output_padding") == nullptr) attributes.set("output_padding", Shape(window.rank(), 0));
  if (is_static(window.pads_end)) {
    Shape extra = attributes.ints("output_padding");
    for (size_t axis = 0; axis < window.rank(); ++axis) {
      extra[axis] = std::max(extra[axis], -window.pads_end[axis]);
      window.pads_end[axis] += extra[axis];
    }
    attributes.set("output_padding", extra);
  }
  state_window(window, attributes);
}

// Sets kernel_shape from the weights. False if neither says what it is.
bool settle_kernel(const Shape& weights, Attributes& attributes) {
  const Shape kernel(weights.begin() + 2, weights.end());
  if (attributes.find("kernel_shape") == nullptr) {
    if (is_static(kernel)) attributes.set("kernel_shape", kernel);
    return is_static(kernel);
  }
  if (!compatible_shape(attributes.ints("kernel_shape"), kernel)) {
    misuse("has kernel_shape {}, but weights of shape {}", to_string(attributes.ints("kernel_shape")),
           to_string(weights));
  }
  return true;
}

Dim convolved_channels(const Shape& input, const Shape& weights, int64_t groups, bool transposed) {
  if (groups < 1) misuse("needs a group of 1 or more, but it is {}", groups);
  const Dim across_groups = dim_product(weights[1], groups);
  if (!compatible_dim(input[1], transposed ? weights[0] : across_groups) ||
      (!is_symbol(weights[0]) && weights[0] % groups != 0)) {
    misuse("needs channels that agree, but the input's shape is {}, the weights' is {} and group is {}",
           to_string(input), to_string(weights), groups);
  }
  return transposed ? across_groups : weights[0];
}

template <bool kTransposed>
void infer_convolution(OperandInfos operands, Resolved& use) {
  use.results[0].type.dtype = common_type(operands, Types::Float);
  const Shape* ranked = shape_of(operands[0]) != nullptr ? shape_of(operands[0]) : shape_of(operands[1]);
  if (ranked == nullptr) return;
  const Shape input = operands[0]->type.shape.value_or(unknown_dims(ranked->size()));
  const Shape weights = operands[1]->type.shape.value_or(unknown_dims(ranked->size()));
  require_rank(*ranked, 3, limits::kRank, "an input and weights");
  require_rank(weights, input.size(), input.size(), "weights");
  const Dim channels = convolved_channels(input, weights, use.attributes.integer("group"), kTransposed);
  require_per_channel(operand_at(operands, 2), channels, "a bias");
  Shape spatial = unknown_dims(input.size() - 2);
  if (settle_kernel(weights, use.attributes)) {
    const Window window = kTransposed ? transposed_window_of(use.attributes, input) : window_of(use.attributes, input);
    use.disputed = !kTransposed && is_disputed(use.attributes, window, false);
    kTransposed ? state_transposed_window(window, use.attributes) : state_window(window, use.attributes);
    spatial = window.output;
  }
  use.results[0].type.shape = with_spatial(input[0], channels, spatial);
}

// The sizes of one group of one image. The window slides over the "slid" tensor, which Conv reads and ConvTranspose
// writes; the "plain" one has an element for each of its positions.
struct GroupSizes {
  int64_t count;  // of groups in all images
  int64_t taps;
  int64_t slid_channels;
  int64_t slid_area;
  int64_t plain_channels;
  int64_t positions;

  GroupSizes(const Window& window, const Tensor& weights, int64_t images, int64_t groups)
      : count(images * groups),
        taps(volume(window.kernel)),
        slid_channels(weights.shape()[1]),
        slid_area(volume(window.input)),
        plain_channels(weights.shape()[0] / groups),
        positions(volume(window.output)) {}

  MatrixView<double> filters(const Tensor& weights, int64_t group) const {
    const int64_t first = group * plain_channels % std::max<int64_t>(weights.shape()[0], 1);
    return {weights.values<double>().data() + first * slid_channels * taps, plain_channels, slid_channels * taps};
  }
};

// Fills a tensor [N, C, ...] with the bias of each channel.
void fill_with_bias(Operands operands, Tensor& tensor) {
  if (operands.size() < 3) return;
  Shape per_channel(tensor.rank() - 1, 1);
  per_channel[0] = operands[2].size();
  broadcast_into(operands[2].reshaped(per_channel), tensor);
}

void evaluate_conv(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const Window window = window_of(attributes, operands[0].shape());
  const GroupSizes sizes(window, operands[1], operands[0].shape()[0], attributes.integer("group"));
  fill_with_bias(operands, results[0]);
  std::vector<double> patches;
  for (int64_t first = 0; first < sizes.positions; first += kWindowsAtOnce) {
    const int64_t count = std::min(kWindowsAtOnce, sizes.positions - first);
    const std::vector<int64_t> offsets = tap_offsets(window, first, count);
    patches.resize(sizes.slid_channels * sizes.taps * count);
    for (int64_t group = 0; group < sizes.count; ++group) {
      for (int64_t row = 0; row < sizes.slid_channels * sizes.taps; ++row) {
        const double* plane =
            operands[0].values<double>().data() + (group * sizes.slid_channels + row / sizes.taps) * sizes.slid_area;
        const int64_t* offset = offsets.data() + row % sizes.taps;
        for (int64_t i = 0; i < count; ++i)
          patches[row * count + i] = offset[i * sizes.taps] == kInPadding ? 0 : plane[offset[i * sizes.taps]];
      }
      double* out = results[0].mutable_values<double>().data() + group * sizes.plain_channels * sizes.positions + first;
      multiply_matrices(sizes.filters(operands[1], group), {patches.data(), sizes.slid_channels * sizes.taps, count},
                        [&](int64_t channel, int64_t i, double sum) { out[channel * sizes.positions + i] += sum; });
    }
  }
}

void evaluate_conv_transpose(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  Window window = transposed_window_of(attributes, operands[0].shape());
  std::swap(window.input, window.output);
  const GroupSizes sizes(window, operands[1], operands[0].shape()[0], attributes.integer("group"));
  fill_with_bias(operands, results[0]);
  for (int64_t first = 0; first < sizes.positions && sizes.plain_channels > 0; first += kWindowsAtOnce) {
    const int64_t count = std::min(kWindowsAtOnce, sizes.positions - first);
    const std::vector<int64_t> offsets = tap_offsets(window, first, count);
    for (int64_t group = 0; group < sizes.count; ++group) {
      const double* in = operands[0].values<double>().data() + group * sizes.plain_channels * sizes.positions + first;
      double* out = results[0].mutable_values<double>().data() + group * sizes.slid_channels * sizes.slid_area;
      multiply_matrices(sizes.filters(operands[1], group).transposed(),
                        {in, sizes.plain_channels, count, sizes.positions}, [&](int64_t row, int64_t i, double sum) {
                          const int64_t offset = offsets[i * sizes.taps + row % sizes.taps];
                          if (offset != kInPadding) out[row / sizes.taps * sizes.slid_area + offset] += sum;
                        });
    }
  }
}

template <bool kTransposed>
double convolution_work(const Attributes& attributes, OperandInfos operands, const Shape& result) {
  const Shape& weights = *shape_of(operands[1]);
  const double uses = kTransposed ? work_per_input<1>(attributes, operands, result) : 1;
  return 2 * uses * static_cast<double>(size_between(weights, 1, weights.size())) +
         (operand_at(operands, 2) != nullptr ? 1 : 0);
}

}  // namespace

std::vector<Operator> convolution_operators() {
  const AttributeSpec group = with_default("group", 1);
  const AttributeSpec filter_shape = omissible("kernel_shape", AttributeKind::Ints);
  return {
      {.name = "Conv",
       .family = Family::Product,
       .min_operands = 2,
       .max_operands = 3,
       .attributes = window_attributes({filter_shape, group}),
       .infer = infer_convolution<false>,
       .evaluate = in_float64<evaluate_conv>,
       .work = convolution_work<false>},
      {.name = "ConvTranspose",
       .family = Family::Product,
       .min_operands = 2,
       .max_operands = 3,
       .attributes = window_attributes({filter_shape, group, omissible("output_padding", AttributeKind::Ints),
                                        omissible("output_shape", AttributeKind::Ints)}),
       .infer = infer_convolution<true>,
       .evaluate = in_float64<evaluate_conv_transpose>,
       .work = convolution_work<true>},
  };
}

}  // namespace satura::table
