#include <doctest/doctest.h>

#include "frontends/cli/interrupt.cpp"
#include "tests/rewriting/support.hpp"

namespace satura::testing {
namespace {

TEST_CASE("Ctrl-C stops a run after the match in hand, and is forgotten by the next") {
  Plain plain(kSumRules);
  plain.add(sum_of(10));
  plain.rewrites[0].guard = [](const EGraph&, const Match&) { return std::raise(SIGINT) == 0; };
  for (int run = 0; run < 2; ++run) {
    const cli::Interrupt interrupt;
    const RunReport report = plain.run({.interrupted = cli::Interrupt::requested});
    CHECK(report.stop_reason == StopReason::Interrupted);
    CHECK(report.rule_totals().at(0).matches == 1);
    CHECK(plain.egraph.is_rebuilt());
  }
}

}  // namespace
}  // namespace satura::testing
