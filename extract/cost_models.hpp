#pragma once

#include "extract/cost_model.hpp"

// The cost models that ship with Satura.
namespace satura {

// The number of operators.
CostModelPtr nodes_model();
// Arithmetic operations; a multiply-add counts two.
CostModelPtr flops_model();
// Bytes read and written, with no fusion.
CostModelPtr memory_model();
// Predicted microseconds on Satura's executor, on one thread.
CostModelPtr simd_model(const Machine& machine = {});

}  // namespace satura
