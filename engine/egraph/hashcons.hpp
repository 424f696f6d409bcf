#pragma once

#include <utility>

#include "engine/egraph/ids.hpp"
#include "engine/egraph/large_vector.hpp"

namespace satura {

// Folds two words into a running hash.
constexpr uint64_t mix_hash(uint64_t hash, uint32_t first, uint32_t second) {
  const uint64_t words = first | uint64_t{second} << 32;
  const auto product = static_cast<__uint128_t>(hash ^ words ^ 0xA0761D6478BD642F) * 0x9E3779B97F4A7C15;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// A set of ids whose keys live elsewhere: open addressing, linear probing, at most half full. A slot keeps its hash, so
// a probe reads only the keys that are likely to match, and growing reads none.
template <class Id>
class Hashcons {
 public:
  static constexpr Id kAbsent{UINT32_MAX};

  template <class Matches>
  Id find(uint32_t hash, Matches matches) const {
    for (size_t at = home(hash);; at = after(at)) {
      const Slot slot = slots_[at];
      if (slot.id == kAbsent || (slot.hash == hash && matches(slot.id))) return slot.id;
    }
  }

  void prefetch(uint32_t hash) const { __builtin_prefetch(&slots_[home(hash)]); }
  // The id that `find` would try first, so that its key can be prefetched.
  Id likely(uint32_t hash) const {
    const auto ends_at = [&](size_t at) { return (int{slots_[at].hash == hash} | int{slots_[at].id == kAbsent}) != 0; };
    // The first step is taken without a branch, which would be mispredicted one time in four.
    size_t at = (home(hash) + !ends_at(home(hash))) & mask_;
    while (!ends_at(at)) at = after(at);
    return slots_[at].id;
  }

  void insert(uint32_t hash, Id id) {
    if (2 * size_ > mask_) grow();
    place({hash, id});
    ++size_;
  }

  // `id` must be present. Later slots move back into the gap, so no tombstones pile up.
  void erase(uint32_t hash, Id id) {
    size_t gap = home(hash);
    while (slots_[gap].id != id) gap = after(gap);
    for (size_t at = after(gap); slots_[at].id != kAbsent; at = after(at)) {
      if (((at - home(slots_[at].hash)) & mask_) >= ((at - gap) & mask_)) {
        slots_[gap] = slots_[at];
        gap = at;
      }
    }
    slots_[gap] = {};
    --size_;
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    Id id = kAbsent;
  };

  size_t home(uint32_t hash) const { return hash & mask_; }
  size_t after(size_t at) const { return (at + 1) & mask_; }

  void place(Slot slot) {
    size_t at = home(slot.hash);
    while (slots_[at].id != kAbsent) at = after(at);
    slots_[at] = slot;
  }

  [[gnu::noinline]] void grow() {
    const LargeVector<Slot> old = std::exchange(slots_, LargeVector<Slot>(2 * slots_.size()));
    mask_ = slots_.size() - 1;
    for (const Slot slot : old) {
      if (slot.id != kAbsent) place(slot);
    }
  }

  LargeVector<Slot> slots_ = LargeVector<Slot>(16);
  size_t mask_ = 15;
  size_t size_ = 0;
};

}  // namespace satura
