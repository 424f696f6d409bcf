#include "rules/rewriting/table.hpp"

#include <algorithm>
#include <bit>

namespace satura::matching {

uint32_t Table::first_row_after(uint32_t generation) const {
  const auto start = std::partition_point(starts_.begin(), starts_.end(),
                                          [generation](const Start& s) { return s.generation <= generation; });
  return start == starts_.end() ? size_ : start->row;
}

const RowIndex& Table::index(const std::vector<uint32_t>& columns) {
  const auto found = std::find_if(indexes_.begin(), indexes_.end(), [&](auto& i) { return i.columns == columns; });
  RowIndex& index = found != indexes_.end() ? *found : indexes_.emplace_back(RowIndex{.columns = columns});
  extend(index);
  return index;
}

void Table::extend(RowIndex& index) const {
  if (index.heads.size() <= size_t{size_} * 3 / 2) {
    const size_t buckets = std::bit_ceil(size_t{size_} * 2 + 2);
    index.heads.clear();
    index.heads.resize(buckets);
    index.shift = 32 - std::countr_zero(buckets);
    index.next.clear();
  }
  auto number = static_cast<uint32_t>(index.next.size());
  index.next.resize(size_);
  for (; number < size_; ++number) {
    const uint32_t* cells = row(number);
    if (cells[kNodeColumn] == kStruck) continue;
    uint32_t hash = 0;
    for (const uint32_t column : index.columns) hash = RowIndex::extend_hash(hash, cells[column]);
    uint32_t& head = index.heads[hash >> index.shift];
    index.next[number] = head;
    head = number + 1;
  }
}

void Table::strike(uint32_t number) {
  const uint32_t node = row(number)[kNodeColumn];
  for (; number < size_ && row(number)[kNodeColumn] == node; ++number) {
    cells_[size_t{number} * width_ + kNodeColumn] = kStruck;
    ++struck_;
  }
}

void Table::tidy(LargeVector<uint32_t>& row_of_node) {
  if (struck_ <= size_ / 8) return;
  uint32_t kept = 0;
  auto start = starts_.begin();
  for (uint32_t number = 0; number < size_; ++number) {
    for (; start != starts_.end() && start->row == number; ++start) start->row = kept;
    const uint32_t node = row(number)[kNodeColumn];
    if (node == kStruck) continue;
    if (kept == 0 || row(kept - 1)[kNodeColumn] != node) row_of_node[node] = kept;
    if (kept != number) std::copy_n(row(number), width_, cells_.data() + size_t{kept} * width_);
    ++kept;
  }
  for (; start != starts_.end(); ++start) start->row = kept;
  size_ = kept;
  cells_.resize(size_t{kept} * width_);
  struck_ = 0;
  for (RowIndex& index : indexes_) index.heads.clear();
}

}  // namespace satura::matching
