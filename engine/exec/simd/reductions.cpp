#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/exec/simd/reductions.cpp"
#include <hwy/foreach_target.h>

#include "engine/exec/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace satura::exec::HWY_NAMESPACE {
namespace {

template <Reducer kReducer>
struct Reduction {
  static HWY_INLINE Vector identity() {
    constexpr float kHuge = std::numeric_limits<float>::infinity();
    return splat(kReducer == Reducer::Max ? -kHuge : kReducer == Reducer::Min ? kHuge : kReducer == Reducer::Product);
  }
  static HWY_INLINE Vector join(Vector a, Vector b) {
    if (kReducer == Reducer::Max) return greatest(a, b);
    if (kReducer == Reducer::Min) return least(a, b);
    return kReducer == Reducer::Product ? a * b : a + b;
  }
  static HWY_INLINE Vector absorb(Vector total, Vector x) {
    return kReducer == Reducer::SumOfSquares ? hn::MulAdd(x, x, total) : join(x, total);
  }

  static HWY_INLINE float of_lanes(Vector x) {
    if (kReducer == Reducer::Sum || kReducer == Reducer::SumOfSquares) return sum_of_lanes(x);
    // Highway's emulated extremes start from the largest finite number, and so lose an infinity.
    if (kReducer == Reducer::Product || HWY_TARGET == HWY_EMU128) {
      float lanes[kLanes];
      kAll.store(x, lanes);
      Vector total = identity();
      for (const float lane : lanes) total = join(splat(lane), total);
      return hn::GetLane(total);
    }
    if (!hn::AllFalse(kFloats, hn::IsNaN(x))) return NAN;
    return hn::GetLane(kReducer == Reducer::Max ? hn::MaxOfLanes(kFloats, x) : hn::MinOfLanes(kFloats, x));
  }

  // Of f(x[i]), lane by lane.
  template <class Function>
  static HWY_INLINE Vector of_run(const float* x, int64_t count, const Function& f) {
    Vector totals[4] = {identity(), identity(), identity(), identity()};
    int64_t at = 0;
    for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
      SATURA_UNROLL for (int j = 0; j < 4; ++j) totals[j] = absorb(totals[j], f(at + j * kLanes, kAll, x));
    }
    for_each_vector(at, count, [&](int64_t i, auto lanes) HWY_ATTR {
      totals[0] = absorb(totals[0], lanes.padded(f(i, lanes, x), identity()));
    });
    return join(join(totals[0], totals[1]), join(totals[2], totals[3]));
  }

  // A long row is summed in runs, so that the error grows slowly with its length.
  template <class Function>
  static HWY_INLINE float of_row(const float* x, int64_t count, const Function& f) {
    constexpr int64_t kRun = 1024 * kLanes;
    Vector total = identity();
    for (int64_t at = 0; at < count; at += kRun) total = join(total, of_run(x + at, std::min(kRun, count - at), f));
    return of_lanes(total);
  }
};

constexpr auto kElement = [](int64_t at, auto lanes, const float* x) HWY_ATTR { return lanes.load(x + at); };

template <Reducer kReducer>
HWY_FLATTEN void along_rows(Rows<const float> x, int64_t rows, int64_t columns, float scale, float* y) {
  for (int64_t i = 0; i < rows; ++i) y[i] = scale * Reduction<kReducer>::of_row(x[i], columns, kElement);
}

template <Reducer kReducer>
HWY_FLATTEN void along_columns(Rows<const float> x, int64_t rows, int64_t columns, float scale, float* y) {
  using R = Reduction<kReducer>;
  // Narrow rows come in tall bands; wide ones in as many as the hardware can prefetch.
  const int64_t band = columns <= 4 * kLanes ? 256 : 16;
  for (int64_t begin = 0; begin < rows; begin += band) {
    const int64_t end = std::min(begin + band, rows);
    for_each_vector(0, columns, [&](int64_t j, auto lanes) HWY_ATTR {
      Vector even = R::identity();
      Vector odd = R::identity();
      for (int64_t i = begin; i < end; i += 2) {
        even = R::absorb(even, lanes.load(x[i] + j));
        if (i + 1 < end) odd = R::absorb(odd, lanes.load(x[i + 1] + j));
      }
      const Vector total = R::join(R::join(even, odd), begin > 0 ? lanes.load(y + j) : R::identity());
      lanes.store(end == rows ? total * splat(scale) : total, y + j);
    });
  }
}

void reduce(Reducer reducer, bool columnwise, Rows<const float> x, int64_t rows, int64_t columns, float scale,
            float* y) {
  using enum Reducer;
  static constexpr decltype(&along_rows<Sum>) kFunctions[][2] = {
      {along_rows<Sum>, along_columns<Sum>},
      {along_rows<SumOfSquares>, along_columns<SumOfSquares>},
      {along_rows<Product>, along_columns<Product>},
      {along_rows<Max>, along_columns<Max>},
      {along_rows<Min>, along_columns<Min>}};
  kFunctions[static_cast<size_t>(reducer)][columnwise](x, rows, columns, scale, y);
}

// Each pass ends in a slow sum across lanes, so a pass takes several rows, whose sums then overlap.
template <RowFunction kFunction>
HWY_FLATTEN void normalize_block(Rows<const float> x, int64_t rows, int64_t columns, float epsilon, Rows<float> y) {
  constexpr int64_t kMost = 8;
  const int64_t block = columns <= 512 ? kMost : 1;
  const auto count = static_cast<float>(columns);
  for (; rows > 0; rows -= block) {
    const int64_t height = std::min(rows, block);
    float centers[kMost];
    float totals[kMost];
    for (int64_t i = 0; i < height; ++i) {
      centers[i] = kFunction == RowFunction::Standardize
                       ? Reduction<Reducer::Sum>::of_row(x[i], columns, kElement) / count
                       : Reduction<Reducer::Max>::of_row(x[i], columns, kElement);
    }
    for (int64_t i = 0; i < height; ++i) {
      const Vector center = splat(centers[i]);
      const float* const row = x[i];
      float* const result = y[i];
      totals[i] = Reduction<Reducer::Sum>::of_row(row, columns, [&](int64_t at, auto lanes, const float* run) HWY_ATTR {
        const Vector centered = lanes.load(run + at) - center;
        const Vector term = kFunction == RowFunction::Standardize ? centered * centered : exp_of_negative(centered);
        lanes.store(kFunction == RowFunction::Softmax ? term : centered, result + (run - row) + at);
        return term;
      });
    }
    for (int64_t i = 0; i < height; ++i) {
      const Vector factor = kFunction == RowFunction::Softmax ? splat(1 / totals[i])
                            : kFunction == RowFunction::LogSoftmax
                                ? splat(std::log(totals[i]))
                                : splat(1) / hn::Sqrt(splat(totals[i] / count + epsilon));
      float* const result = y[i];
      for_each_vector(0, columns, [&](int64_t at, auto lanes) HWY_ATTR {
        const Vector value = lanes.load(result + at);
        lanes.store(kFunction == RowFunction::LogSoftmax ? value - factor : value * factor, result + at);
      });
    }
    x.data = x[height];
    y.data = y[height];
  }
}

void normalize(RowFunction function, Rows<const float> x, int64_t rows, int64_t columns, float epsilon, Rows<float> y) {
  using enum RowFunction;
  static constexpr std::array kFunctions = {normalize_block<Softmax>, normalize_block<LogSoftmax>,
                                            normalize_block<Standardize>};
  kFunctions[static_cast<size_t>(function)](x, rows, columns, epsilon, y);
}

}  // namespace
}  // namespace satura::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace satura::exec {

HWY_EXPORT(reduce);
HWY_EXPORT(normalize);

void reduce_rows(Reducer reducer, Rows<const float> x, int64_t rows, int64_t columns, float scale, float* y) {
  HWY_DYNAMIC_DISPATCH(reduce)(reducer, false, x, rows, columns, scale, y);
}

void reduce_columns(Reducer reducer, Rows<const float> x, int64_t rows, int64_t columns, float scale, float* y) {
  HWY_DYNAMIC_DISPATCH(reduce)(reducer, true, x, rows, columns, scale, y);
}

void normalize_rows(RowFunction function, Rows<const float> x, int64_t rows, int64_t columns, float epsilon,
                    Rows<float> y) {
  HWY_DYNAMIC_DISPATCH(normalize)(function, x, rows, columns, epsilon, y);
}

}  // namespace satura::exec
#endif
