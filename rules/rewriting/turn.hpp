#pragma once

#include "rules/rewriting/applier.hpp"
#include "rules/rewriting/backoff.hpp"
#include "rules/rewriting/batch.hpp"
#include "rules/rewriting/referee.hpp"
#include "rules/rewriting/search_pool.hpp"

namespace satura::matching {

// A rewrite, and what a run remembers about it.
struct Entrant {
  const Rewrite* rewrite;
  CauseId cause;
  Query query;
  Backoff backoff;
  bool counts_feeds;
  uint32_t seen = 0;  // it has been offered every match of this generation of the snapshot
};

// A rewrite's part in one iteration.
//
// A plain match that needs a new class is postponed until every rule has made its other merges. By then the class often
// exists, where building it at once would have bred a duplicate of it and of each node on top.
class Turn {
 public:
  // The rewrite's plans are numbers [first_plan, end_plan) of the iteration.
  Turn(EGraph& egraph, Referee& referee, Entrant& entrant, uint32_t iteration, size_t first_plan, size_t end_plan);

  // Takes the matches from the pool and applies them. It keeps up to `storage` words of postponed ones for `finish`.
  void play(SearchPool& pool, size_t storage);
  void finish();

  Entrant& entrant() const { return entrant_; }
  size_t postponed_words() const { return postponed_.size(); }
  // Whether a limit or the scheduler kept it from some of its matches.
  bool is_cut_short() const { return cut_short_; }
  const RuleReport& report() const { return report_; }
  // If asked for: its accepted matches, by who made their nodes.
  const std::map<CauseId, uint64_t>& fed_by() const { return fed_by_; }

 private:
  template <class Work>
  void on_the_clock(Work work);
  // These return false if the turn must end.
  bool receive(std::span<const uint32_t> matches, size_t storage);
  bool apply_postponed();
  bool apply_batches(std::span<const uint32_t> matches, LargeVector<uint32_t>* postponed);
  size_t batch_size() const;
  // These return how many matches they dealt with.
  size_t apply_batch(std::span<const uint32_t> matches, LargeVector<uint32_t>* postponed);
  size_t apply_one(std::span<const uint32_t> match);
  void count_feeds(std::span<const uint32_t> match);

  EGraph& egraph_;
  Referee& referee_;
  Entrant& entrant_;
  uint32_t iteration_;
  size_t first_plan_;
  size_t end_plan_;
  size_t width_;
  bool batched_;
  Applier applier_;
  BatchApplier batch_applier_;
  // Batches are cut from the stream of matches here, so that they do not depend on how the search was split.
  std::vector<uint32_t> waiting_;
  LargeVector<uint32_t> postponed_;
  bool cut_short_ = false;
  RuleReport report_;
  std::map<CauseId, uint64_t> fed_by_;
};

}  // namespace satura::matching
