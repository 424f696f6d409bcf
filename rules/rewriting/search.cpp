#include "rules/rewriting/search.hpp"

#include <algorithm>

namespace satura::matching {
namespace {

// Recurses once for each node of the pattern, whose size `check_rewrite` bounds.
class Join {
 public:
  Join(const Plan& plan, const MatchSink& sink)
      : sink_(sink),
        last_(&plan.loops.back()),
        width_(plan.query->match_width),
        registers_(plan.query->registers),
        matches_(kMatchesAtOnce * width_),
        free_(matches_.data()),
        full_(free_ + matches_.size()) {}

  bool scan(const Loop& loop, uint32_t first, uint32_t end, bool has_new) {
    if (loop.last_chance && !has_new) first = std::max(first, loop.first_new);
    for (uint32_t row = first; row < end; ++row) {
      if (!visit(loop, row, has_new)) return false;
    }
    return true;
  }

  bool flush() {
    const std::span<const uint32_t> found(matches_.data(), free_);
    free_ = matches_.data();
    fuel_ = kRowsBetweenCalls;
    return sink_(found);
  }

 private:
  static constexpr size_t kMatchesAtOnce = 256;
  static constexpr int kRowsBetweenCalls = 1 << 14;

  bool run(const Loop& loop, bool has_new) {
    if (loop.index == nullptr) return scan(loop, loop.first, loop.end, has_new);
    const uint32_t first = loop.last_chance && !has_new ? loop.first_new : loop.first;
    uint32_t hash = 0;
    for (const uint32_t slot : loop.key) hash = RowIndex::extend_hash(hash, registers_[slot]);
    const uint32_t* next = loop.index->next.data();
    for (uint32_t link = loop.index->first_link(hash); link > first; link = next[link - 1]) {
      if (link <= loop.end && !visit(loop, link - 1, has_new)) return false;
    }
    return true;
  }

  [[gnu::always_inline]] bool visit(const Loop& loop, uint32_t row, bool has_new) {
    if (--fuel_ < 0 && !flush()) return false;
    const uint32_t* cells = loop.table->row(row);
    if (cells[kNodeColumn] == kStruck) return true;
    uint32_t* registers = registers_.data();
    for (const Wire wire : loop.loads) registers[wire.slot] = cells[wire.column];
    for (const Wire wire : loop.checks) {
      if (registers[wire.slot] != cells[wire.column]) return true;
    }
    if (&loop != last_) return run(*(&loop + 1), has_new || row >= loop.first_new);
    // Word by word: a wider load would have to wait for the stores just above.
    for (size_t i = 0; i < width_; ++i) free_[i] = registers[i];
    free_ += width_;
    return free_ != full_ || flush();
  }

  const MatchSink& sink_;
  const Loop* last_;
  size_t width_;
  std::vector<uint32_t> registers_;
  std::vector<uint32_t> matches_;
  uint32_t* free_;
  uint32_t* full_;
  int64_t fuel_ = kRowsBetweenCalls;
};

}  // namespace

bool search(const Plan& plan, uint32_t first, uint32_t end, const MatchSink& sink) {
  Join join(plan, sink);
  return join.scan(plan.loops.front(), first, end, false) && join.flush();
}

}  // namespace satura::matching
