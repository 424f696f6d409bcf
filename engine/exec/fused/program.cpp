#include "engine/exec/fused/program.hpp"

#include <algorithm>

namespace satura::exec {
namespace {

// How often the stores need each instruction's value.
std::vector<int32_t> count_uses(const Program& program) {
  std::vector<int32_t> uses(program.size());
  for (size_t i = program.size(); i-- > 0;) {
    if (is_store(program[i].code)) uses[i] = 1;
    if (uses[i] == 0) continue;
    for (const int32_t operand : program[i].operands) {
      if (operand != kNoOperand) ++uses[operand];
    }
  }
  return uses;
}

void contract_products(Program& program) {
  const std::vector<int32_t> uses = count_uses(program);
  for (Instruction& sum : program) {
    for (size_t side = 0; side < 2 && sum.code == Code::Add; ++side) {
      const Instruction& product = program[sum.operands[side]];
      if (product.code != Code::Mul || uses[sum.operands[side]] != 1) continue;
      sum = {Code::MulAdd, {product.operands[0], product.operands[1], sum.operands[1 - side]}};
    }
  }
}

}  // namespace

Term emit_leaf(Program& program, Code code, uint32_t immediate) {
  program.push_back({.code = code, .immediate = immediate});
  return {program, static_cast<int32_t>(program.size() - 1)};
}

Term emit(Code code, std::initializer_list<Term> operands, uint32_t immediate) {
  Program& program = *std::ranges::find_if(operands, [](const Term& term) { return term.program != nullptr; })->program;
  Instruction instruction{.code = code, .immediate = immediate};
  std::ranges::transform(operands, instruction.operands.begin(), [&](const Term& term) {
    return term.program != nullptr ? term.index : emit_leaf(program, Code::Constant, term.bits).index;
  });
  program.push_back(instruction);
  return {program, static_cast<int32_t>(program.size() - 1)};
}

Program simplified(Program program, bool contract) {
  if (contract) contract_products(program);
  const std::vector<int32_t> uses = count_uses(program);
  std::vector<int32_t> moved_to(program.size());
  int32_t kept = 0;
  for (size_t i = 0; i < program.size(); ++i) {
    if (uses[i] == 0) continue;
    for (int32_t& operand : program[i].operands) {
      if (operand != kNoOperand) operand = moved_to[operand];
    }
    moved_to[i] = kept;
    program[kept++] = program[i];
  }
  program.resize(kept);
  return program;
}

double instruction_cost(const Program& program) {
  double cost = 0;
  for (const Instruction& instruction : program) {
    const Code code = instruction.code;
    cost += code == Code::Pow     ? 600
            : calls_library(code) ? 50
            : code == Code::Sqrt  ? 12
            : code == Code::Div   ? 7
            : is_uniform(code)    ? 0.1
                                  : 1;
  }
  return cost;
}

Routine assign_slots(Program program) {
  std::vector<int32_t> uses = count_uses(program);
  Routine routine{.slots = std::vector<int32_t>(program.size(), kNoOperand)};
  std::vector<int32_t> vacant;
  for (size_t i = 0; i < program.size(); ++i) {
    for (const int32_t operand : program[i].operands) {
      if (operand == kNoOperand || is_uniform(program[operand].code)) continue;
      if (--uses[operand] == 0) vacant.push_back(routine.slots[operand]);
    }
    if (is_store(program[i].code) || is_uniform(program[i].code)) continue;
    if (vacant.empty()) vacant.push_back(routine.slot_count++);
    // The lowest slots are registers; the others may be on the stack.
    const auto lowest = std::ranges::min_element(vacant);
    routine.slots[i] = *lowest;
    vacant.erase(lowest);
  }
  routine.program = std::move(program);
  return routine;
}

}  // namespace satura::exec
