#pragma once

#include <cstdint>

namespace satura {

// Seeded random numbers. The standard library's distributions differ between its implementations; these do not.
class RandomStream {
 public:
  explicit RandomStream(uint64_t seed);

  uint64_t bits();
  // In [0, 1), and exactly a float.
  double uniform();
  double normal();

 private:
  uint64_t key_;
  uint64_t count_ = 0;
};

// The stream for one evaluation of a random operator. Each call gives another, in the same order in every process.
RandomStream next_random_stream(uint64_t seed);
// Starts that order again, so that two graphs with the same random operators can be compared.
void restart_random_streams();

}  // namespace satura
