#include "engine/exec/fused/math.hpp"

#include <cmath>
#include <span>

#include "engine/exec/fused/exp_constants.hpp"

namespace satura::exec {
namespace {

// Minimax fits, highest power first: (log(1 + f) - f) / f^2 for 1 + f within a factor sqrt(2) of 1,
// and log(erfc(z)) / z + 1 for z from 0 to 4.
constexpr std::array kLogSeries = {-0.0762317032F, 0.129147291F,  -0.132475004F, 0.141805962F, -0.166084304F,
                                   0.200020134F,   -0.250016093F, 0.333333254F,  -0.499999881F};
constexpr std::array kErfcSeries = {6.67020913e-06F, -9.61854093e-05F, 0.000562896428F,
                                    -0.00155240903F, 6.01398933e-05F,  0.0191988274F,
                                    -0.102787659F,   -0.636618614F,    -0.128379181F};

// A minimax fit of (Phi(x) - 1/2) / x as a quotient in x^2, for |x| up to 5.6.
constexpr std::array kNormalNumerator = {2.21452972e-08F, 6.35654078e-06F, 0.000173851367F,
                                         0.00470726332F,  0.034376163F,    0.398942232F};
constexpr std::array kNormalDenominator = {1.18021217e-06F, 7.51021507e-05F, 0.00191298174F,
                                           0.0289401207F,   0.252833962F,    1.0F};

Term polynomial(Term x, std::span<const float> coefficients) {
  Term sum = coefficients[0];
  for (const float coefficient : coefficients.subspan(1)) sum = mul_add(sum, x, coefficient);
  return sum;
}

// The coefficients of (exp(factor r) - 1) / r.
std::array<float, kExpSeries.size() + 1> exp_series(float factor) {
  std::array<float, kExpSeries.size() + 1> series = {};
  float power = 1;
  for (size_t i = series.size(); i-- > 0;) series[i] = (i < kExpSeries.size() ? kExpSeries[i] : 1) * (power *= factor);
  return series;
}

Term power_of_two(Term rounded) { return emit(Code::ShiftLeft, {rounded}, 23); }

Term extreme(Code code, Term a, Term b) {
  const auto is_number = [](Term x) { return !std::isnan(constant_of(x).value_or(NAN)); };
  if (is_number(a)) return emit(code, {a, b});
  if (is_number(b)) return emit(code, {b, a});
  const Term picked = emit(code, {a, b});
  return picked | unequal(a, a);  // all ones is a NaN
}

// exp(x) - 1 for x from -87 to 0. One part of ln 2 is enough: its error grows with n, but 2^n shrinks faster.
Term bounded_exp_minus_one(Term x) {
  const Term rounded = mul_add(x, kLog2E, kExponentRounder);
  const Term r = mul_add(rounded - kExponentRounder, -(kLn2High + kLn2Low), x);
  const Term scale = power_of_two(rounded);
  const Term series = mul_add(polynomial(r, kExpSeries) * r, r, r);
  return mul_add(series, scale, scale - 1.0F);
}

}  // namespace

std::optional<float> constant_of(Term x) {
  if (x.program == nullptr) return std::bit_cast<float>(x.bits);
  const Instruction& instruction = (*x.program)[x.index];
  if (instruction.code != Code::Constant) return std::nullopt;
  return std::bit_cast<float>(instruction.immediate);
}

Term minimum(Term a, Term b) { return extreme(Code::Lesser, a, b); }
Term maximum(Term a, Term b) { return extreme(Code::Greater, a, b); }

Term power(Term base, Term exponent) {
  const float known = constant_of(exponent).value_or(NAN);
  const float size = std::abs(known);
  Term result = base;
  if (size == 2 || size == 3 || size == 4) {
    const Term square = base * base;
    result = size == 2 ? square : square * (size == 3 ? base : square);
  } else if (size == 0.5F || size == 0.75F) {
    // Unlike a square root, a power of -0 is +0, and one of -infinity is +infinity.
    const Term root = absolute(square_root(base));
    const Term product = size == 0.5F ? root : root * square_root(root);
    result = choose(equal(base, -kInfinity), kInfinity, product);
  } else if (size != 1) {
    return emit(Code::Pow, {base, exponent});
  }
  return known < 0 ? 1.0F / result : result;
}

Term exponential(Term x) {
  const Term bounded = minimum(maximum(x, -104.0F), 89.0F);
  const Term n = mul_add(bounded, kLog2E, kExponentRounder) - kExponentRounder;
  const Term r = mul_add(n, -kLn2Low, mul_add(n, -kLn2High, bounded));
  const Term series = mul_add(polynomial(r, exp_series(1)), r, 1.0F);
  // 2^n comes in two halves, so that the result overflows and goes subnormal where it should.
  const Term half = mul_add(n, 0.5F, kExponentRounder);
  const Term rest = (n - (half - kExponentRounder)) + kExponentRounder;
  const Term scaled = series * power_of_two(half);
  return scaled * power_of_two(rest);
}

Term exp_minus_one(Term x) { return bounded_exp_minus_one(maximum(x, -20.0F)); }

Term logarithm(Term x) {
  constexpr uint32_t kRootOfHalf = 0x3F3504F3;
  const Term subnormal = x < std::numeric_limits<float>::min();
  const Term normal = choose(subnormal, x * 0x1p23F, x);
  // normal = 2^n (1 + f), with 1 + f from sqrt(1/2) to sqrt(2).
  const Term shifted = emit(Code::IntegerAdd, {normal, from_bits(0 - kRootOfHalf)});
  const Term exponent = emit(Code::IntegerToFloat, {emit(Code::ShiftRight, {shifted}, 23)});
  const Term n = exponent - (subnormal & 23.0F);
  const Term f = emit(Code::IntegerAdd, {shifted & from_bits(0x007FFFFF), from_bits(kRootOfHalf)}) - 1.0F;
  const Term series = mul_add(polynomial(f, kLogSeries) * f, f, f);
  const Term finite = mul_add(n, kLn2High, mul_add(n, kLn2Low, series));
  const Term positive = choose(x < kInfinity, finite, x);
  return choose(equal(x, 0.0F), -kInfinity, positive | (x < 0.0F));
}

// e / (e + 2), where e = exp(2 x) - 1. Working on x with its sign leaves a register free for more vectors in flight.
Term hyperbolic_tangent(Term x) {
  const Term bounded = minimum(maximum(x, -9.5F), 9.5F);
  const Term rounded = mul_add(bounded, 2 * kLog2E, kExponentRounder);
  const Term r = mul_add(rounded - kExponentRounder, -(kLn2High + kLn2Low) / 2, bounded);
  const Term series = polynomial(r, exp_series(2)) * r;
  const Term scale = power_of_two(rounded);
  const Term e = mul_add(series, scale, -(1.0F - scale));  // keeps the sign of a zero
  return e / (e + 2.0F);
}

Term error_function(Term x) {
  const Term minus = maximum(x | -0.0F, -4.0F);
  const Term z = -minus;
  const Term size = absolute(bounded_exp_minus_one(mul_add(polynomial(z, kErfcSeries), z, minus)));
  return size | (x & -0.0F);
}

// Beyond the fit it goes on as a line, which the bounds cut off.
Term normal_distribution(Term x) {
  const Term square = minimum(x * x, 32.36F);
  const Term numerator = polynomial(square, kNormalNumerator);
  return minimum(maximum(mul_add(x, numerator / polynomial(square, kNormalDenominator), 0.5F), 0.0F), 1.0F);
}

// c / (c + c exp(-x)), where c is a power of two so small that c exp(-x) never overflows.
Term sigmoid(Term x) {
  constexpr float kRounder = kExponentRounder - 32;
  const Term bounded = minimum(maximum(x, -104.0F), 20.0F);
  const Term rounded = mul_add(bounded, -kLog2E, kRounder);
  const Term n = rounded - kRounder;
  const Term r = mul_add(n, kLn2Low, mul_add(n, kLn2High, bounded));
  const Term series = mul_add(polynomial(r, exp_series(-1)), r, 1.0F);
  return 0x1p-32F / mul_add(series, power_of_two(rounded), 0x1p-32F);
}

Term softplus(Term x) {
  const Term small = exponential(x | -0.0F);
  const Term sum = small + 1.0F;
  // What the sum lost to rounding still counts in its logarithm.
  const Term lost = (small - (sum - 1.0F)) / sum;
  const Term log_one_plus = logarithm(sum) + lost;
  return maximum(x, 0.0F) + log_one_plus;
}

}  // namespace satura::exec
