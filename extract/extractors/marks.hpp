#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace satura::extraction {

// A set of indices that is emptied in constant time.
class Marks {
 public:
  explicit Marks(size_t size) : stamps_(size) {}

  bool contains(uint32_t index) const { return stamps_[index] == now_; }
  // Returns whether `index` is new.
  bool insert(uint32_t index) {
    if (contains(index)) return false;
    stamps_[index] = now_;
    return true;
  }
  void erase(uint32_t index) { stamps_[index] = 0; }
  void clear() {
    if (++now_ != 0) return;
    std::fill(stamps_.begin(), stamps_.end(), 0);
    now_ = 1;
  }

 private:
  std::vector<uint32_t> stamps_;
  uint32_t now_ = 1;
};

}  // namespace satura::extraction
