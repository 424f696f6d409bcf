#pragma once

#include <cstdint>
#include <limits>

#include "engine/exec/fused/program.hpp"

// The inner loops, compiled for each SIMD target and chosen at run time. Sizes, offsets and pitches count floats.
// No loop touches memory beyond the elements that it is given.
namespace satura::exec {

// Floats in a vector of the target that runs. The environment variable SATURA_SIMD can rule out the wider targets.
int simd_lanes();

template <class T>
struct Rows {
  T* data;
  int64_t pitch;

  T* operator[](int64_t row) const { return data + row * pitch; }
};

// Bounds that a kernel applies as it stores. NaN passes.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  friend bool operator==(const Clamp&, const Clamp&) = default;
};

// The register tile of a product: at most this many vectors wide, and then this many rows high.
constexpr int widest_tile(int lanes) { return lanes == 16 ? 4 : 3; }
constexpr int tile_height(int lanes, int vectors) {
  return lanes == 16 ? (vectors == 4 ? 6 : 8) : (vectors == 1 ? 8 : 12 / vectors);
}

// c[i][j] = clamp(start[i][j] + sum over k of a[row_offsets[i] + depth_offsets[k]] * b[k][j]).
// The two tables make `a` any strided matrix, or the windows of a convolution, without a copy.
struct PanelProduct {
  const float* a;
  const int64_t* row_offsets;
  int64_t rows;
  const int64_t* depth_offsets;
  int64_t depth;
  bool in_fours;            // the depth offsets are consecutive within each group of four
  Rows<const float> b;      // readable in whole vectors
  int64_t columns;          // of one tile at most
  Rows<const float> start;  // null for zeros
  Rows<float> c;
  Clamp clamp;
  const float* upcoming;  // the next panel, which is fetched into the cache meanwhile
};
void multiply_panel(const PanelProduct& product);

// y[j] = sum over k of x[k] * matrix[j][k], and of x[k] * matrix[k][j].
void dot_rows(Rows<const float> matrix, const float* x, int64_t depth, float* y, int64_t count);
void combine_rows(Rows<const float> matrix, const float* x, int64_t depth, float* y, int64_t count);

// Winograd's F(size x size, 3 x 3), for a size of 2 or 4, on one tile. Its (size + 2)^2 points are in row-major order.
void winograd_input(int size, const float* const* pixels, int64_t channels, Rows<float> points);
// These two take `points` and `taps` in whole vectors. A null pixel lies outside the image; `bias` may be null.
void winograd_output(int size, Rows<const float> points, int64_t channels, const float* bias, Clamp clamp,
                     float* const* pixels);
void winograd_weights(int size, Rows<const float> taps, int64_t channels, Rows<float> points);

enum class WindowKind : uint8_t { Max, Average, AverageWithPads, Depthwise };

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
};

// The lines of an image, which wrap around in a ring. Line `first` is at its start, and none lies two turns further on.
struct ImageLines {
  Rows<const float> lines;
  int64_t pixel_pitch;
  int64_t first;
  int64_t ring;

  const float* operator[](int64_t y) const { return lines[y - first - (y - first < ring ? 0 : ring)]; }
};

// One output row of a pool or a depthwise convolution, channels last.
struct WindowRow {
  WindowKind kind;
  const WindowAxis& vertical;
  const WindowAxis& horizontal;
  int64_t channels;
  int64_t row;
  ImageLines input;
  Rows<float> output;    // the row's pixels
  const float* weights;  // [taps, channels]
  const float* bias;     // may be null
  const float* zeros;    // as many as channels, for a depthwise convolution
  Clamp clamp;
};
void slide_window(const WindowRow& row);

enum class Reducer : uint8_t { Sum, SumOfSquares, Product, Max, Min };
// y[i] = scale * the reduction of row i, and of column i. There is at least one element to reduce.
void reduce_rows(Reducer reducer, Rows<const float> x, int64_t rows, int64_t columns, float scale, float* y);
void reduce_columns(Reducer reducer, Rows<const float> x, int64_t rows, int64_t columns, float scale, float* y);

enum class RowFunction : uint8_t { Softmax, LogSoftmax, Standardize };
void normalize_rows(RowFunction function, Rows<const float> x, int64_t rows, int64_t columns, float epsilon,
                    Rows<float> y);

// These move the bits of any 4-byte type. y[i][j] is x[i][j], x[i][0], and x[j][i].
void copy_rows(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y);
void fill_rows(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y);
void transpose_rows(Rows<const float> x, int64_t rows, int64_t columns, Rows<float> y);

// The portable way to run a fused loop: an instruction at a time, on tiles that stay in the L1 cache.
inline constexpr int32_t kMostSlots = 512;
void interpret_loop(const Routine& routine, const Cursor* streams, int64_t rows, int64_t columns);

}  // namespace satura::exec
