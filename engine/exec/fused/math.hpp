#pragma once

#include <limits>
#include <optional>

#include "engine/exec/fused/program.hpp"

// Arithmetic on the terms of a fused program.
namespace satura::exec {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

inline Term from_bits(uint32_t bits) { return std::bit_cast<float>(bits); }
// The value of a term that is a constant.
std::optional<float> constant_of(Term x);

inline Term operator+(Term a, Term b) { return emit(Code::Add, {a, b}); }
inline Term operator-(Term a, Term b) { return emit(Code::Sub, {a, b}); }
inline Term operator*(Term a, Term b) { return emit(Code::Mul, {a, b}); }
inline Term operator/(Term a, Term b) { return emit(Code::Div, {a, b}); }
inline Term operator&(Term a, Term b) { return emit(Code::And, {a, b}); }
inline Term operator|(Term a, Term b) { return emit(Code::Or, {a, b}); }
inline Term operator^(Term a, Term b) { return emit(Code::Xor, {a, b}); }
inline Term operator<(Term a, Term b) { return emit(Code::IsLess, {a, b}); }
inline Term operator<=(Term a, Term b) { return emit(Code::IsLessOrEqual, {a, b}); }
inline Term operator~(Term x) { return x ^ from_bits(0xFFFFFFFF); }
inline Term operator-(Term x) { return x ^ -0.0F; }
inline Term equal(Term a, Term b) { return emit(Code::IsEqual, {a, b}); }
inline Term unequal(Term a, Term b) { return emit(Code::IsUnequal, {a, b}); }
inline Term choose(Term condition, Term yes, Term no) { return emit(Code::Select, {condition, yes, no}); }
inline Term mul_add(Term a, Term b, Term c) { return emit(Code::MulAdd, {a, b, c}); }
inline Term absolute(Term x) { return x & from_bits(0x7FFFFFFF); }
inline Term square_root(Term x) { return emit(Code::Sqrt, {x}); }

// NaN if either is.
Term minimum(Term a, Term b);
Term maximum(Term a, Term b);
Term power(Term base, Term exponent);

// Within 4 ULP over the float range, and right for NaN and the infinities.
Term exponential(Term x);
Term logarithm(Term x);
Term hyperbolic_tangent(Term x);
Term error_function(Term x);
Term sigmoid(Term x);
Term softplus(Term x);
// The standard normal distribution function, within 2e-7.
Term normal_distribution(Term x);
// exp(x) - 1 for x <= 0, without cancellation.
Term exp_minus_one(Term x);

}  // namespace satura::exec
