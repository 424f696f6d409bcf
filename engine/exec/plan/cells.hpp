#pragma once

#include "engine/exec/plan/plan.hpp"

namespace satura::exec {

constexpr int gates_of(Cell cell) { return cell == Cell::Rnn ? 1 : cell == Cell::Gru ? 3 : 4; }
constexpr int states_of(Cell cell) { return cell == Cell::Lstm ? 2 : 1; }

// One step of a recurrent cell, after its product. The streams are, for each gate, the product, its bias and the sum of
// the input; and then, for each part of the state, the old and the new.
Program cell_program(Cell cell);

}  // namespace satura::exec
