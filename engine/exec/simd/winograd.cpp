// Winograd's transforms, for the points 0, 1, -1, for the larger tile also 2, -2, and along a line 1/2, -1/2 too.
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

HWY_FLATTEN void line_inputs(const float* const* pixels, int64_t channels, Rows<float> points) {
  for_each_vector(0, channels, [&](int64_t c, auto lanes) HWY_ATTR {
    Vector d[kLinePoints];
    SATURA_UNROLL for (int i = 0; i < kLinePoints; ++i) d[i] = lanes.load(pixels[i] + c);
    const auto plus = [](Vector sum, float factor, Vector x) HWY_ATTR { return hn::MulAdd(splat(factor), x, sum); };
    const auto store_pair = [&](int at, Vector even, Vector odd) HWY_ATTR {
      lanes.store(even + odd, points[at] + c);
      lanes.store(even - odd, points[at + 1] + c);
    };
    const Vector middle = d[3] * splat(-2.5F);
    lanes.store(plus(d[0] - d[6], 5.25F, d[4] - d[2]), points[0] + c);
    store_pair(1, plus(d[2] + d[6], -4.25F, d[4]), plus(d[1] + d[5], -4.25F, d[3]));
    store_pair(3, plus(plus(d[6], 0.25F, d[2]), -1.25F, d[4]), plus(plus(middle, 0.5F, d[1]), 2, d[5]));
    store_pair(5, plus(plus(d[6], 4, d[2]), -5, d[4]), plus(plus(middle, 2, d[1]), 0.5F, d[5]));
    lanes.store(plus(d[7] - d[1], 5.25F, d[3] - d[5]), points[7] + c);
  });
}

template <int kSize>
HWY_FLATTEN void line_output_tile(Rows<const float> points, int64_t channels, const float* bias, Clamp clamp,
                                  float* const* pixels) {
  for_each_vector(0, channels, [&](int64_t c, auto lanes) HWY_ATTR {
    Vector m[kLinePoints];
    SATURA_UNROLL for (int i = 0; i < kLinePoints; ++i) m[i] = kAll.load(points[i] + c);
    const Vector shift = bias != nullptr ? lanes.load(bias + c) : splat(0);
    SATURA_UNROLL for (int i = 0; i < kSize; ++i) {
      const auto both = [&](int at) HWY_ATTR { return i % 2 == 0 ? m[at] + m[at + 1] : m[at] - m[at + 1]; };
      const auto power = static_cast<float>(1 << i);
      Vector y = hn::MulAdd(splat(1 / power), both(5), hn::MulAdd(splat(power), both(3), both(1)));
      if (i == 0 || i == kSize - 1) y = y + m[i == 0 ? 0 : 7];
      if (pixels[i] != nullptr) lanes.store(clamped(y + shift, splat(clamp.low), splat(clamp.high)), pixels[i] + c);
    }
  });
}

void line_outputs(int size, Rows<const float> points, int64_t channels, const float* bias, Clamp clamp,
                  float* const* pixels) {
  (size == 4 ? line_output_tile<4> : line_output_tile<6>)(points, channels, bias, clamp, pixels);
}

void line_weights(int size, Rows<const float> taps, int64_t count, int64_t channels, Rows<float> points) {
  constexpr float kPoints[] = {0, 1, -1, 2, -2, 0.5F, -0.5F};
  constexpr float kDivisors[] = {1, -4.5F, -4.5F, 90, 90, 45.0F / 32, 45.0F / 32};
  for (int64_t c = 0; c < channels; c += kLanes) {
    for (int i = 0; i + 1 < kLinePoints; ++i) {
      Vector sum = splat(0);
      for (int64_t tap = count; tap-- > 0;) sum = hn::MulAdd(sum, splat(kPoints[i]), kAll.load(taps[tap] + c));
      kAll.store(sum / splat(kDivisors[i]), points[i] + c);
    }
    kAll.store(count == kLinePoints + 1 - size ? kAll.load(taps[count - 1] + c) : splat(0),
               points[kLinePoints - 1] + c);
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
HWY_EXPORT(line_inputs);
HWY_EXPORT(line_outputs);
HWY_EXPORT(line_weights);

void line_winograd_input(const float* const* pixels, int64_t channels, Rows<float> points) {
  HWY_DYNAMIC_DISPATCH(line_inputs)(pixels, channels, points);
}

void line_winograd_output(int size, Rows<const float> points, int64_t channels, const float* bias, Clamp clamp,
                          float* const* pixels) {
  HWY_DYNAMIC_DISPATCH(line_outputs)(size, points, channels, bias, clamp, pixels);
}

void line_winograd_weights(int size, Rows<const float> taps, int64_t count, int64_t channels, Rows<float> points) {
  HWY_DYNAMIC_DISPATCH(line_weights)(size, taps, count, channels, points);
}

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
