#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace satura::extraction {

// Lists of indices, one a row, in two flat arrays.
class Rows {
 public:
  Rows() = default;
  // `entries(add)` calls `add(row, value)` for every entry. It runs twice, and each row keeps its order.
  template <class Entries>
  Rows(size_t row_count, const Entries& entries) : starts_(row_count + 2) {
    entries([&](uint32_t row, uint32_t) { ++starts_[row + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    values_.resize(starts_.back());
    entries([&](uint32_t row, uint32_t value) { values_[starts_[row + 1]++] = value; });
    starts_.pop_back();
  }

  uint32_t size() const { return static_cast<uint32_t>(starts_.size() - 1); }
  std::span<const uint32_t> operator[](uint32_t row) const {
    return {values_.data() + starts_[row], values_.data() + starts_[row + 1]};
  }

 private:
  std::vector<uint32_t> starts_{0};
  std::vector<uint32_t> values_;
};

}  // namespace satura::extraction
