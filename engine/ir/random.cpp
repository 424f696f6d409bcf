#include "engine/ir/random.hpp"

#include <atomic>
#include <cmath>
#include <numbers>

#include "engine/ir/hash.hpp"

namespace satura {
namespace {

std::atomic<uint64_t> streams_handed_out = 0;

}  // namespace

RandomStream::RandomStream(uint64_t seed) : key_(hash_word(0, seed)) {}

uint64_t RandomStream::bits() { return hash_word(key_, ++count_ * 0x9e3779b97f4a7c15); }

double RandomStream::uniform() { return static_cast<double>(bits() >> 40) * 0x1p-24; }

// Box and Muller's transform.
double RandomStream::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

RandomStream next_random_stream(uint64_t seed) {
  return RandomStream(hash_word(hash_word(0, seed), streams_handed_out++));
}

void restart_random_streams() { streams_handed_out = 0; }

}  // namespace satura
