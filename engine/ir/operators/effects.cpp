// Operators that print or draw random numbers.
#include <bit>
#include <cstdio>

#include "engine/ir/operators/support.hpp"
#include "engine/ir/random.hpp"

namespace satura::table {
namespace {

void infer_print(OperandInfos operands, Resolved& use) {
  use.results[0].type = operands[0]->type;
  use.side_effect = true;
}

void evaluate_print(const Attributes& attributes, Operands operands, Results results) {
  const std::string label = attributes.find("label") != nullptr ? attributes.text("label") + ": " : "";
  std::fputs((label + to_string(operands[0]) + "\n").c_str(), stderr);
  convert_elements(operands[0], results[0]);
}

RandomStream stream_for(const Attributes& attributes) {
  const Attribute* seed = attributes.find("seed");
  if (seed == nullptr) return next_random_stream(0);
  const auto* integer = std::get_if<int64_t>(seed);
  return next_random_stream(integer != nullptr ? *integer : std::bit_cast<uint32_t>(attributes.real("seed")));
}

// The result is like the operand, if there is one, but for what the attributes say.
template <Types kAllowed>
void infer_random(OperandInfos operands, Resolved& use) {
  Type& type = use.results[0].type;
  type = operands.empty() ? Type{.shape = use.attributes.ints("shape")} : operands[0]->type;
  if (use.attributes.find("dtype") != nullptr) type.dtype = dtype_attribute(use.attributes, "dtype");
  require_type(type.dtype, kAllowed, "a result");
  use.side_effect = true;
}

void infer_bernoulli(OperandInfos operands, Resolved& use) {
  require_type(operands[0]->type.dtype, Types::Float, "probabilities");
  infer_random<Types::NumberOrBool>(operands, use);
}

// `draw` takes the stream and an element's index.
template <class Draw>
void fill_with_draws(const Attributes& attributes, Tensor& result, Draw draw) {
  RandomStream random = stream_for(attributes);
  Tensor drawn(DType::Float64, result.shape());
  int64_t index = 0;
  for (double& element : drawn.mutable_values<double>()) element = draw(random, index++);
  convert_elements(drawn, result);
}

void evaluate_normal(const Attributes& attributes, Operands, Results results) {
  const double mean = attributes.real("mean");
  const double scale = attributes.real("scale");
  fill_with_draws(attributes, results[0],
                  [&](RandomStream& random, int64_t) { return mean + scale * random.normal(); });
}

void evaluate_uniform(const Attributes& attributes, Operands, Results results) {
  const double low = attributes.real("low");
  const double high = attributes.real("high");
  fill_with_draws(attributes, results[0],
                  [&](RandomStream& random, int64_t) { return low + (high - low) * random.uniform(); });
}

void evaluate_bernoulli(const Attributes& attributes, Operands operands, Results results) {
  fill_with_draws(attributes, results[0],
                  [&](RandomStream& random, int64_t i) { return random.uniform() < operands[0].number(i); });
}

// With `like`, the operator takes its shape and its default type from an operand.
Operator distribution(std::string_view name, bool like, std::vector<AttributeSpec> attributes,
                      decltype(Operator::evaluate) evaluate) {
  attributes.push_back(omissible("seed", AttributeKind::Float));
  attributes.push_back(like ? omissible("dtype", AttributeKind::Int) : with_default("dtype", 1));
  if (!like) attributes.push_back(required("shape", AttributeKind::Ints));
  const size_t operands = like ? 1 : 0;
  return {.name = name,
          .min_operands = operands,
          .max_operands = operands,
          .attributes = std::move(attributes),
          .infer = infer_random<Types::Float>,
          .evaluate = evaluate,
          .work = fixed_work<20>,
          .accepts = any_stored_type};
}

bool is_known_zero(const Info* operand) {
  return operand != nullptr && operand->value && operand->value.number(0) == 0;
}

void infer_dropout(OperandInfos operands, Resolved& use) {
  const Info* ratio = operand_at(operands, 1);
  const Info* training = operand_at(operands, 2);
  require_single(ratio, "its ratio");
  require_single(training, "training_mode");
  // ONNX also allows the float8 types here, which DType does not list.
  for (const Info* real : {operands[0], ratio}) {
    if (real != nullptr && size_of(real->type.dtype) != 0)
      require_type(real->type.dtype, Types::Float, "data and a ratio");
  }
  if (training != nullptr) require_type(training->type.dtype, Types::Bool, "a training_mode");
  use.results[0].type = operands[0]->type;
  if (use.results.size() > 1) use.results[1].type = {DType::Bool, operands[0]->type.shape};
  use.side_effect = training != nullptr && !is_known_zero(training) && !is_known_zero(ratio);
}

void evaluate_dropout(const Attributes& attributes, Operands operands, Results results) {
  const bool training = operands.size() > 2 && operands[2].number(0) != 0;
  const double ratio = !training ? 0 : operands[1] ? operands[1].number(0) : 0.5;
  if (ratio < 0 || ratio >= 1) misuse("needs a ratio from 0 up to but not including 1, but it is {}", ratio);
  Tensor mask = Tensor::filled(DType::Bool, operands[0].shape(), 1);
  if (ratio == 0) {
    convert_elements(operands[0], results[0]);
  } else {
    const std::span<bool> kept = mask.mutable_values<bool>();
    fill_with_draws(attributes, results[0], [&](RandomStream& random, int64_t i) {
      kept[i] = random.uniform() >= ratio;
      return operands[0].number(i) * (kept[i] ? 1 / (1 - ratio) : 0);
    });
  }
  if (results.size() > 1) convert_elements(mask, results[1]);
}

}  // namespace

std::vector<Operator> effect_operators() {
  const std::vector<AttributeSpec> normal{with_default("mean", 0.0F), with_default("scale", 1.0F)};
  const std::vector<AttributeSpec> uniform{with_default("low", 0.0F), with_default("high", 1.0F)};
  return {
      {.name = "Print",
       .attributes = {omissible("label", AttributeKind::String)},
       .infer = infer_print,
       .evaluate = evaluate_print,
       .accepts = any_stored_type,
       .since = Operator::kNever},
      distribution("RandomNormal", false, normal, evaluate_normal),
      distribution("RandomNormalLike", true, normal, evaluate_normal),
      distribution("RandomUniform", false, uniform, evaluate_uniform),
      distribution("RandomUniformLike", true, uniform, evaluate_uniform),
      {.name = "Bernoulli",
       .attributes = {omissible("dtype", AttributeKind::Int), omissible("seed", AttributeKind::Float)},
       .infer = infer_bernoulli,
       .evaluate = evaluate_bernoulli,
       .work = fixed_work<20>,
       .accepts = any_stored_type,
       .since = 15},
      {.name = "Dropout",
       .max_operands = 3,
       .max_results = 2,
       .attributes = {omissible("seed", AttributeKind::Int)},
       .operand_types = {{2, DType::Bool}},
       .infer = infer_dropout,
       .evaluate = evaluate_dropout,
       .accepts = any_stored_type},
  };
}

}  // namespace satura::table
