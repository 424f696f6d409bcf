// Products that pair their terms, and the scaling that keeps them accurate.

#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/exec/simd/paired.cpp"
#include <hwy/foreach_target.h>

#include "engine/exec/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace satura::exec::HWY_NAMESPACE {
namespace {

constexpr int kTileRows = paired_height(kLanes);
constexpr int kPanel = paired_width(kLanes);

// The power of two at or below a magnitude, within a range that leaves its reciprocal normal.
HWY_INLINE float power_below(float magnitude) {
  if (!std::isfinite(magnitude)) return 1;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(std::clamp(magnitude, 0x1p-126F, 0x1p126F)) & 0x7F800000U);
}

// By the mean magnitude of each row, so that a row of `a` is scaled by what its elements contribute.
void find_depth_scales(const PairedWeights& weights) {
  const Rows<float> sums{weights.scratch, kLanes};
  std::fill_n(sums.data, weights.depth * kLanes, 0.0F);
  const float* b = weights.panels;
  for (int64_t panel = 0; panel < weights.count; ++panel) {
    for (int64_t k = 0; k < weights.depth; ++k, b += kPanel) {
      kAll.store(kAll.load(sums[k]) + hn::Abs(kAll.load(b)) + hn::Abs(kAll.load(b + kLanes)), sums[k]);
    }
  }
  for (int64_t k = 0; k < weights.depth; ++k) {
    const float sum = sum_of_lanes(kAll.load(sums[k]));
    weights.depth_scales[k] = sum == 0 ? 0 : power_below(sum / static_cast<float>(weights.count * kPanel));
  }
}

// One vector of columns. Returns whether they are dense: finite, and with few elements far below the others.
bool balance_columns(const PairedWeights& weights, const float* factors, Rows<float> b, Rows<float> terms) {
  const auto depth = static_cast<float>(weights.depth);
  Vector sum = splat(0);
  for (int64_t k = 0; k < weights.depth; ++k) sum = hn::MulAdd(hn::Abs(kAll.load(b[k])), splat(factors[k]), sum);
  float sums[kLanes];
  float shrink[kLanes];
  kAll.store(sum, sums);
  for (int j = 0; j < kLanes; ++j) {
    terms[kColumnScales][j] = sums[j] == 0 ? 0 : power_below(sums[j] / depth);
    shrink[j] = sums[j] == 0 ? 0 : 1 / terms[kColumnScales][j];
  }
  Vector small = splat(0);
  for (int64_t first = 0; first < weights.depth; first += weights.depth_block) {
    const int64_t end = std::min(first + weights.depth_block, weights.depth);
    for (int64_t k = first; k < end; ++k) {
      const Vector scaled = kAll.load(b[k]) * splat(factors[k]) * kAll.load(shrink);
      kAll.store(scaled, b[k]);
      small = small + hn::IfThenElseZero(hn::Abs(scaled) < splat(1.0F / 32), splat(factors[k] != 0 ? 1 : 0));
    }
    Vector pairs = splat(0);
    for (int64_t k = first; k + 4 <= end; k += 4) pairs = hn::MulAdd(kAll.load(b[k]), kAll.load(b[k + 1]), pairs);
    kAll.store(pairs, terms[kPairSums + first / weights.depth_block]);
  }
  float counts[kLanes];
  kAll.store(small, counts);
  for (int j = 0; j < kLanes; ++j) {
    if (!std::isfinite(sums[j]) || (sums[j] != 0 && counts[j] > depth / 4)) return false;
  }
  return true;
}

void balance_panels(const PairedWeights& weights) {
  find_depth_scales(weights);
  float* const factors = weights.scratch;
  for (int64_t k = 0; k < weights.depth; ++k)
    factors[k] = weights.depth_scales[k] == 0 ? 0 : 1 / weights.depth_scales[k];
  for (int64_t panel = 0; panel < weights.count; ++panel) {
    float* const b = weights.panels + panel * weights.depth * kPanel;
    const Rows<float> terms{weights.terms[panel], kPanel};
    const bool left = balance_columns(weights, factors, {b, kPanel}, terms);
    const bool right = balance_columns(weights, factors, {b + kLanes, kPanel}, {terms.data + kLanes, kPanel});
    *terms[kIsDense] = left && right ? 1 : 0;
  }
}

// Returns the sum of the squares.
HWY_INLINE float copy_scaled_row(const PairedOperand& a, const float* from, float* to) {
  Vector even = splat(0);
  Vector odd = splat(0);
  for (int64_t k = 0, end = a.run - a.skipped; k < a.depth; k = end, end += a.run) {
    const float* const run = from + a.depth_offsets[k];
    const float* const scales = a.depth_scales + k;
    float* const place = to + k;
    for_each_vector(0, std::min(end, a.depth) - k, [&](int64_t at, auto lanes) HWY_ATTR {
      const Vector x = lanes.load(run + at) * lanes.load(scales + at);
      lanes.store(x, place + at);
      const Vector sum = hn::MulAdd(x, x, even);
      even = odd;
      odd = sum;
    });
  }
  return sum_of_lanes(even + odd);
}

// Returns the sum of the pairs' products.
HWY_INLINE float shrink_row(float* row, int64_t depth, float factor) {
  const int64_t fours = depth / 4 * 4;
  for (int64_t k = fours; k < depth; ++k) row[k] *= factor;
#if HWY_TARGET == HWY_SCALAR
  float sum = 0;
  for (int64_t k = 0; k < fours; ++k) row[k] *= factor;
  for (int64_t k = 0; k < fours; k += 4) sum += row[k] * row[k + 1];
  return sum;
#else
  Vector even = splat(0);
  Vector odd = splat(0);
  for_each_vector(0, fours, [&](int64_t at, auto lanes) HWY_ATTR {
    const Vector x = lanes.load(row + at) * splat(factor);
    lanes.store(x, row + at);
    const Vector sum = hn::MulAdd(x, hn::Reverse2(kFloats, x), even);
    even = odd;
    odd = sum;
  });
  const auto place = hn::And(hn::Iota(kIntegers, 0), hn::Set(kIntegers, 3));
  return sum_of_lanes(hn::IfThenElseZero(hn::RebindMask(kFloats, hn::Eq(place, hn::Zero(kIntegers))), even + odd));
#endif
}

HWY_FLATTEN void balance_operand(const PairedOperand& a) {
  for (int64_t first = 0; first < a.rows; first += kTileRows) {
    const int64_t end = std::min(first + kTileRows, a.rows);
    float squares[kTileRows];
    for (int64_t i = first; i < end; ++i) {
      squares[i - first] = copy_scaled_row(a, a.a + a.row_offsets[i], a.balanced + i * kPairedPitch);
    }
    for (int64_t i = first; i < end; ++i) {
      const float mean = squares[i - first] / static_cast<float>(a.depth);
      const float scale = power_below(std::sqrt(mean));
      const bool is_ordinary = mean > 1e-30F && mean < 1e30F;
      a.terms[i] = is_ordinary ? PairedRow{scale, shrink_row(a.balanced + i * kPairedPitch, a.depth, 1 / scale)}
                               : PairedRow{1, NAN};
    }
    for (int64_t i = end; i < first + kTileRows; ++i) {
      std::fill_n(a.balanced + i * kPairedPitch, a.depth, 0.0F);
      a.terms[i] = {};
    }
  }
}

// a + b, in order, for the same reason as add_product.
HWY_INLINE Vector ordered_sum(Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  Vector sum;
  asm volatile("vaddps %2, %1, %0" : "=v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  return a + b;
#endif
}

// With AVX2 this takes every register.
struct PairedTile {
  Vector sums[kTileRows][2];

  HWY_INLINE void add_term(const float* a, const float* b) {
    const Vector weights[2] = {kAll.load(b), kAll.load(b + kLanes)};
    SATURA_UNROLL for (int i = 0; i < kTileRows; ++i) {
      const Vector x = splat(a[i * kPairedPitch]);
      SATURA_UNROLL for (int j = 0; j < 2; ++j) add_product(x, weights[j], sums[i][j]);
    }
  }

  HWY_INLINE void add_four(const float* a, const float* b) {
    Vector weights[4];
    SATURA_UNROLL for (int j = 0; j < 4; ++j) weights[j] = kAll.load(b + j * kLanes);
    SATURA_UNROLL for (int i = 0; i < kTileRows; ++i) {
      const Vector x = splat(a[i * kPairedPitch]);
      const Vector y = splat(a[i * kPairedPitch + 1]);
      SATURA_UNROLL for (int j = 0; j < 2; ++j) {
        const Vector left = ordered_sum(x, weights[2 + j]);
        add_product(left, ordered_sum(y, weights[j]), sums[i][j]);
      }
    }
    add_term(a + 2, b + 2 * kPanel);
    add_term(a + 3, b + 3 * kPanel);
  }
};

template <bool kPaired>
HWY_INLINE void sum_tile(const PairedPanel& panel, int64_t row, const char* ahead, int64_t step, PairedTile& tile) {
  SATURA_UNROLL for (int i = 0; i < kTileRows; ++i) {
    SATURA_UNROLL for (int j = 0; j < 2; ++j) {
      tile.sums[i][j] =
          kPaired ? splat(-panel.a.terms[row + i].pair_sum) - kAll.load(panel.pair_sums + j * kLanes) : splat(0);
    }
  }
  const float* a = panel.a.balanced + row * kPairedPitch;
  const float* const end = a + panel.a.depth;
  const float* b = panel.b;
  if constexpr (kPaired) {
    for (; a + 16 <= end; a = opaque(a + 16), b = opaque(b + 16 * kPanel), ahead += step) {
      SATURA_UNROLL for (int line = 0; line < 2; ++line) __builtin_prefetch(ahead + 64 * line, 0, 2);
      SATURA_UNROLL for (int k = 0; k < 16; k += 4) tile.add_four(a + k, b + k * kPanel);
    }
    for (; a + 4 <= end; a += 4, b += 4 * kPanel) tile.add_four(a, b);
  }
  for (; a < end; ++a, b += kPanel) tile.add_term(a, b);
}

template <bool kPaired, bool kWhole>
HWY_NOINLINE void multiply_tile(const PairedPanel& panel, int64_t row, const char* ahead, int64_t step) {
  if constexpr (kWhole) {
    SATURA_UNROLL for (int i = 0; i < kTileRows; ++i) __builtin_prefetch(panel.c[row + i], 1);
  }
  PairedTile tile;
  sum_tile<kPaired>(panel, row, ahead, step, tile);
  const Rows<const float> start = panel.start;
  const Rows<float> c = panel.c;
  const PairedRow* const terms = panel.a.terms + row;
  const Vector low = splat(panel.clamp.low);
  const Vector high = splat(panel.clamp.high);
  SATURA_UNROLL for (int j = 0; j < 2; ++j) {
    const Vector scales = kAll.load(panel.column_scales + j * kLanes);
    const auto store = [&](auto lanes) HWY_ATTR {
      SATURA_UNROLL for (int i = 0; i < kTileRows; ++i) {
        if (!kWhole && row + i >= panel.a.rows) continue;
        const Vector earlier = start.data != nullptr ? lanes.load(start[row + i] + j * kLanes) : splat(0);
        const Vector y = hn::MulAdd(tile.sums[i][j] * scales, splat(terms[i].scale), earlier);
        lanes.store(clamped(y, low, high), c[row + i] + j * kLanes);
      }
    };
    const int64_t left = panel.columns - j * kLanes;
    if (kWhole || left >= kLanes) {
      store(kAll);
    } else if (left > 0) {
      store(FirstLanes{left});
    }
  }
}

void multiply_pairs(const PairedPanel& panel) {
  const int64_t rows = panel.a.rows;
  const int64_t tiles = (rows + kTileRows - 1) / kTileRows;
  // Each tile fetches its share of the next panel, a step for every 16 of depth.
  const int64_t step = std::min<int64_t>(16 * kPanel * sizeof(float) / tiles + 1, 128);
  const auto* ahead = reinterpret_cast<const char*>(panel.upcoming);
  for (int64_t row = 0; row < rows; row += kTileRows, ahead += step * (panel.a.depth / 16)) {
    float pair_sums = 0;
    for (int i = 0; i < kTileRows; ++i) pair_sums += panel.a.terms[row + i].pair_sum;
    if (panel.pair_sums == nullptr || std::isnan(pair_sums)) {
      multiply_tile<false, false>(panel, row, ahead, step);
    } else if (row + kTileRows <= rows && panel.columns == kPanel) {
      multiply_tile<true, true>(panel, row, ahead, step);
    } else {
      multiply_tile<true, false>(panel, row, ahead, step);
    }
  }
}

}  // namespace
}  // namespace satura::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace satura::exec {

HWY_EXPORT(balance_panels);
HWY_EXPORT(balance_operand);
HWY_EXPORT(multiply_pairs);

void balance_weights(const PairedWeights& weights) { HWY_DYNAMIC_DISPATCH(balance_panels)(weights); }
void balance_rows(const PairedOperand& operand) { HWY_DYNAMIC_DISPATCH(balance_operand)(operand); }
void multiply_paired(const PairedPanel& panel) { HWY_DYNAMIC_DISPATCH(multiply_pairs)(panel); }

}  // namespace satura::exec
#endif
