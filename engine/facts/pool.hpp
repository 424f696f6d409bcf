#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>

namespace satura {

// Numbers distinct values from 0. T has `==` and `hash()`. References stay valid as the pool grows.
template <class T>
class Pool {
 public:
  uint32_t intern(const T& value) {
    const size_t hash = value.hash();
    for (auto [at, end] = numbers_.equal_range(hash); at != end; ++at) {
      if (values_[at->second] == value) return at->second;
    }
    values_.push_back(value);
    return numbers_.emplace(hash, static_cast<uint32_t>(values_.size() - 1))->second;
  }

  const T& operator[](uint32_t number) const { return values_[number]; }

 private:
  std::deque<T> values_;
  std::unordered_multimap<size_t, uint32_t> numbers_;
};

}  // namespace satura
