#pragma once

#include <string>

#include "engine/exec/plan/plan.hpp"

namespace satura::exec {

// Why the step runs far below what the machine could do; empty if it does not.
std::string slow_path_of(const Step& step, int lanes);

}  // namespace satura::exec
