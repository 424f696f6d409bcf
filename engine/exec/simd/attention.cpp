// A softmax that takes its keys a block at a time.

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/exec/simd/attention.cpp"
#include <hwy/foreach_target.h>

#include "engine/exec/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace satura::exec::HWY_NAMESPACE {
namespace {

constexpr float kLowest = std::numeric_limits<float>::lowest();

// Returns the greatest score. That may miss a NaN, which reaches the row's total all the same.
template <bool kMasks, bool kAdds>
HWY_INLINE float finish_scores(const ScoreBlock& block, int64_t row) {
  float* const scores = block.scores[row];
  const float* const keep = kMasks ? block.keep[row] : nullptr;
  const float* const bias = kAdds ? block.bias[row] : nullptr;
  const Vector scale = splat(block.scale);
  const Vector fill = splat(block.fill);
  Vector peak = splat(kLowest);
  for_each_vector(0, block.columns, [&](int64_t at, auto lanes) HWY_ATTR {
    Vector x = lanes.load(scores + at) * scale;
    if constexpr (kMasks) x = hn::IfThenElse(lanes.load(keep + at) == splat(0), fill, x);
    if constexpr (kAdds) x = x + lanes.load(bias + at);
    lanes.store(x, scores + at);
    peak = greater(lanes.padded(x, peak), peak);
  });
  return hn::GetLane(hn::MaxOfLanes(kFloats, peak));
}

template <bool kMasks, bool kAdds>
HWY_FLATTEN void weigh_rows(const ScoreBlock& block) {
  constexpr int64_t kTogether = 4;  // so that their sums across lanes overlap
  for (int64_t first = 0; first < block.rows; first += kTogether) {
    const int64_t count = std::min(kTogether, block.rows - first);
    float peaks[kTogether];
    for (int64_t i = 0; i < count; ++i) peaks[i] = finish_scores<kMasks, kAdds>(block, first + i);
    for (int64_t row = first; row < first + count; ++row) {
      const float peak = block.first ? peaks[row - first] : std::max(peaks[row - first], block.peaks[row]);
      float* const scores = block.scores[row];
      Vector total = splat(0);
      for_each_vector(0, block.columns, [&](int64_t at, auto lanes) HWY_ATTR {
        const Vector share = exp_of_negative(lanes.load(scores + at) - splat(peak));
        lanes.store(share, scores + at);
        total = total + lanes.padded(share, splat(0));
      });
      if (!block.first && peak != block.peaks[row]) {
        const Vector factor = exp_of_negative(splat(block.peaks[row] - peak));
        float* const sums = block.sums[row];
        for_each_vector(0, block.sum_columns, [&](int64_t at, auto lanes) HWY_ATTR {
          lanes.store(lanes.load(sums + at) * factor, sums + at);
        });
        block.totals[row] *= hn::GetLane(factor);
      }
      block.totals[row] = sum_of_lanes(total) + (block.first ? 0 : block.totals[row]);
      block.peaks[row] = peak;
    }
  }
}

void weigh(const ScoreBlock& block) {
  if (block.keep.data != nullptr)
    return (block.bias.data != nullptr ? weigh_rows<true, true> : weigh_rows<true, false>)(block);
  (block.bias.data != nullptr ? weigh_rows<false, true> : weigh_rows<false, false>)(block);
}

HWY_FLATTEN void divide(Rows<const float> x, const float* totals, int64_t rows, int64_t columns, bool zero_undefined,
                        Rows<float> y) {
  for (int64_t i = 0; i < rows; ++i) {
    const bool is_zero = zero_undefined && !(totals[i] > 0);
    const Vector factor = splat(1 / totals[i]);
    for_each_vector(0, columns, [&](int64_t j, auto lanes) HWY_ATTR {
      lanes.store(is_zero ? splat(0) : lanes.load(x[i] + j) * factor, y[i] + j);
    });
  }
}

}  // namespace
}  // namespace satura::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace satura::exec {

HWY_EXPORT(weigh);
HWY_EXPORT(divide);

void weigh_scores(const ScoreBlock& block) { HWY_DYNAMIC_DISPATCH(weigh)(block); }

void divide_rows(Rows<const float> x, const float* totals, int64_t rows, int64_t columns, bool zero_undefined,
                 Rows<float> y) {
  HWY_DYNAMIC_DISPATCH(divide)(x, totals, rows, columns, zero_undefined, y);
}

}  // namespace satura::exec
#endif
