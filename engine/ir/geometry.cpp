#include "engine/ir/geometry.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "engine/ir/misuse.hpp"
#include "engine/ir/strided.hpp"

namespace satura {
namespace {

Shape leading_axes(const Shape& shape) { return Shape(shape.begin(), shape.end() - std::min<size_t>(shape.size(), 2)); }

}  // namespace

int64_t size_between(const Shape& shape, size_t begin, size_t end) {
  return std::accumulate(shape.begin() + begin, shape.begin() + end, int64_t{1}, std::multiplies<>());
}

AxisSplit split_at(const Shape& shape, size_t axis) {
  return {size_between(shape, 0, axis), shape[axis], size_between(shape, axis + 1, shape.size())};
}

Shape broadcast_strides(const Shape& shape, const Shape& to) {
  Shape strides(to.size(), 0);
  int64_t stride = 1;
  for (size_t back = 1; back <= std::min(shape.size(), to.size()); ++back) {
    const int64_t size = shape[shape.size() - back];
    if (size != 1) strides[to.size() - back] = stride;
    stride *= size;
  }
  return strides;
}

Shape permuted(const Shape& list, const Shape& order) {
  Shape result;
  for (const int64_t index : order) result.push_back(list[index]);
  return result;
}

Shape matmul_batch(const Shape& a, const Shape& b) {
  const std::optional<Shape> batch = broadcast(leading_axes(a), leading_axes(b));
  if (!batch) misuse("cannot broadcast the leading axes of the shapes {} and {}", to_string(a), to_string(b));
  return *batch;
}

MatMulGeometry matmul_geometry(const Shape& a, const Shape& b) {
  const Shape batch = matmul_batch(a, b);
  MatMulGeometry product{a.size() > 1 ? a[a.size() - 2] : 1, a.back(), b.size() > 1 ? b.back() : 1, batch};
  for (Runs run(batch, {broadcast_strides(leading_axes(a), batch), broadcast_strides(leading_axes(b), batch)}); run;
       ++run) {
    for (int64_t i = 0; i < run.length(); ++i) {
      product.offsets.emplace_back(run.at(0, i) * product.rows * product.inner,
                                   run.at(1, i) * product.inner * product.columns);
    }
  }
  return product;
}

SliceRange slice_range(int64_t size, int64_t start, int64_t end, int64_t step) {
  const int64_t sign = step > 0 ? 1 : -1;
  if (size == 0) return {0, sign, 0};
  const int64_t highest = step > 0 ? size : size - 1;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, highest);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, highest);
  if ((end - start) * sign <= 0) return {0, sign, 0};
  const int64_t count = (end - start - sign) / step + 1;
  return {start, count == 1 ? sign : step, count};
}

SmallVector<SliceRange, 4> slice_ranges(const Shape& shape, const Tensor& starts, const Tensor& ends,
                                        const Tensor& axes, const Tensor& steps) {
  SmallVector<SliceRange, 4> ranges;
  for (const Dim size : shape) ranges.push_back({0, 1, size});
  for (int64_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes.values<int64_t>()[i];
    ranges[axis] =
        slice_range(shape[axis], starts.values<int64_t>()[i], ends.values<int64_t>()[i], steps.values<int64_t>()[i]);
  }
  return ranges;
}

}  // namespace satura
