#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace satura {

// A range for `for` loops over positions in a table or a linked list. `Path` has `next(position)`, `skips(position)`
// and `at(position)`. A walk holds positions and no pointers into the tables, so they may grow under it.
template <class Path>
class Walk {
 public:
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = decltype(std::declval<Path>().at(0));
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = value_type;

    Iterator(Path path, uint32_t position, uint32_t end) : path_(path), position_(position), end_(end) { settle(); }

    value_type operator*() const { return path_.at(position_); }
    bool operator==(const Iterator& other) const { return position_ == other.position_; }
    Iterator& operator++() {
      position_ = path_.next(position_);
      settle();
      return *this;
    }

   private:
    void settle() {
      while (position_ != end_ && path_.skips(position_)) position_ = path_.next(position_);
    }

    Path path_;
    uint32_t position_;
    uint32_t end_;
  };

  Walk(Path path, uint32_t first, uint32_t end) : path_(path), first_(first), end_(end) {}

  Iterator begin() const { return {path_, first_, end_}; }
  Iterator end() const { return {path_, end_, end_}; }
  bool empty() const { return begin() == end(); }

 private:
  Path path_;
  uint32_t first_;
  uint32_t end_;
};

}  // namespace satura
