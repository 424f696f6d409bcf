// Pools, depthwise convolutions and interpolation, with the channels in the lanes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/exec/simd/windows.cpp"
#include <hwy/foreach_target.h>

#include "engine/exec/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace satura::exec::HWY_NAMESPACE {
namespace {

// The taps of one window that fall inside the input.
struct Taps {
  int64_t first;
  int64_t count;
  int64_t position;  // of the first, in the input
  int64_t with_pads;
};

HWY_INLINE Taps taps_at(const WindowAxis& axis, int64_t output) {
  const int64_t start = output * axis.stride - axis.pad_begin;
  const auto before = [&](int64_t limit) {
    const int64_t room = std::max<int64_t>(limit - start, 0);
    return std::min(axis.dilation == 1 ? room : (room + axis.dilation - 1) / axis.dilation, axis.kernel);
  };
  const int64_t first = before(0);
  const int64_t count = before(axis.input) - first;
  return {first, count, count > 0 ? start + first * axis.dilation : 0, before(axis.input + axis.pad_end)};
}

// kPixels neighbouring outputs whose windows have the same taps, for kWidth vectors of channels from `channel`.
template <WindowKind kKind, int kPixels, int kWidth, class Lanes>
HWY_INLINE void window_block(const WindowRow& row, const Taps& down, const Taps& across, int64_t x, int64_t channel,
                             Lanes lanes) {
  Vector sums[kPixels][kWidth];
  SATURA_UNROLL for (int j = 0; j < kWidth; ++j) {
    Vector start = splat(kKind == WindowKind::Max ? -std::numeric_limits<float>::infinity() : 0);
    if (kKind == WindowKind::Depthwise && row.bias != nullptr) start = lanes.load(row.bias + channel + j * kLanes);
    SATURA_UNROLL for (int i = 0; i < kPixels; ++i) sums[i][j] = start;
  }
  const int64_t next_pixel = row.horizontal.stride * row.input.pixel_pitch;
  const int64_t next_tap = row.horizontal.dilation * row.input.pixel_pitch;
  for (int64_t ky = 0; ky < down.count; ++ky) {
    const float* line = row.input[down.position + ky * row.vertical.dilation];
    int64_t at = across.position * row.input.pixel_pitch + channel;
    int64_t tap = ((down.first + ky) * row.horizontal.kernel + across.first) * row.channels + channel;
    for (int64_t kx = 0; kx < across.count; ++kx, at += next_tap, tap += row.channels) {
      SATURA_UNROLL for (int j = 0; j < kWidth; ++j) {
        const Vector weight = kKind == WindowKind::Depthwise ? lanes.load(row.weights + tap + j * kLanes) : splat(1);
        SATURA_UNROLL for (int i = 0; i < kPixels; ++i) {
          const Vector value = lanes.load(line + at + i * next_pixel + j * kLanes);
          sums[i][j] = kKind == WindowKind::Max ? greatest(value, sums[i][j]) : hn::MulAdd(value, weight, sums[i][j]);
        }
      }
    }
  }
  const int64_t taps = row.kind == WindowKind::Average ? down.count * across.count : down.with_pads * across.with_pads;
  const Vector low = splat(row.clamp.low);
  const Vector high = splat(row.clamp.high);
  const Rows<float> output{row.output[x] + channel, row.output.pitch};
  SATURA_UNROLL for (int i = 0; i < kPixels; ++i) {
    SATURA_UNROLL for (int j = 0; j < kWidth; ++j) {
      const Vector y = kKind == WindowKind::Average ? sums[i][j] / splat(static_cast<float>(taps)) : sums[i][j];
      lanes.store(clamped(y, low, high), output[i] + j * kLanes);
    }
  }
}

template <WindowKind kKind, int kPixels>
HWY_NOINLINE HWY_FLATTEN void window_pixels(const WindowRow& row, const Taps& down, const Taps& across, int64_t x) {
  constexpr int kWidth = kPixels == 1 ? 4 : 2;
  int64_t channel = 0;
  for (; channel + kWidth * kLanes <= row.channels; channel += kWidth * kLanes) {
    window_block<kKind, kPixels, kWidth>(row, down, across, x, channel, kAll);
  }
  for_each_vector(channel, row.channels, [&](int64_t at, auto lanes) HWY_ATTR {
    window_block<kKind, kPixels, 1>(row, down, across, x, at, lanes);
  });
}

template <WindowKind kKind>
void window_row(const WindowRow& row) {
  constexpr int kPixels = 4;
  const WindowAxis& axis = row.horizontal;
  const Taps down = taps_at(row.vertical, row.row);
  for (int64_t x = 0; x < axis.output;) {
    const Taps across = taps_at(axis, x);
    const bool inside = across.count == axis.kernel && x + kPixels <= axis.output &&
                        taps_at(axis, x + kPixels - 1).count == axis.kernel;
    (inside ? window_pixels<kKind, kPixels> : window_pixels<kKind, 1>)(row, down, across, x);
    x += inside ? kPixels : 1;
  }
}

// The taps of one line, kTaps at a time, for kDepthwisePixels outputs.
template <int kTaps, int kStride, class Lanes>
HWY_INLINE void add_taps(const float* const* pixels, Rows<const float> weights, int64_t channel, Lanes lanes,
                         Vector* sums) {
  Vector taps[kTaps];
  SATURA_UNROLL for (int k = 0; k < kTaps; ++k) taps[k] = lanes.load(weights[k] + channel);
  SATURA_UNROLL for (int j = 0; j < (kDepthwisePixels - 1) * kStride + kTaps; ++j) {
    const Vector value = lanes.load(pixels[j] + channel);
    SATURA_UNROLL for (int i = 0; i < kDepthwisePixels; ++i) {
      const int k = j - i * kStride;
      if (k >= 0 && k < kTaps) add_product(value, taps[k], sums[i]);
    }
  }
}

// Outputs that are one dilation apart share their inputs, each loaded once through a table of pixels in which the
// padding points at zeros. A kKernel of 0 stands for any.
template <int kKernel, int kStride>
HWY_FLATTEN void depthwise_pixels(const WindowRow& row, const Taps& down, int64_t x) {
  const WindowAxis across = row.horizontal;
  const int64_t kernel = kKernel > 0 ? kKernel : across.kernel;
  const int64_t span = (kDepthwisePixels - 1) * kStride + kernel;
  const float* pixels[kMostTablePixels];
  for (int64_t ky = 0; ky < down.count; ++ky) {
    const float* const line = row.input[down.position + ky * row.vertical.dilation];
    for (int64_t j = 0, at = x * kStride - across.pad_begin; j < span; ++j, at += across.dilation) {
      const bool inside = static_cast<uint64_t>(at) < static_cast<uint64_t>(across.input);
      pixels[ky * span + j] = inside ? line + at * row.input.pixel_pitch : row.zeros;
    }
  }
  const float* const bias = row.bias != nullptr ? row.bias : row.zeros;
  const Rows<const float> weights{row.weights + down.first * kernel * row.channels, row.channels};
  const Vector low = splat(row.clamp.low);
  const Vector high = splat(row.clamp.high);
  const Rows<float> output{row.output[x], row.output.pitch * across.dilation};
  const int64_t left = across.output - x;
  const int64_t lines = down.count;
  for_each_vector(0, row.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
    constexpr int kTaps = kKernel > 0 ? kKernel : 6;
    Vector sums[kDepthwisePixels];
    SATURA_UNROLL for (Vector& sum : sums) sum = lanes.load(bias + channel);
    for (int64_t ky = 0; ky < lines; ++ky) {
      const auto taps = [&](int64_t k) { return Rows<const float>{weights[ky * kernel + k], weights.pitch}; };
      int64_t k = 0;
      for (; k + kTaps <= kernel; k += kTaps)
        add_taps<kTaps, kStride>(pixels + ky * span + k, taps(k), channel, lanes, sums);
      for (; k < kernel; ++k) add_taps<1, kStride>(pixels + ky * span + k, taps(k), channel, lanes, sums);
    }
    SATURA_UNROLL for (int i = 0; i < kDepthwisePixels; ++i) {
      if (i * across.dilation < left) lanes.store(clamped(sums[i], low, high), output[i] + channel);
    }
  });
}

template <int kStride>
void depthwise_row(const WindowRow& row) {
  const WindowAxis& axis = row.horizontal;
  const auto run = axis.kernel == 3   ? depthwise_pixels<3, kStride>
                   : axis.kernel == 5 ? depthwise_pixels<5, kStride>
                   : axis.kernel == 7 ? depthwise_pixels<7, kStride>
                                      : depthwise_pixels<0, kStride>;
  const Taps down = taps_at(row.vertical, row.row);
  for (int64_t first = 0; first < axis.output; first += kDepthwisePixels * axis.dilation) {
    for (int64_t x = first; x < std::min(first + axis.dilation, axis.output); ++x) run(row, down, x);
  }
}

void slide(const WindowRow& row) {
  if (row.kind == WindowKind::Max) return window_row<WindowKind::Max>(row);
  if (row.kind != WindowKind::Depthwise) return window_row<WindowKind::Average>(row);
  if (!shares_pixels(row.vertical, row.horizontal)) return window_row<WindowKind::Depthwise>(row);
  row.horizontal.stride == 1 ? depthwise_row<1>(row) : depthwise_row<2>(row);
}

void blend(const RowBlend& rows) {
  const auto source = [&](int64_t tap, int64_t i) {
    return rows.x + std::clamp<int64_t>(rows.places[tap][i], 0, rows.length - 1) * rows.columns;
  };
  for (int64_t i = 0; i < rows.rows; ++i) {
    float* const y = rows.y + i * rows.columns;
    if (rows.columns == 1) {
      float sum = *source(0, i) * rows.weights[0][i];
      for (int64_t tap = 1; tap < rows.taps; ++tap) sum += *source(tap, i) * rows.weights[tap][i];
      *y = sum;
      continue;
    }
    for (int64_t tap = 0; tap < rows.taps; ++tap) {
      const float* const x = source(tap, i);
      const Vector weight = splat(rows.weights[tap][i]);
      for_each_vector(0, rows.columns, [&](int64_t j, auto lanes) HWY_ATTR {
        const Vector term = lanes.load(x + j) * weight;
        lanes.store(tap == 0 ? term : term + lanes.load(y + j), y + j);
      });
    }
  }
}

}  // namespace
}  // namespace satura::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace satura::exec {

HWY_EXPORT(slide);
HWY_EXPORT(blend);

void slide_window(const WindowRow& row) { HWY_DYNAMIC_DISPATCH(slide)(row); }
void blend_rows(const RowBlend& rows) { HWY_DYNAMIC_DISPATCH(blend)(rows); }

}  // namespace satura::exec
#endif
