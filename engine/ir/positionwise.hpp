#pragma once

#include "engine/ir/operator.hpp"

namespace satura {

inline constexpr int64_t kNoAxis = -1;

// A use acts position by position along an axis of its result if each position there comes from that position of some
// axes of its operands alone, in the same way for all. Some positions of the result are then the same use on those
// positions of the operands. Only a Reshape and an Expand need another target for that.
//
// For each operand, this gives that axis, or kNoAxis if every position reads all of it. Where the size of such an axis
// is not surely the result's, it may turn out to be 1 and broadcast. A declared operator has what its body has.
// Nothing if the use does not act so, or if too little is known of it.
std::optional<Shape> operand_axes(const Operator& op, const Attributes& attributes, OperandInfos operands,
                                  const Shape& result, size_t axis);

}  // namespace satura
