#pragma once

#include <vector>

#include "engine/ir/tensor.hpp"

// Index arithmetic that reference evaluations and kernels share. All shapes here are static.
namespace satura {

// The product of the dimensions from `begin` up to `end`.
int64_t size_between(const Shape& shape, size_t begin, size_t end);

// A shape seen as [outer, length, inner] around one axis.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;

  // Where one of the outer * inner lines along the axis begins. Its elements lie `inner` apart.
  int64_t offset(int64_t line) const { return line / inner * length * inner + line % inner; }
};
AxisSplit split_at(const Shape& shape, size_t axis);

// The strides that read a dense tensor of `shape` as one of shape `to`: 0 along the axes where it repeats.
Shape broadcast_strides(const Shape& shape, const Shape& to);
// Entry i is list[order[i]].
Shape permuted(const Shape& list, const Shape& order);

// A MatMul as products of [rows, inner] by [inner, columns]. A vector is one row on the left, one column on the right.
struct MatMulGeometry {
  int64_t rows;
  int64_t inner;
  int64_t columns;
  Shape batch;  // the leading axes, broadcast
  // For each product in the result's order, the elements at which its two operands begin.
  std::vector<std::pair<int64_t, int64_t>> offsets;
};
MatMulGeometry matmul_geometry(const Shape& a, const Shape& b);
// Its `batch` alone, for which the shapes may be symbolic. Throws Error.
Shape matmul_batch(const Shape& a, const Shape& b);

// The positions start, start + step, ... of one axis. With fewer than two, `step` is 1 or -1; with none, `start` is 0.
struct SliceRange {
  int64_t start;
  int64_t step;
  int64_t count;
};
// Clamps as ONNX's Slice does. `step` is not 0.
SliceRange slice_range(int64_t size, int64_t start, int64_t end, int64_t step);
// One range for every axis of `shape`, from the operands of a resolved Slice.
SmallVector<SliceRange, 4> slice_ranges(const Shape& shape, const Tensor& starts, const Tensor& ends,
                                        const Tensor& axes, const Tensor& steps);

}  // namespace satura
