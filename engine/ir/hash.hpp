#pragma once

#include <cstdint>
#include <cstring>

namespace satura {

// Folds `word` into `state`, by SplitMix64's finalizer. The same on every machine, unlike std::hash.
constexpr uint64_t hash_word(uint64_t state, uint64_t word) {
  uint64_t x = (state ^ word) + 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Words are mixed apart and then summed, so that a large tensor is not one long chain of multiplications.
inline uint64_t hash_memory(uint64_t state, const void* data, size_t size) {
  const auto* bytes = static_cast<const unsigned char*>(data);
  uint64_t sum = size;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= size; at += sizeof word) {
    std::memcpy(&word, bytes + at, sizeof word);
    sum += hash_word(at * 0xd1342543de82ef95, word);
  }
  uint64_t tail = 0;
  for (; at < size; ++at) tail = tail << 8 | bytes[at];
  return hash_word(hash_word(state, sum), tail);
}

}  // namespace satura
