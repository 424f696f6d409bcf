#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/exec/simd/copies.cpp"
#include <hwy/foreach_target.h>

#include "engine/exec/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace satura::exec::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void copy(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y) {
  for (int64_t i = 0; i < rows; ++i) {
    if (columns >= 1024) {
      std::memcpy(y[i], x[i], columns * sizeof(float));
    } else {
      for_each_vector(0, columns, [&](int64_t j, auto lanes) HWY_ATTR { lanes.store(lanes.load(x[i] + j), y[i] + j); });
    }
  }
}

HWY_FLATTEN void fill(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y) {
  for (int64_t i = 0; i < rows; ++i) {
    const Vector value = splat(*x[i]);
    for_each_vector(0, columns, [&](int64_t j, auto lanes) HWY_ATTR { lanes.store(value, y[i] + j); });
  }
}

HWY_INLINE void transpose_elements(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y) {
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t i = 0; i < rows; ++i) std::memcpy(y[i] + j, x[j] + i, sizeof(float));
  }
}

HWY_INLINE void transpose_square(Rows<const float> x, Rows<float> y) {
#if HWY_TARGET == HWY_SCALAR
  transpose_elements(x, 4, 4, y);
#else
  const hn::FixedTag<float, 4> four;
  const auto a = hn::LoadU(four, x[0]);
  const auto b = hn::LoadU(four, x[1]);
  const auto c = hn::LoadU(four, x[2]);
  const auto d = hn::LoadU(four, x[3]);
  const auto ac_low = hn::InterleaveLower(four, a, c);
  const auto bd_low = hn::InterleaveLower(four, b, d);
  const auto ac_high = hn::InterleaveUpper(four, a, c);
  const auto bd_high = hn::InterleaveUpper(four, b, d);
  hn::StoreU(hn::InterleaveLower(four, ac_low, bd_low), four, y[0]);
  hn::StoreU(hn::InterleaveUpper(four, ac_low, bd_low), four, y[1]);
  hn::StoreU(hn::InterleaveLower(four, ac_high, bd_high), four, y[2]);
  hn::StoreU(hn::InterleaveUpper(four, ac_high, bd_high), four, y[3]);
#endif
}

// In blocks, so that each cache line of either side is used up while it is in the cache.
void transpose(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y) {
  constexpr int64_t kBlock = 32;
  const int64_t even_rows = rows / 4 * 4;
  const int64_t even_columns = columns / 4 * 4;
  for (int64_t top = 0; top < even_rows; top += kBlock) {
    for (int64_t left = 0; left < even_columns; left += kBlock) {
      for (int64_t i = top; i < std::min(top + kBlock, even_rows); i += 4) {
        for (int64_t j = left; j < std::min(left + kBlock, even_columns); j += 4) {
          transpose_square({x[j] + i, x.pitch}, {y[i] + j, y.pitch});
        }
      }
    }
  }
  if (even_columns < columns) {
    transpose_elements({x[even_columns], x.pitch}, even_rows, columns - even_columns, {y[0] + even_columns, y.pitch});
  }
  if (even_rows < rows) {
    transpose_elements({x[0] + even_rows, x.pitch}, rows - even_rows, columns, {y[even_rows], y.pitch});
  }
}

}  // namespace
}  // namespace satura::exec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace satura::exec {

HWY_EXPORT(copy);
HWY_EXPORT(fill);
HWY_EXPORT(transpose);

void copy_rows(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y) {
  HWY_DYNAMIC_DISPATCH(copy)(x, rows, columns, y);
}

void fill_rows(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y) {
  HWY_DYNAMIC_DISPATCH(fill)(x, rows, columns, y);
}

void transpose_rows(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y) {
  HWY_DYNAMIC_DISPATCH(transpose)(x, rows, columns, y);
}

}  // namespace satura::exec
#endif
