#pragma once

#include <algorithm>
#include <limits>

#include "engine/ir/operator.hpp"

namespace satura {

// Bounds on a tensor's elements, NaNs aside. The default says nothing.
struct Range {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  float lowest = -kInfinity;
  float highest = kInfinity;
  float smallest = 0;  // no element but a zero is nearer to zero
  bool nan = true;     // whether an element may be NaN

  // A bound on the magnitudes; infinite if there may be a NaN.
  float largest() const { return nan ? kInfinity : std::max({-lowest, highest, 0.0F}); }
};

Range range_of(const Tensor& tensor);

// The range of an operator's float32 result; an omitted operand's is null. For a value that is computed at run time
// (`constant` is false) arithmetic yields only a sign, since other bounds would not survive a change of rounding.
Range range_of(const Operator& op, const Attributes& attributes, OperandInfos operands,
               std::span<const Range* const> ranges, bool constant);

}  // namespace satura
