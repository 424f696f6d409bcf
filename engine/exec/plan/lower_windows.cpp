// Convolutions and pools. Their results are channels last, and elementwise operators keep that layout.
#include <algorithm>

#include "engine/exec/plan/cost.hpp"
#include "engine/exec/plan/lowering.hpp"
#include "engine/ir/geometry.hpp"
#include "engine/ir/window.hpp"

namespace satura::exec {
namespace {

WindowAxis axis_of(const Window& window, size_t axis) {
  return {window.input[axis],     window.output[axis],     window.kernel[axis],  window.strides[axis],
          window.dilations[axis], window.pads_begin[axis], window.pads_end[axis]};
}

// A window along one axis is a single row.
Sliding sliding_of(WindowKind kind, const Window& window) {
  return {kind, window.rank() == 2 ? axis_of(window, 0) : WindowAxis{}, axis_of(window, window.rank() - 1)};
}

// [images, channels, spatial...] as [images, height, width, channels].
View as_image(PlanBuilder& builder, const View& x) {
  const Order order = channels_last(x.rank());
  const View image = transposed(x.is_contiguous_along(1) ? x : builder.in_order(x, order), order);
  return image.rank() == 3 ? with_axis(image, 1) : image;
}

// Gives the step room for its result [images, channels, spatial...], which it writes as [pixels, channels].
View add_image_step(PlanBuilder& builder, Step step, const Use& use) {
  const Order order = channels_last(use.shape().size());
  View result = builder.allocate(DType::Float32, use.shape(), order, step.reads, use.placement);
  step.writes = {with_shape(builder, transposed(result, order), {result.size() / result.shape[1], result.shape[1]})};
  builder.add_head(std::move(step));
  return result;
}

View bias_of(PlanBuilder& builder, const Use& use) {
  return use.has(2) ? builder.in_order(use.operands[2], {0}) : View{};
}

// The outermost axis as [groups, the rest].
View split_groups(const View& view, int64_t groups) {
  const int64_t each = view.shape[0] / groups;
  return with_axis(sliced(view, 0, 0, each), 0, groups, each * view.strides[0]);
}

// [groups, filters, channels, taps...] as panels of the matrices [groups, taps..., channels, filters].
View packed_filters(PlanBuilder& builder, const View& weights) {
  Order order = row_major(weights.rank());
  std::rotate(order.begin() + 1, order.begin() + 3, order.end());
  std::swap(order[order.size() - 2], order.back());
  return packed(builder, transposed(weights, order), 1);
}

// A product whose rows are the windows, as an overlapping view of `x`, which is already padded.
View direct_convolution(PlanBuilder& builder, const Use& use, const View& x, const View& weights,
                        const Window& window) {
  const int64_t groups = weights.shape[0];
  const int64_t channels = weights.shape[2];
  View windows{x.buffer, x.dtype, x.offset, {groups, x.shape[0]}, {channels * x.strides[1], x.strides[0]}};
  for (const auto& [extents, steps] :
       {std::pair(&window.output, &window.strides), std::pair(&window.kernel, &window.dilations)}) {
    for (size_t axis = 0; axis < window.rank(); ++axis) {
      windows = with_axis(windows, windows.rank(), (*extents)[axis], (*steps)[axis] * x.strides[axis + 2]);
    }
  }
  windows = with_axis(windows, windows.rank(), channels, x.strides[1]);
  const Product product{1, window.rank() + 1, weights.shape[1]};
  return add_image_step(builder, {product, {windows, packed_filters(builder, weights), bias_of(builder, use)}}, use);
}

// The tile size that is predicted fastest; 0 for the direct convolution.
int winograd_size(PlanBuilder& builder, const View& x, const View& weights, const Window& window) {
  const Shape ones = {1, 1};
  if (builder.options().exact || !builder.options().machine.winograd || !builder.is_constant(weights) ||
      weights.shape[0] != 1 || x.shape[1] < 8 || window.kernel != Shape{3, 3} || window.strides != ones ||
      window.dilations != ones) {
    return 0;
  }
  const ConvolutionSizes sizes{x.shape[0], window.output[0], window.output[1], x.shape[1], weights.shape[1]};
  return std::ranges::min(std::array{0, 2, 4}, {},
                          [&](int size) { return three_by_three_seconds(size, sizes, builder.options().machine); });
}

View winograd_convolution(PlanBuilder& builder, const Use& use, int size, const View& weights, const Window& window) {
  const View transformed = builder.remembered(weights, {-2, size}, [&] {
    const View taps = without_axis(packed_filters(builder, weights), 0);
    const Shape shape = {taps.shape[0], (size + 2) * (size + 2), weights.shape[2], taps.shape[2]};
    View points = builder.allocate(DType::Float32, shape, row_major(4), {&taps, 1});
    builder.add_step({WinogradWeights{size}, {taps}, {points}});
    return points;
  });
  const Winograd work{size, axis_of(window, 0), axis_of(window, 1)};
  return add_image_step(builder, {work, {as_image(builder, use.operands[0]), transformed, bias_of(builder, use)}}, use);
}

Views lower_convolution(PlanBuilder& builder, const Use& use) {
  View x = use.operands[0];
  const Window window = window_of(use.attributes, x.shape);
  const View weights = split_groups(use.operands[1], use.attributes.integer("group"));
  if (weights.shape[0] > 1 && weights.shape[1] == 1 && weights.shape[2] == 1 && window.rank() <= 2) {
    Order taps_first = row_major(x.rank());
    std::rotate(taps_first.begin(), taps_first.begin() + 1, taps_first.end());
    const View taps = builder.in_order(use.operands[1], taps_first);
    const Sliding work = sliding_of(WindowKind::Depthwise, window);
    return {add_image_step(builder, {work, {as_image(builder, x), taps, bias_of(builder, use)}}, use)};
  }
  if (const int size = winograd_size(builder, x, weights, window)) {
    return {winograd_convolution(builder, use, size, weights, window)};
  }
  // A few planes, as of a color image, are read well enough where they lie.
  const bool in_planes = !x.is_contiguous_along(1) && x.shape[1] < 8;
  const Order order = in_planes ? row_major(x.rank()) : channels_last(x.rank());
  Shape before = window.pads_begin;
  Shape after = window.pads_end;
  for (Shape* pads : {&before, &after}) pads->insert(pads->begin(), 2, 0);
  if (before != Shape(x.rank(), 0) || after != before) {
    x = padded(builder, x, before, after, scalar_constant(builder, 0), order);
  } else if (!in_planes && !x.is_contiguous_along(1)) {
    x = builder.in_order(x, order);
  }
  return {direct_convolution(builder, use, x, weights, window)};
}

// A convolution with mirrored weights, over the input spread out among zeros.
Views lower_transposed_convolution(PlanBuilder& builder, const Use& use) {
  const View& x = use.operands[0];
  Window window = transposed_window_of(use.attributes, x.shape);
  View weights = split_groups(use.operands[1], use.attributes.integer("group"));
  std::swap(weights.shape[1], weights.shape[2]);
  std::swap(weights.strides[1], weights.strides[2]);
  Shape shape = x.shape;
  Shape first(window.rank());  // where the first input element lies
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    weights = sliced(weights, axis + 3, window.kernel[axis] - 1, window.kernel[axis], -1);
    first[axis] = window.extent(axis) - 1 + std::max<int64_t>(-window.pads_begin[axis], 0);
    shape[axis + 2] = first[axis] + (x.shape[axis + 2] - 1) * window.strides[axis] + window.extent(axis) +
                      std::max<int64_t>(-window.pads_end[axis], 0);
  }
  View spread = builder.allocate(DType::Float32, shape, channels_last(x.rank()), {&x, 1});
  builder.add_step({Copy{}, {broadcast_to(scalar_constant(builder, 0), shape)}, {spread}});
  View places = spread;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    places = sliced(places, axis + 2, first[axis], x.shape[axis + 2], std::exchange(window.strides[axis], 1));
    spread.offset += std::max<int64_t>(window.pads_begin[axis], 0) * spread.strides[axis + 2];
    window.output[axis] = use.shape()[axis + 2];
  }
  builder.add_step({Copy{}, {x}, {places}});
  return {direct_convolution(builder, use, spread, weights, window)};
}

// A pool over more than two axes is a pool along each in turn.
View pool_by_axes(PlanBuilder& builder, WindowKind kind, const View& x, const Window& window) {
  const Order order = channels_last(x.rank());
  View image = transposed(builder.in_order(x, order), order);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const auto [outer, length, inner] = split_at(image.shape, axis + 1);
    const View lines = with_shape(builder, image, {outer, 1, length, inner});
    image.shape[axis + 1] = window.output[axis];
    image = builder.allocate(DType::Float32, image.shape, row_major(image.rank()), {&lines, 1});
    const View written = with_shape(builder, image, {image.size() / inner, inner});
    builder.add_step({Sliding{kind, {}, axis_of(window, axis)}, {lines}, {written}});
  }
  return transposed(image, inverse(order));
}

Views lower_pool(PlanBuilder& builder, const Use& use) {
  if (use.wants(1)) return {};
  const WindowKind kind = use.op.name == "MaxPool"                           ? WindowKind::Max
                          : use.attributes.integer("count_include_pad") != 0 ? WindowKind::AverageWithPads
                                                                             : WindowKind::Average;
  const View& x = use.operands[0];
  const Window window = window_of(use.attributes, x.shape);
  if (window.rank() > 2) return {pool_by_axes(builder, kind, x, window)};
  return {add_image_step(builder, {sliding_of(kind, window), {as_image(builder, x)}}, use)};
}

}  // namespace

std::span<const LoweringEntry> window_lowerings() {
  static constexpr LoweringEntry kEntries[] = {{"Conv", lower_convolution},
                                               {"ConvTranspose", lower_transposed_convolution},
                                               {"MaxPool", lower_pool},
                                               {"AveragePool", lower_pool}};
  return kEntries;
}

}  // namespace satura::exec
