#include "engine/ir/widening.hpp"

namespace satura {

void evaluate_widened(Evaluation evaluation, DType (*widened)(DType), const Attributes& attributes,
                      std::span<const Tensor> operands, std::span<Tensor> results) {
  const auto stays = [&](const Tensor& tensor) { return !tensor || widened(tensor.dtype()) == tensor.dtype(); };
  if (std::ranges::all_of(operands, stays) && std::ranges::all_of(results, stays)) {
    return evaluation(attributes, operands, results);
  }
  std::vector<Tensor> wide_operands;
  for (const Tensor& operand : operands) {
    wide_operands.push_back(stays(operand) ? operand : operand.cast(widened(operand.dtype())));
  }
  std::vector<Tensor> wide_results;
  for (const Tensor& result : results) {
    wide_results.push_back(stays(result) ? result : Tensor(widened(result.dtype()), result.shape()));
  }
  evaluation(attributes, wide_operands, wide_results);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!stays(results[i])) convert_elements(wide_results[i], results[i]);
  }
}

}  // namespace satura
