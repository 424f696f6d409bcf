#include "rules/rewriting/runner.hpp"

#include <fmt/format.h>

#include <chrono>
#include <set>

#include "engine/ir/error.hpp"
#include "rules/rewriting/applier.hpp"
#include "rules/rewriting/backoff.hpp"
#include "rules/rewriting/search_pool.hpp"

namespace satura {
namespace matching {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A rewrite, and what a run remembers about it.
struct Entrant {
  const Rewrite* rewrite;
  CauseId cause;
  Query query;
  Backoff backoff;
  uint32_t seen = 0;  // it has been offered every match of this generation of the snapshot
};

// A rewrite's part in one iteration.
struct Turn {
  Entrant* entrant;
  size_t first_plan;
  size_t end_plan;
  RuleReport report;
};

}  // namespace matching

using matching::Entrant;
using matching::Turn;

class Runner::State {
 public:
  State(EGraph& egraph, std::span<const Rewrite> rewrites, RunOptions options);

  bool step();
  const RunReport& report() const { return report_; }

 private:
  static constexpr size_t kBatch = 64;
  // Rebuilding within an iteration keeps duplicates from breeding. It waits for at least this many matches.
  static constexpr size_t kMatchesBetweenRebuilds = 256;

  bool running() const { return report_.stop_reason == StopReason::Running; }
  void stop_if(bool condition, StopReason reason) {
    if (condition && running()) report_.stop_reason = reason;
  }
  bool poll();
  bool check_egraph();
  void rebuild();

  void iterate();
  std::vector<Turn> plan_turns(std::vector<matching::Plan>& plans);
  void take_turn(Turn& turn, matching::SearchPool& pool);
  size_t batch_size(const Turn& turn) const;
  bool apply_waiting(Turn& turn, bool to_the_last);
  void apply(Turn& turn, std::span<const uint32_t> matches);
  void count_feeds(const Entrant& entrant, std::span<const uint32_t> matches);
  void record(std::span<const Turn> turns);

  EGraph& egraph_;
  RunOptions options_;
  matching::Snapshot snapshot_;
  matching::Applier applier_;
  std::vector<Entrant> entrants_;
  RunReport report_;
  matching::Stopwatch step_time_;
  uint32_t iteration_ = 0;
  uint64_t matches_ = 0;
  // Batches are cut from the stream of matches here, so that they do not depend on how the search was split.
  std::vector<uint32_t> waiting_;
  size_t until_rebuild_ = kMatchesBetweenRebuilds;
  std::set<CauseId> unsettled_;  // the rules that changed the e-graph since it was last rebuilt
  std::map<std::pair<CauseId, CauseId>, uint64_t> feeds_;
};

Runner::State::State(EGraph& egraph, std::span<const Rewrite> rewrites, RunOptions options)
    : egraph_(egraph), options_(std::move(options)), applier_(egraph) {
  const uint64_t allowance = std::max<uint64_t>({options_.merge_allowance, egraph.node_count(), 1});
  const auto backoff = options_.scheduler == Scheduler::Backoff ? matching::Backoff(allowance, options_.ban_length)
                                                                : matching::Backoff();
  for (const Rewrite& rewrite : rewrites) {
    check_rewrite(rewrite);
    const bool with_nodes = options_.count_feeds || !applier_.can_batch(rewrite);
    entrants_.push_back(
        {&rewrite, egraph.intern_cause(rewrite.name), make_query(rewrite.left, with_nodes, snapshot_), backoff});
  }
}

// The reasons to stop that come from outside.
bool Runner::State::poll() {
  stop_if(options_.time_limit && report_.seconds + step_time_.seconds() >= *options_.time_limit, StopReason::TimeLimit);
  stop_if(running() && options_.interrupted && options_.interrupted(), StopReason::Interrupted);
  return running();
}

bool Runner::State::check_egraph() {
  if (egraph_.node_count() > options_.node_limit) rebuild();  // duplicates do not count
  stop_if(options_.goal && options_.goal(egraph_), StopReason::Goal);
  stop_if(egraph_.node_count() > options_.node_limit, StopReason::NodeLimit);
  return running();
}

void Runner::State::rebuild() {
  try {
    // Waiting as long as it took keeps a node with very many children from being rehashed over and over.
    until_rebuild_ = std::max(kMatchesBetweenRebuilds, egraph_.rebuild() / 4);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    if (unsettled_.empty()) throw;
    std::vector<std::string> names;
    for (const CauseId cause : unsettled_) names.push_back(egraph_.history().name(cause));
    throw Error(fmt::format("after rule \"{}\": {}", fmt::join(names, "\" or \""), error.what()));
  }
  unsettled_.clear();
}

bool Runner::State::step() {
  if (!running() && report_.stop_reason != StopReason::Saturated) return false;
  report_.stop_reason = StopReason::Running;
  step_time_ = {};
  rebuild();
  check_egraph();
  stop_if(report_.iterations.size() >= options_.iteration_limit, StopReason::IterationLimit);
  if (poll() && snapshot_.update(egraph_, [this] { return poll(); })) {
    iteration_ = egraph_.history().current().iteration + 1;
    try {
      iterate();
    } catch (...) {
      egraph_.set_provenance({iteration_, kGiven});
      report_.stop_reason = StopReason::Interrupted;
      throw;
    }
    egraph_.set_provenance({iteration_, kGiven});
    if (options_.progress) options_.progress(report_.iterations.back());
  }
  report_.seconds += step_time_.seconds();
  return running();
}

void Runner::State::iterate() {
  const auto extent = [this] { return std::pair(egraph_.node_bound(), egraph_.merge_count()); };
  const auto before = extent();
  std::vector<matching::Plan> plans;
  std::vector<Turn> turns = plan_turns(plans);
  {
    matching::SearchPool pool(plans, options_.threads);
    for (size_t i = 0; i < turns.size() && running(); ++i) take_turn(turns[i], pool);
  }
  rebuild();
  check_egraph();
  if (extent() == before) {
    const auto is_behind = [this](const Entrant& entrant) { return entrant.seen != snapshot_.generation(); };
    stop_if(std::none_of(entrants_.begin(), entrants_.end(), is_behind), StopReason::Saturated);
    for (Entrant& entrant : entrants_) entrant.backoff.pardon();
  }
  record(turns);
  stop_if(report_.iterations.size() >= options_.iteration_limit, StopReason::IterationLimit);
}

std::vector<Turn> Runner::State::plan_turns(std::vector<matching::Plan>& plans) {
  std::vector<Turn> turns;
  for (Entrant& entrant : entrants_) {
    if (entrant.backoff.is_banned(iteration_)) continue;
    const size_t first = plans.size();
    for (matching::Plan& plan : plan_search(entrant.query, entrant.rewrite->incremental ? entrant.seen : 0)) {
      plans.push_back(std::move(plan));
    }
    if (plans.size() == first) {
      entrant.seen = snapshot_.generation();
    } else {
      turns.push_back({&entrant, first, plans.size(), {entrant.rewrite->name}});
      if (!poll()) break;
    }
  }
  return turns;
}

void Runner::State::take_turn(Turn& turn, matching::SearchPool& pool) {
  const matching::Stopwatch time;
  Entrant& entrant = *turn.entrant;
  egraph_.set_provenance({iteration_, entrant.cause});
  waiting_.clear();
  const matching::MatchSink sink = [&](std::span<const uint32_t> matches) {
    waiting_.insert(waiting_.end(), matches.begin(), matches.end());
    return matches.empty() ? poll() : apply_waiting(turn, false);
  };
  bool finished = true;
  for (size_t plan = turn.first_plan; plan < turn.end_plan && finished; ++plan) finished = pool.deliver(plan, sink);
  if (finished && apply_waiting(turn, true)) {
    entrant.seen = snapshot_.generation();
  } else if (running()) {
    entrant.backoff.ban(iteration_);
    turn.report.bans = 1;
  }
  turn.report.seconds = time.seconds();
}

// Batches shrink as a limit draws near, so that the last one overshoots it by a single match.
size_t Runner::State::batch_size(const Turn& turn) const {
  const Rewrite& rewrite = *turn.entrant->rewrite;
  if (!applier_.can_batch(rewrite)) return 1;
  const uint64_t room = (options_.node_limit - egraph_.node_count()) / rewrite.right.parts().size();
  const uint64_t allowed = turn.entrant->backoff.allowance() - turn.report.merges;
  return std::clamp<uint64_t>(std::min({room, allowed, options_.match_limit - matches_}), 1, kBatch);
}

// False if the rule must stop short: for its allowance, or because the run is over.
bool Runner::State::apply_waiting(Turn& turn, bool to_the_last) {
  const size_t width = turn.entrant->query.match_width;
  std::span<const uint32_t> rest = waiting_;
  while (rest.size() >= (to_the_last ? 1 : kBatch * width)) {
    stop_if(matches_ >= options_.match_limit, StopReason::MatchLimit);
    if (!poll() || turn.report.merges >= turn.entrant->backoff.allowance()) return false;
    const size_t count = std::min(batch_size(turn), rest.size() / width);
    apply(turn, rest.first(count * width));
    rest = rest.subspan(count * width);
    matches_ += count;
    turn.report.matches += count;
    until_rebuild_ -= std::min(until_rebuild_, count);
    if (until_rebuild_ == 0) rebuild();
    if (!check_egraph()) return false;
  }
  waiting_.erase(waiting_.begin(), waiting_.end() - static_cast<ptrdiff_t>(rest.size()));
  return true;
}

void Runner::State::apply(Turn& turn, std::span<const uint32_t> matches) {
  const Entrant& entrant = *turn.entrant;
  const size_t nodes_before = egraph_.node_bound();
  const uint64_t merges_before = egraph_.merge_count();
  std::optional<uint32_t> refusal;
  try {
    if (applier_.can_batch(*entrant.rewrite)) {
      applier_.apply_batch(*entrant.rewrite, matches, entrant.query.match_width);
    } else {
      refusal = applier_.apply_one(*entrant.rewrite, matches);
    }
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(fmt::format("rule \"{}\": {}", entrant.rewrite->name, error.what()));
  }
  if (egraph_.merge_count() != merges_before) unsettled_.insert(entrant.cause);
  turn.report.new_nodes += egraph_.node_bound() - nodes_before;
  turn.report.merges += egraph_.merge_count() - merges_before;
  if (refusal) {
    turn.report.refusals.resize(std::max(turn.report.refusals.size(), size_t{*refusal} + 1));
    ++turn.report.refusals[*refusal];
  } else if (options_.count_feeds) {
    count_feeds(entrant, matches);
  }
}

void Runner::State::count_feeds(const Entrant& entrant, std::span<const uint32_t> matches) {
  const size_t parts = entrant.rewrite->left.parts().size();
  boost::container::small_vector<CauseId, 8> makers;
  for (; !matches.empty(); matches = matches.subspan(2 * parts)) {
    makers.clear();
    for (const uint32_t word : matches.subspan(parts, parts)) {
      if (NodeId{word} == kNoNode) continue;
      const CauseId maker = egraph_.history().of(NodeId{word}).cause;
      if (std::find(makers.begin(), makers.end(), maker) == makers.end()) makers.push_back(maker);
    }
    for (const CauseId maker : makers) ++feeds_[{maker, entrant.cause}];
  }
}

void Runner::State::record(std::span<const Turn> turns) {
  IterationReport iteration{iteration_, egraph_.node_count(), egraph_.class_count(), step_time_.seconds()};
  std::map<CauseId, size_t> places;
  for (const Turn& turn : turns) {
    const auto [place, is_new] = places.emplace(turn.entrant->cause, iteration.rules.size());
    if (is_new) iteration.rules.push_back({turn.report.name});
    iteration.rules[place->second].add(turn.report);
  }
  report_.iterations.push_back(std::move(iteration));
  for (const auto& [causes, count] : feeds_) {
    report_.feeds[{egraph_.history().name(causes.first), egraph_.history().name(causes.second)}] = count;
  }
}

Runner::Runner(EGraph& egraph, std::span<const Rewrite> rewrites, RunOptions options)
    : state_(std::make_unique<State>(egraph, rewrites, std::move(options))) {}
Runner::Runner(Runner&&) noexcept = default;
Runner::~Runner() = default;

bool Runner::step() { return state_->step(); }
const RunReport& Runner::report() const { return state_->report(); }

RunReport saturate(EGraph& egraph, std::span<const Rewrite> rewrites, const RunOptions& options) {
  Runner runner(egraph, rewrites, options);
  while (runner.step()) {
  }
  return runner.report();
}

}  // namespace satura
