#pragma once

#include "engine/ir/arithmetic.hpp"
#include "engine/ir/operators/support.hpp"

// What elementwise operators share.
namespace satura::table {

template <Types kAllowed>
void infer_broadcast(OperandInfos operands, Resolved& use) {
  use.results[0].type = {common_type(operands, kAllowed), broadcast_all(operands)};
}

// Completes the entry of an elementwise operator with two operands.
inline Operator binary(Operator op) {
  op.family = Family::Elementwise;
  op.min_operands = op.max_operands = 2;
  return op;
}

inline Operator with(Sensitivity sensitivity, Operator op) {
  op.sensitivity = sensitivity;
  return op;
}
inline Operator steep(Operator op) { return with(Sensitivity::SteepAtZero, std::move(op)); }
inline Operator discontinuous(Operator op) { return with(Sensitivity::Discontinuous, std::move(op)); }

// result = function(a, b), with broadcasting. `result` may be `a`, and its type is what `function` returns.
template <class A, class B, class Function>
void map_pairs(const Tensor& a, const Tensor& b, Tensor& result, Function function) {
  const A* left = a.values<A>().data();
  const B* right = b.values<B>().data();
  auto* out = result.mutable_values<decltype(function(A{}, B{}))>().data();
  const Shape& shape = result.shape();
  for (Runs run(shape, {broadcast_strides(a.shape(), shape), broadcast_strides(b.shape(), shape)}); run; ++run) {
    const A* x = left + run.at(0);
    const B* y = right + run.at(1);
    const int64_t x_step = run.step(0);
    const int64_t y_step = run.step(1);
    for (int64_t i = 0, length = run.length(); i < length; ++i) *out++ = function(x[i * x_step], y[i * y_step]);
  }
}

// Function is the type of a lambda that takes two numbers of one type.
template <class Function>
void evaluate_pairs(const Attributes&, Operands operands, Results results) {
  visit_number(operands[0].dtype(),
               [&]<class T>(T) { map_pairs<T, T>(operands[0], operands[1], results[0], Function{}); });
}

}  // namespace satura::table
