#pragma once

#include "extract/cost_model.hpp"

namespace satura {

// A built-in model by its name. Throws Error.
CostModelPtr load_cost_model(const std::string& name_or_path);

}  // namespace satura
