#pragma once

#include <string>

#include "engine/exec/plan/plan.hpp"

namespace satura::exec {

// The path that a step takes and its sizes, as in "product 128x384 > 1536".
std::string kernel_name(const Step& step);

}  // namespace satura::exec
