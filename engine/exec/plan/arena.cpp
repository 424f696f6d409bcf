#include "engine/exec/plan/arena.hpp"

#include <map>

#include "engine/exec/plan/tiling.hpp"

namespace satura::exec {
namespace {

// Hands out the smallest gap that fits, and otherwise grows.
class Gaps {
 public:
  int64_t take(int64_t bytes) {
    int64_t offset = top_;
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const int64_t size = fit->first;
      offset = fit->second;
      remove(offset, size);
      if (size > bytes) insert(offset + bytes, size - bytes);
    } else {
      top_ += bytes;
    }
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    if (const auto next = by_offset_.find(offset + bytes); next != by_offset_.end()) {
      bytes += next->second;
      remove(next->first, next->second);
    }
    if (const auto after = by_offset_.lower_bound(offset); after != by_offset_.begin()) {
      if (const auto [start, size] = *std::prev(after); start + size == offset) {
        remove(start, size);
        offset = start;
        bytes += size;
      }
    }
    if (offset + bytes == top_) {
      top_ = offset;
    } else {
      insert(offset, bytes);
    }
  }

  int64_t top() const { return top_; }

 private:
  void insert(int64_t offset, int64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
  void remove(int64_t offset, int64_t bytes) {
    by_offset_.erase(offset);
    by_size_.erase({bytes, offset});
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t top_ = 0;
};

}  // namespace

ArenaLayout lay_out_arena(const Plan& plan) {
  std::vector<const Step*> last_use(plan.buffers.size());
  for (const Step& step : plan.steps) for_each_buffer(step, [&](BufferId id) { last_use[id] = &step; });
  const auto size_of_buffer = [&](BufferId id) {
    return round_up(std::max<int64_t>(plan.buffers[id].bytes, 1), kAlignment);
  };

  ArenaLayout layout{std::vector<int64_t>(plan.buffers.size())};
  std::vector<bool> held(plan.buffers.size());
  Gaps gaps;
  for (const Step& step : plan.steps) {
    for_each_buffer(step, [&](BufferId id) {
      if (held[id] || plan.buffers[id].storage != Storage::Arena) return;
      held[id] = true;
      layout.offsets[id] = gaps.take(size_of_buffer(id));
    });
    layout.bytes = std::max(layout.bytes, gaps.top());
    for_each_buffer(step, [&](BufferId id) {
      if (!held[id] || last_use[id] != &step) return;
      held[id] = false;
      gaps.give_back(layout.offsets[id], size_of_buffer(id));
    });
  }
  return layout;
}

}  // namespace satura::exec
