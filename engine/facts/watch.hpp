#pragma once

#include "engine/facts/facts.hpp"
#include "engine/ir/graph.hpp"

namespace satura {

// How much a value's readers would magnify a small change of it. This passes from a result back to its operands, as
// far as the nearest matrix product, whose rounding is free anyway.
enum class Watch : uint8_t {
  None,
  NearZero,  // as under Log, Sqrt or a comparison: an exact zero must not become a rounding error, nor an epsilon
             // vanish
  Exactly,   // as under IsNaN or Floor
};

Watch watch_on_operand(const Operator& op, OperandFacts operands, size_t index, DType result, Watch on_result);
// The same through the body of an operator.
std::vector<Watch> watches_on_inputs(const Graph& body, Watch on_results);

}  // namespace satura
