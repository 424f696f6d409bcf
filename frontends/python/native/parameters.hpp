#pragma once

#include <mutex>

#include "frontends/api/program.hpp"

namespace satura::python {

// Each specialization of a graph packs its parameters in its own way. This ties one to the array that they all share.
class SharedParameters {
 public:
  // Parameter i starts at offsets[i] in `shared`, which may be the program's own memory.
  SharedParameters(Program& program, std::span<float> shared, std::span<const int64_t> offsets);

  // Brings the program's values up to date. It writes nothing if they are, so that calls may overlap.
  void refresh();
  // Into an array that is laid out like the shared one.
  void copy_gradients(const Call& call, float* target) const;
  // One step of gradient descent on the shared values.
  void descend(const Call& call, float learning_rate);

 private:
  // Elements that lie in a row on both sides.
  struct Stretch {
    size_t own;
    size_t shared;
    size_t size;
  };

  std::span<float> own_;
  std::span<float> shared_;
  std::vector<Stretch> stretches_;
  std::mutex refreshing_;
};

}  // namespace satura::python
