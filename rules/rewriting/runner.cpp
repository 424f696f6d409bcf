#include "rules/rewriting/runner.hpp"

#include <deque>

#include "rules/rewriting/turn.hpp"

namespace satura {

using matching::Entrant;
using matching::Turn;

class Runner::State {
 public:
  State(EGraph& egraph, std::span<const Rewrite> rewrites, RunOptions options);

  bool step();
  const RunReport& report() const { return report_; }

 private:
  void check_iteration_limit() {
    referee_.stop_if(report_.iterations.size() >= options_.iteration_limit, StopReason::IterationLimit);
  }
  void iterate(uint32_t iteration);
  std::deque<Turn> plan_turns(uint32_t iteration, std::vector<matching::Plan>& plans);
  void play(std::deque<Turn>& turns, std::span<const matching::Plan> plans);
  void record(uint32_t iteration, const std::deque<Turn>& turns);

  EGraph& egraph_;
  RunOptions options_;
  matching::Referee referee_;
  matching::Snapshot snapshot_;
  std::vector<Entrant> entrants_;
  RunReport report_;
};

Runner::State::State(EGraph& egraph, std::span<const Rewrite> rewrites, RunOptions options)
    : egraph_(egraph), options_(std::move(options)), referee_(egraph, options_) {
  const uint64_t allowance = std::max<uint64_t>({options_.merge_allowance, egraph.node_count(), 1});
  const auto backoff = options_.scheduler == Scheduler::Backoff ? matching::Backoff(allowance, options_.ban_length)
                                                                : matching::Backoff();
  for (const Rewrite& rewrite : rewrites) {
    check_rewrite(rewrite);
    const bool with_nodes = options_.count_feeds || matching::Applier::reads_nodes(egraph, rewrite);
    entrants_.push_back({&rewrite, egraph.intern_cause(rewrite.name), make_query(rewrite.left, with_nodes, snapshot_),
                         backoff, options_.count_feeds});
  }
}

bool Runner::State::step() {
  if (report_.stop_reason != StopReason::Running && report_.stop_reason != StopReason::Saturated) return false;
  report_.stop_reason = StopReason::Interrupted;  // which stands if anything throws
  referee_.begin_step(report_.seconds);
  referee_.rebuild();
  referee_.check_egraph();
  check_iteration_limit();
  const bool iterates = referee_.poll() && snapshot_.update(egraph_, [this] { return referee_.poll(); });
  if (iterates) {
    const uint32_t iteration = egraph_.history().current().iteration + 1;
    try {
      iterate(iteration);
    } catch (...) {
      egraph_.set_provenance({iteration, kGiven});
      throw;
    }
    egraph_.set_provenance({iteration, kGiven});
    check_iteration_limit();
  }
  report_.seconds += referee_.step_seconds();
  report_.stop_reason = referee_.stop_reason();
  if (iterates && options_.progress) options_.progress(report_.iterations.back());
  return referee_.running();
}

void Runner::State::iterate(uint32_t iteration) {
  const auto extent = [this] { return std::pair(egraph_.node_bound(), egraph_.merge_count()); };
  const auto before = extent();
  std::vector<matching::Plan> plans;
  std::deque<Turn> turns = plan_turns(iteration, plans);
  play(turns, plans);
  referee_.rebuild();
  referee_.check_egraph();
  for (const Turn& turn : turns) {
    if (turn.report().bans > 0) turn.entrant().backoff.ban(iteration);
    if (!turn.is_cut_short()) turn.entrant().seen = snapshot_.generation();
  }
  if (extent() == before) {
    const auto is_behind = [this](const Entrant& entrant) { return entrant.seen != snapshot_.generation(); };
    referee_.stop_if(std::none_of(entrants_.begin(), entrants_.end(), is_behind), StopReason::Saturated);
    for (Entrant& entrant : entrants_) entrant.backoff.pardon();
  }
  record(iteration, turns);
}

std::deque<Turn> Runner::State::plan_turns(uint32_t iteration, std::vector<matching::Plan>& plans) {
  std::deque<Turn> turns;
  for (Entrant& entrant : entrants_) {
    if (entrant.backoff.is_banned(iteration)) continue;
    const size_t first = plans.size();
    for (matching::Plan& plan : plan_search(entrant.query, entrant.rewrite->incremental ? entrant.seen : 0)) {
      plans.push_back(std::move(plan));
    }
    if (plans.size() == first) {
      entrant.seen = snapshot_.generation();
    } else {
      turns.emplace_back(egraph_, referee_, entrant, iteration, first, plans.size());
      if (!referee_.poll()) break;
    }
  }
  return turns;
}

void Runner::State::play(std::deque<Turn>& turns, std::span<const matching::Plan> plans) {
  size_t storage = (size_t{1} << 21) + 12 * egraph_.node_count();  // words, for postponed matches
  {
    matching::SearchPool pool(plans, options_.threads);
    for (Turn& turn : turns) {
      turn.play(pool, storage);
      storage -= std::min(storage, turn.postponed_words());
    }
  }
  for (Turn& turn : turns) turn.finish(plans, options_.threads);
}

void Runner::State::record(uint32_t iteration, const std::deque<Turn>& turns) {
  IterationReport& summary = report_.iterations.emplace_back(
      IterationReport{iteration, egraph_.node_count(), egraph_.class_count(), referee_.step_seconds()});
  std::map<CauseId, size_t> places;
  for (const Turn& turn : turns) {
    const auto [place, is_new] = places.emplace(turn.entrant().cause, summary.rules.size());
    if (is_new) summary.rules.push_back({turn.report().name});
    summary.rules[place->second].add(turn.report());
    for (const auto& [maker, count] : turn.fed_by()) {
      report_.feeds[{egraph_.history().name(maker), turn.report().name}] += count;
    }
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
