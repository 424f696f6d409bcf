#pragma once

#include "engine/ir/operator.hpp"

// Reference evaluations are written for a few element types, and reach the others by conversion.
namespace satura {

using Evaluation = void (*)(const Attributes&, std::span<const Tensor> operands, std::span<Tensor> results);

// The type in which the reference does arithmetic on `dtype`: float32, float64, int32, int64, uint64 or bool. It holds
// every value of `dtype`, so a float is rounded only on the way back, and an integer wraps as it would have all along.
constexpr DType working_type(DType dtype) {
  switch (dtype) {
    case DType::Float16:
    case DType::BFloat16: return DType::Float64;
    case DType::Int8:
    case DType::UInt8:
    case DType::Int16:
    case DType::UInt16: return DType::Int32;
    case DType::UInt32: return DType::Int64;
    default: return dtype;
  }
}

// Runs `evaluation` with each operand and result in the type that `widened` gives for its own.
void evaluate_widened(Evaluation evaluation, DType (*widened)(DType), const Attributes& attributes,
                      std::span<const Tensor> operands, std::span<Tensor> results);

// For an evaluation that is written for float64 alone. Indices stay int64.
template <Evaluation kEvaluation>
void in_float64(const Attributes& attributes, std::span<const Tensor> operands, std::span<Tensor> results) {
  const auto widened = [](DType dtype) { return dtype == DType::Int64 ? dtype : DType::Float64; };
  evaluate_widened(kEvaluation, widened, attributes, operands, results);
}

}  // namespace satura
