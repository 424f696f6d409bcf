#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace satura {

// A block of memory that grows. A big one lies on huge pages where the system has them, and moves by remapping. An
// e-graph's tables are read at random, and would otherwise spend much of their time on page faults and TLB misses.
class LargeBlock {
 public:
  LargeBlock() = default;
  LargeBlock(LargeBlock&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
  LargeBlock& operator=(LargeBlock&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~LargeBlock();

  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  // To at least `bytes`, and at least twice its size. The contents stay.
  void grow(size_t bytes);

 private:
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

// The part of std::vector that the engine needs, on a LargeBlock.
template <class T>
class LargeVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  LargeVector() = default;
  explicit LargeVector(size_t size) { resize(size); }
  LargeVector(LargeVector&& other) noexcept : block_(std::move(other.block_)), size_(std::exchange(other.size_, 0)) {}
  LargeVector& operator=(LargeVector&& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return static_cast<T*>(block_.data()); }
  const T* data() const { return static_cast<const T*>(block_.data()); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

  // Appends `count` elements for the caller to set, and returns the first.
  T* extend(size_t count) {
    if ((size_ + count) * sizeof(T) > block_.bytes()) [[unlikely]]
      block_.grow((size_ + count) * sizeof(T));
    return data() + std::exchange(size_, size_ + count);
  }
  void push_back(T value) { *extend(1) = value; }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }
  void resize(size_t size) {
    const size_t added = size - std::min(size, size_);
    std::fill_n(extend(added), added, T{});
    size_ = size;
  }

 private:
  LargeBlock block_;
  size_t size_ = 0;
};

}  // namespace satura
