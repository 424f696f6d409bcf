#pragma once

#include "engine/exec/kernels/loop.hpp"

namespace satura::exec {

// Runs a Sliding step an output row at a time, on input from anywhere.
class WindowRunner {
 public:
  WindowRunner(const Sliding& work, const Step& step, const KernelContext& context);

  // `row` counts through all the images.
  void operator()(const Frame& frame, int64_t row, const ImageLines& input) const;

 private:
  Sliding work_;
  int64_t channels_;
  Address weights_;
  Address bias_;
  Address output_;
  int64_t pitch_;
  Clamp clamp_;
  std::vector<float> zeros_;
  LoopRunner epilogue_;
};

// Fills `to` with these pixels, counted through all the images.
using PixelSource = std::function<void(const Frame& frame, Range pixels, Rows<float> to)>;

// A Sliding step whose input is computed a band at a time, into a ring of lines that stays in the cache.
Kernel window_after(PixelSource source, const Step& step, const KernelContext& context);

}  // namespace satura::exec
