#include "engine/exec/plan/cells.hpp"

#include "engine/exec/fused/math.hpp"

namespace satura::exec {

Program cell_program(Cell cell) {
  Program program;
  const auto load = [&](int stream) { return emit_leaf(program, Code::Load, stream); };
  const auto recurrent = [&](int gate) { return load(3 * gate) + load(3 * gate + 1); };
  const auto sum = [&](int gate) { return recurrent(gate) + load(3 * gate + 2); };
  const int state = 3 * gates_of(cell);
  if (cell == Cell::Rnn) {
    emit(Code::Store, {hyperbolic_tangent(sum(0))}, state + 1);
  } else if (cell == Cell::Gru) {
    const Term reset = sigmoid(sum(1));
    const Term candidate = hyperbolic_tangent(mul_add(reset, recurrent(2), load(8)));
    const Term update = sigmoid(sum(0));
    emit(Code::Store, {mul_add(update, load(state), (1.0F - update) * candidate)}, state + 1);
  } else {
    const Term input = sigmoid(sum(0));
    const Term added = input * hyperbolic_tangent(sum(3));
    const Term memory = mul_add(sigmoid(sum(2)), load(state + 2), added);
    emit(Code::Store, {memory}, state + 3);
    const Term shown = hyperbolic_tangent(memory);
    emit(Code::Store, {sigmoid(sum(1)) * shown}, state + 1);
  }
  return simplified(std::move(program), false);
}

}  // namespace satura::exec
