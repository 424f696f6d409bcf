#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "rules/rewriting/report.hpp"
#include "rules/rewriting/rewrite.hpp"

namespace satura {

enum class Scheduler : uint8_t {
  Simple,   // every iteration applies every match
  Backoff,  // a rule that uses up its allowance of merges in an iteration sits out the next few
};

struct RunOptions {
  Scheduler scheduler = Scheduler::Backoff;
  // Backoff: a rewrite's first allowance is this or the e-graph's size at the start, whichever is more. Refused matches
  // and those that change nothing are free. Each ban doubles the allowance and the length of the next ban.
  uint64_t merge_allowance = 1000;
  uint32_t ban_length = 3;

  // All but the first hold inside an iteration too. Only the time limit makes a run depend on the machine.
  uint64_t iteration_limit = 30;
  uint64_t node_limit = 10'000'000;  // stops once a rebuilt e-graph has more live nodes than this
  uint64_t match_limit = 2'000'000'000;
  std::optional<double> time_limit;  // seconds

  unsigned threads = 1;  // the result is the same for any number
  bool count_feeds = false;

  // All optional, and called on the runner's own thread.
  std::function<bool()> interrupted;        // polled every few microseconds, so keep it cheap
  std::function<bool(const EGraph&)> goal;  // polled as often; true stops the run
  std::function<void(const IterationReport&)> progress;
};

// Equality saturation, one iteration at a time. An iteration matches the rewrites against the e-graph as it stood when
// the iteration began, applies the matches in order, and rebuilds. Between steps the caller may change the e-graph.
class Runner {
 public:
  // The e-graph and the rewrites must outlive the runner. Throws Error for an ill-formed rewrite.
  Runner(EGraph& egraph, std::span<const Rewrite> rewrites, RunOptions options = {});
  Runner(Runner&&) noexcept;
  ~Runner();

  // Runs one iteration, and returns whether to go on. It leaves the e-graph rebuilt. A run that saturated may be
  // stepped again after a change; one that stopped for any other reason is over, and a new Runner can take it from
  // there.
  bool step();
  const RunReport& report() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

RunReport saturate(EGraph& egraph, std::span<const Rewrite> rewrites, const RunOptions& options = {});

}  // namespace satura
