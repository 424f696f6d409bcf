#include "engine/ir/strided.hpp"

#include <cstring>

#include "engine/ir/geometry.hpp"

namespace satura {
namespace {

template <size_t kBytes>
void copy_runs(Runs run, const std::byte* from, std::byte* to) {
  constexpr auto kSize = static_cast<int64_t>(kBytes);
  for (; run; ++run) {
    const std::byte* source = from + run.at(0) * kSize;
    std::byte* target = to + run.at(1) * kSize;
    const int64_t source_step = run.step(0) * kSize;
    const int64_t target_step = run.step(1) * kSize;
    if (source_step == kSize && target_step == kSize) {
      std::memcpy(target, source, run.length() * kSize);
      continue;
    }
    for (int64_t i = 0, length = run.length(); i < length; ++i) {
      std::memcpy(target + i * target_step, source + i * source_step, kBytes);
    }
  }
}

}  // namespace

Runs::Runs(const Shape& shape, std::initializer_list<Shape> strides) {
  for (size_t i = 0; i < shape.size(); ++i) {
    total_ *= shape[i];
    if (shape[i] == 1) continue;
    Axis axis{shape[i]};
    bool merges = true;
    for (size_t array = 0; array < strides.size(); ++array) {
      axis.strides[array] = strides.begin()[array][i];
      merges = merges && run_.strides[array] == axis.strides[array] * axis.size;
    }
    if (merges) {
      axis.size *= run_.size;
    } else if (run_.size != 1) {
      outer_.push_back(run_);
    }
    run_ = axis;
  }
}

void Runs::operator++() {
  position_ += run_.size;
  for (size_t i = outer_.size(); i-- > 0;) {
    Axis& axis = outer_[i];
    const int64_t move = axis.index + 1 < axis.size ? 1 : -axis.index;
    axis.index += move;
    for (size_t array = 0; array < offsets_.size(); ++array) offsets_[array] += move * axis.strides[array];
    if (move == 1) return;
  }
}

void copy_block(const Shape& shape, const Tensor& from, const Layout& source, Tensor& to, const Layout& target) {
  const Runs runs(shape, {source.strides, target.strides});
  if (!runs) return;
  const size_t size = size_of(from.dtype());
  const auto copy = size == 1 ? copy_runs<1> : size == 2 ? copy_runs<2> : size == 4 ? copy_runs<4> : copy_runs<8>;
  copy(runs, from.bytes() + source.offset * size, to.mutable_bytes() + target.offset * size);
}

void copy_block(const Shape& shape, const Tensor& from, const Layout& source, Tensor& to) {
  copy_block(shape, from, source, to, {strides_of(shape)});
}

void copy_elements(const Tensor& from, int64_t source, Tensor& to, int64_t target, int64_t count) {
  const size_t size = size_of(from.dtype());
  std::memcpy(to.mutable_bytes() + target * size, from.bytes() + source * size, count * size);
}

void broadcast_into(const Tensor& from, Tensor& to) {
  copy_block(to.shape(), from, {broadcast_strides(from.shape(), to.shape())}, to);
}

}  // namespace satura
