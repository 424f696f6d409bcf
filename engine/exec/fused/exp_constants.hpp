#pragma once

#include <array>

// exp(x) = 2^n exp(r), where n is x / ln 2 rounded and r = x - n ln 2. Fused loops and Softmax both use these.
namespace satura::exec {

inline constexpr float kLog2E = 1.44269504F;
// The high part has few bits, so that its product with n is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;
// Adding this rounds to an integer n and leaves n + 127 in the low bits: shifted left by 23, they are the float 2^n.
inline constexpr float kExponentRounder = 0x1.8p23F + 127;
// A minimax fit of (exp(r) - 1 - r) / r^2 for |r| <= ln 2 / 2, highest power first.
inline constexpr std::array kExpSeries = {0.0013870697F, 0.00836627185F, 0.0416674353F, 0.166665465F, 0.49999997F};

}  // namespace satura::exec
