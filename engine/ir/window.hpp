#pragma once

#include "engine/ir/attributes.hpp"

namespace satura {

// The sliding window of a convolution or a pool. Each list has one entry for each spatial axis.
// Tap k of output position o reads input position o * stride - pad_begin + k * dilation. Under ceil_mode, the last
// window may reach past pad_end. In a ConvTranspose, `input` and `output` swap roles in that formula.
struct Window {
  Shape input;
  Shape output;
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_begin;  // kUnknownDim where auto_pad meets a symbolic size
  Shape pads_end;    // in a ConvTranspose, less output_padding, so it may be negative

  size_t rank() const { return kernel.size(); }
  // From the first tap to the last, both included.
  int64_t extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
};

// Of a Conv or a pool whose attributes hold kernel_shape, as resolved ones do. `input` is the whole shape [N, C, ...].
// Applies auto_pad and ceil_mode. Throws Error.
Window window_of(const Attributes& attributes, const Shape& input);
// Whether runtimes disagree on it. ONNX Runtime's SAME padding may be negative, and leaves out a pool's dilations. And
// a window that is too large by less than a stride has one position or none, as a quotient is rounded.
bool is_disputed(const Attributes& attributes, const Window& window, bool is_pool);
// The window of a ConvTranspose. Applies auto_pad, output_padding and output_shape.
Window transposed_window_of(const Attributes& attributes, const Shape& input);

}  // namespace satura
