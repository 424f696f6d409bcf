#pragma once

#include <array>

#include "engine/ir/tensor.hpp"

namespace satura {

// Walks a shape in row-major order through up to three strided arrays at once, a run of evenly spaced elements at a
// time. Axes merge where the strides allow, so runs are long.
//
//   for (Runs run(shape, {strides}); run; ++run) {
//     for (int64_t i = 0; i < run.length(); ++i) dense[run.position() + i] = strided[run.at(0, i)];
//   }
class Runs {
 public:
  Runs(const Shape& shape, std::initializer_list<Shape> strides);

  explicit operator bool() const { return position_ < total_; }
  void operator++();

  int64_t length() const { return run_.size; }
  // How many elements came before this run.
  int64_t position() const { return position_; }
  int64_t step(size_t array) const { return run_.strides[array]; }
  // Where the run's element `index` lies in an array.
  int64_t at(size_t array, int64_t index = 0) const { return offsets_[array] + index * step(array); }

 private:
  using PerArray = std::array<int64_t, 3>;
  struct Axis {
    int64_t size = 1;
    PerArray strides{};
    int64_t index = 0;
  };

  SmallVector<Axis, 4> outer_;
  Axis run_;
  PerArray offsets_{};
  int64_t position_ = 0;
  int64_t total_ = 1;
};

// Some of a tensor's elements: where the first lies, and the distance between neighbours along each axis.
struct Layout {
  Shape strides;
  int64_t offset = 0;
};

// Copies a block of `shape` between two tensors of one type.
void copy_block(const Shape& shape, const Tensor& from, const Layout& source, Tensor& to, const Layout& target);
// Fills all of `to`, in order, with a block of `shape`.
void copy_block(const Shape& shape, const Tensor& from, const Layout& source, Tensor& to);
// Copies `count` neighbouring elements.
void copy_elements(const Tensor& from, int64_t source, Tensor& to, int64_t target, int64_t count);
// Fills `to` with `from`, repeated as broadcasting does.
void broadcast_into(const Tensor& from, Tensor& to);

}  // namespace satura
