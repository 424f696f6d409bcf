#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "engine/ir/arithmetic.hpp"

namespace satura::table {

template <class T>
struct MatrixView {
  const T* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride = columns;
  int64_t column_stride = 1;

  T at(int64_t row, int64_t column) const { return data[row * row_stride + column * column_stride]; }
  MatrixView transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

// Calls store(row, column, sum) for each element of the product. A few columns of `b` at a time are copied side by
// side, so that the inner loop is contiguous and its sums stay in registers.
template <class T, class Store>
void multiply_matrices(const MatrixView<T>& a, const MatrixView<T>& b, Store store) {
  using Wide = arithmetic::Wide<T>;
  constexpr int64_t kWidth = 16;
  std::vector<std::array<Wide, kWidth>> panel(b.rows);
  for (int64_t first = 0; first < b.columns; first += kWidth) {
    const int64_t width = std::min(kWidth, b.columns - first);
    for (int64_t k = 0; k < b.rows; ++k) {
      for (int64_t j = 0; j < width; ++j) panel[k][j] = b.at(k, first + j);
    }
    for (int64_t row = 0; row < a.rows; ++row) {
      std::array<Wide, kWidth> sums{};
      for (int64_t k = 0; k < b.rows; ++k) {
        const Wide factor = a.at(row, k);
#pragma GCC unroll 16
        for (int64_t j = 0; j < kWidth; ++j) sums[j] += factor * panel[k][j];
      }
      for (int64_t j = 0; j < width; ++j) store(row, first + j, sums[j]);
    }
  }
}

}  // namespace satura::table
