#pragma once

#include "engine/ir/operator.hpp"

namespace satura {

// The most elements of a result that `resolve` works out.
inline constexpr int64_t kSmallResult = 64;
// It evaluates nothing that has a larger operand.
inline constexpr int64_t kModestOperand = 1024;

// Records the elements of an integer result whose type is static: as its value if all are numbers, else as its dims.
void set_elements(Info& result, Shape elements);

// Shape arithmetic: works out what it can of short integer results whose operands are only partly known.
// `operands` are in normal form. Throws Error where evaluation would.
void carry_symbols(const Operator& op, OperandInfos operands, Resolved& use);

}  // namespace satura
