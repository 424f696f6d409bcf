#include "rules/rewriting/turn.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/ir/error.hpp"

namespace satura::matching {
namespace {

constexpr size_t kBatch = 64;

}  // namespace

Turn::Turn(EGraph& egraph, Referee& referee, Entrant& entrant, uint32_t iteration, size_t first_plan, size_t end_plan)
    : egraph_(egraph),
      referee_(referee),
      entrant_(entrant),
      iteration_(iteration),
      first_plan_(first_plan),
      end_plan_(end_plan),
      width_(entrant.query.match_width),
      batched_(BatchApplier::suits(egraph, *entrant.rewrite)),
      applier_(egraph, *entrant.rewrite),
      batch_applier_(egraph, *entrant.rewrite),
      report_{entrant.rewrite->name} {}

template <class Work>
void Turn::on_the_clock(Work work) {
  const Stopwatch time;
  egraph_.set_provenance({iteration_, entrant_.cause});
  cut_short_ = cut_short_ || !referee_.running() || !work();
  if (cut_short_) postponed_ = {};
  report_.seconds += time.seconds();
}

void Turn::play(SearchPool& pool, size_t storage) {
  on_the_clock([&] {
    const MatchSink sink = [&](std::span<const uint32_t> matches) { return receive(matches, storage); };
    for (size_t plan = first_plan_; plan < end_plan_; ++plan) {
      if (!pool.deliver(plan, sink)) return false;
    }
    return apply_batches(waiting_, &postponed_);
  });
}

void Turn::finish() {
  if (!postponed_.empty()) on_the_clock([this] { return apply_postponed(); });
  postponed_ = {};
}

bool Turn::receive(std::span<const uint32_t> matches, size_t storage) {
  if (matches.empty()) return referee_.poll();
  while (!matches.empty()) {
    const auto taken = matches.first(std::min(matches.size(), kBatch * width_ - waiting_.size()));
    matches = matches.subspan(taken.size());
    waiting_.insert(waiting_.end(), taken.begin(), taken.end());
    if (waiting_.size() < kBatch * width_) break;
    if (!apply_batches(waiting_, &postponed_) || (postponed_.size() > storage && !apply_postponed())) return false;
    waiting_.clear();
  }
  return true;
}

bool Turn::apply_postponed() {
  const bool finished = apply_batches(std::as_const(postponed_), nullptr);
  postponed_.clear();
  return finished;
}

bool Turn::apply_batches(std::span<const uint32_t> matches, LargeVector<uint32_t>* postponed) {
  while (!matches.empty()) {
    if (!referee_.before_batch()) return false;
    if (report_.merges >= entrant_.backoff.allowance()) {
      report_.bans = 1;
      return false;
    }
    const auto batch = matches.first(std::min(batch_size() * width_, matches.size()));
    matches = matches.subspan(batch.size());
    const size_t nodes_before = egraph_.node_bound();
    const uint64_t merges_before = egraph_.merge_count();
    size_t applied = 0;
    try {
      applied = batched_ ? apply_batch(batch, postponed) : apply_one(batch);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      throw Error(fmt::format("rule \"{}\": {}", report_.name, error.what()));
    }
    report_.matches += applied;
    report_.new_nodes += egraph_.node_bound() - nodes_before;
    report_.merges += egraph_.merge_count() - merges_before;
    if (!referee_.after_batch(entrant_.cause, applied, egraph_.merge_count() != merges_before)) return false;
  }
  return true;
}

size_t Turn::batch_size() const {
  if (!batched_) return 1;
  const uint64_t allowed = entrant_.backoff.allowance() - report_.merges;
  return std::clamp<uint64_t>(std::min(allowed, referee_.room(entrant_.rewrite->right.parts().size())), 1, kBatch);
}

size_t Turn::apply_batch(std::span<const uint32_t> matches, LargeVector<uint32_t>* postponed) {
  batch_applier_.apply(matches, width_, postponed);
  if (entrant_.counts_feeds) {
    for (const uint32_t match : batch_applier_.applied()) count_feeds(matches.subspan(match * width_, width_));
  }
  return batch_applier_.applied().size();
}

size_t Turn::apply_one(std::span<const uint32_t> match) {
  if (const std::optional<uint32_t> refusal = applier_.apply(match)) {
    report_.refusals.resize(std::max(report_.refusals.size(), size_t{*refusal} + 1));
    ++report_.refusals[*refusal];
  } else if (entrant_.counts_feeds) {
    count_feeds(match);
  }
  return 1;
}

void Turn::count_feeds(std::span<const uint32_t> match) {
  boost::container::small_vector<CauseId, 8> makers;
  for (const uint32_t word : match.last(width_ / 2)) {
    if (NodeId{word} == kNoNode) continue;
    const CauseId maker = egraph_.history().of(NodeId{word}).cause;
    if (std::find(makers.begin(), makers.end(), maker) != makers.end()) continue;
    makers.push_back(maker);
    ++fed_by_[maker];
  }
}

}  // namespace satura::matching
