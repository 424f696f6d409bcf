#include "frontends/python/native/parameters.hpp"

#include <algorithm>
#include <cstring>

namespace satura::python {
namespace {

#if defined(__x86_64__) && !defined(__clang__)
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
void subtract_scaled(float* values, const float* gradients, size_t count, float scale) {
#pragma omp simd
  for (size_t i = 0; i < count; ++i) values[i] -= scale * gradients[i];
}

}  // namespace

SharedParameters::SharedParameters(Program& program, std::span<float> shared, std::span<const int64_t> offsets)
    : own_(program.parameter_values()), shared_(shared) {
  if (own_.data() == shared_.data()) {
    stretches_.push_back({0, 0, own_.size()});
    return;
  }
  std::vector<Stretch> single;
  for (size_t i = 0; const Program::Parameter& parameter : program.parameters()) {
    single.push_back({parameter.offset, static_cast<size_t>(offsets[i++]), parameter.size});
  }
  std::ranges::sort(single, {}, &Stretch::own);
  for (const Stretch& next : single) {
    Stretch* last = stretches_.empty() ? nullptr : &stretches_.back();
    if (last != nullptr && last->own + last->size == next.own && last->shared + last->size == next.shared) {
      last->size += next.size;
    } else if (next.size > 0) {
      stretches_.push_back(next);
    }
  }
}

void SharedParameters::refresh() {
  if (own_.data() == shared_.data() || stretches_.empty()) return;
  const std::lock_guard lock(refreshing_);
  for (const auto& [own, shared, size] : stretches_) {
    const size_t bytes = size * sizeof(float);
    if (std::memcmp(&own_[own], &shared_[shared], bytes) != 0) std::memcpy(&own_[own], &shared_[shared], bytes);
  }
}

void SharedParameters::copy_gradients(const Call& call, float* target) const {
  if (own_.data() != shared_.data()) std::fill_n(target, shared_.size(), 0.0F);  // for the padding
  const float* gradients = call.gradient_values().data();
  for (const auto& [own, shared, size] : stretches_) std::copy_n(gradients + own, size, target + shared);
}

void SharedParameters::descend(const Call& call, float learning_rate) {
  const float* gradients = call.gradient_values().data();
  for (const auto& [own, shared, size] : stretches_) {
    subtract_scaled(shared_.data() + shared, gradients + own, size, learning_rate);
  }
}

}  // namespace satura::python
