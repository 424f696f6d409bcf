#include "frontends/api/options.hpp"

#include <fmt/core.h>

namespace satura {

MathLevel parse_math_level(std::string_view name) {
  for (const MathLevel level : {MathLevel::Exact, MathLevel::Finite, MathLevel::Real}) {
    if (name == to_string(level)) return level;
  }
  throw Error(fmt::format("unknown floating-point level \"{}\"; there are exact, finite and real", name));
}

Scheduler parse_scheduler(std::string_view name) {
  if (name == "simple" || name == "backoff") return name == "simple" ? Scheduler::Simple : Scheduler::Backoff;
  throw Error(fmt::format("unknown scheduler \"{}\"; there are simple and backoff", name));
}

}  // namespace satura
