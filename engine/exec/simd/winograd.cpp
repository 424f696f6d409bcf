// Winograd's transforms, for the points 0, 1, -1, and for the larger tile also 2, -2.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/exec/simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "engine/exec/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace satura::exec::HWY_NAMESPACE {
namespace {

template <int kSize>
HWY_INLINE void input_line(const Vector* d, Vector* v) {
  if constexpr (kSize == 2) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  } else {
    const Vector four = splat(4);
    const Vector two = splat(2);
    const Vector even = d[4] - d[2];
    const Vector odd = d[3] - d[1];
    const Vector even_far = hn::NegMulAdd(four, d[2], d[4]);
    const Vector odd_far = hn::NegMulAdd(four, d[1], d[3]);
    v[0] = hn::MulAdd(four, d[0] - d[2], even);
    v[1] = even_far + odd_far;
    v[2] = even_far - odd_far;
    v[3] = hn::MulAdd(two, odd, even);
    v[4] = hn::NegMulAdd(two, odd, even);
    v[5] = hn::NegMulAdd(four, odd, d[5] - d[3]);
  }
}

template <int kSize>
HWY_INLINE void output_line(const Vector* m, Vector* y) {
  const Vector sum = m[1] + m[2];
  const Vector difference = m[1] - m[2];
  if constexpr (kSize == 2) {
    y[0] = m[0] + sum;
    y[1] = difference + m[3];
  } else {
    const Vector far_sum = m[3] + m[4];
    const Vector far_difference = m[3] - m[4];
    y[0] = m[0] + sum + far_sum;
    y[1] = hn::MulAdd(splat(2), far_difference, difference);
    y[2] = hn::MulAdd(splat(4), far_sum, sum);
    y[3] = hn::MulAdd(splat(8), far_difference, difference + m[5]);
  }
}

template <int kSize>
HWY_INLINE void weight_line(const Vector* g, Vector* u) {
  if constexpr (kSize == 2) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * splat(0.5F);
    u[2] = (g[0] + g[2] - g[1]) * splat(0.5F);
    u[3] = g[2];
  } else {
    const Vector far = hn::MulAdd(splat(4), g[2], g[0]);
    u[0] = g[0] * splat(0.25F);
    u[1] = (g[0] + g[2] + g[1]) / splat(-6);
    u[2] = (g[0] + g[2] - g[1]) / splat(-6);
    u[3] = hn::MulAdd(splat(2), g[1], far) / splat(24);
    u[4] = hn::NegMulAdd(splat(2), g[1], far) / splat(24);
    u[5] = g[2];
  }
}

// Takes a square of kFrom to one of kTo: `line` along the rows, then along the columns.
template <int kFrom, int kTo, void (*kLine)(const Vector*, Vector*), class Load, class Store>
HWY_INLINE void transform(const Load& load, const Store& store) {
  Vector half[kFrom][kTo];
  Vector from[kFrom];
  Vector to[kTo];
  SATURA_UNROLL for (int i = 0; i < kFrom; ++i) {
    SATURA_UNROLL for (int j = 0; j < kFrom; ++j) from[j] = load(i * kFrom + j);
    kLine(from, half[i]);
  }
  SATURA_UNROLL for (int j = 0; j < kTo; ++j) {
    SATURA_UNROLL for (int i = 0; i < kFrom; ++i) from[i] = half[i][j];
    kLine(from, to);
    SATURA_UNROLL for (int i = 0; i < kTo; ++i) store(i * kTo + j, to[i]);
  }
}

template <int kSize>
HWY_FLATTEN void input_tile(const float* const* pixels, int64_t channels, Rows<float> points) {
  for_each_vector(0, channels, [&](int64_t c, auto lanes) HWY_ATTR {
    transform<kSize + 2, kSize + 2, input_line<kSize>>([&](int at) HWY_ATTR { return lanes.load(pixels[at] + c); },
                                                       [&](int at, Vector x)
                                                           HWY_ATTR { lanes.store(x, points[at] + c); });
  });
}

template <int kSize>
HWY_FLATTEN void output_tile(Rows<const float> points, int64_t channels, const float* bias, Clamp clamp,
                             float* const* pixels) {
  for_each_vector(0, channels, [&](int64_t c, auto lanes) HWY_ATTR {
    const Vector shift = bias != nullptr ? lanes.load(bias + c) : splat(0);
    const auto store = [&](int at, Vector y) HWY_ATTR {
      if (pixels[at] != nullptr) lanes.store(clamped(y + shift, splat(clamp.low), splat(clamp.high)), pixels[at] + c);
    };
    transform<kSize + 2, kSize, output_line<kSize>>([&](int at) HWY_ATTR { return kAll.load(points[at] + c); }, store);
  });
}

template <int kSize>
HWY_FLATTEN void weight_tile(Rows<const float> taps, int64_t channels, Rows<float> points) {
  for (int64_t c = 0; c < channels; c += kLanes) {
    transform<3, kSize + 2, weight_line<kSize>>([&](int at) HWY_ATTR { return kAll.load(taps[at] + c); },
                                                [&](int at, Vector u) HWY_ATTR { kAll.store(u, points[at] + c); });
  }
}

void inputs(int size, const float* const* pixels, int64_t channels, Rows<float> points) {
  (size == 2 ? input_tile<2> : input_tile<4>)(pixels, channels, points);
}

void outputs(int size, Rows<const float> points, int64_t channels, const float* bias, Clamp clamp,
             float* const* pixels) {
  (size == 2 ? output_tile<2> : output_tile<4>)(points, channels, bias, clamp, pixels);
}

void weights(int size, Rows<const float> taps, int64_t channels, Rows<float> points) {
  (size == 2 ? weight_tile<2> : weight_tile<4>)(taps, channels, points);
}

}  // namespace
}  // namespace satura::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace satura::exec {

HWY_EXPORT(inputs);
HWY_EXPORT(outputs);
HWY_EXPORT(weights);

void winograd_input(int size, const float* const* pixels, int64_t channels, Rows<float> points) {
  HWY_DYNAMIC_DISPATCH(inputs)(size, pixels, channels, points);
}

void winograd_output(int size, Rows<const float> points, int64_t channels, const float* bias, Clamp clamp,
                     float* const* pixels) {
  HWY_DYNAMIC_DISPATCH(outputs)(size, points, channels, bias, clamp, pixels);
}

void winograd_weights(int size, Rows<const float> taps, int64_t channels, Rows<float> points) {
  HWY_DYNAMIC_DISPATCH(weights)(size, taps, channels, points);
}

}  // namespace satura::exec
#endif
