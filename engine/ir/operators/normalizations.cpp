// Operators that rescale each element by statistics of its neighbours.
#include <array>
#include <cmath>

#include "engine/ir/limits.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura::table {
namespace {

struct Moments {
  double mean = 0;
  double variance = 0;

  double inverse_deviation(const Attributes& attributes) const {
    return 1 / std::sqrt(variance + attributes.real("epsilon"));
  }
};

// Of the elements at position `index` of the middle axis.
Moments moments_at(std::span<const double> elements, const AxisSplit& split, int64_t index) {
  const auto average = [&](auto term) {
    double total = 0;
    for (int64_t i = 0; i < split.outer; ++i) {
      for (const double x : elements.subspan((i * split.length + index) * split.inner, split.inner)) total += term(x);
    }
    return total / static_cast<double>(split.outer * split.inner);
  };
  const double mean = average([](double x) { return x; });
  return {mean, average([&](double x) { return (x - mean) * (x - mean); })};
}

// Writes (x - mean) * factor + shift for the elements at position `index` of the middle axis.
void standardize_at(const Tensor& operand, Tensor& result, const AxisSplit& split, int64_t index, double mean,
                    double factor, double shift) {
  for (int64_t i = 0; i < split.outer; ++i) {
    const int64_t first = (i * split.length + index) * split.inner;
    std::ranges::transform(operand.values<double>().subspan(first, split.inner),
                           result.mutable_values<double>().begin() + first,
                           [&](double x) { return (x - mean) * factor + shift; });
  }
}

void infer_softmax(OperandInfos operands, Resolved& use) {
  infer_like_first<Types::Float>(operands, use);
  if (const Shape* shape = shape_of(operands[0])) normalize_axis(use, shape->size());
}

template <bool kLogarithm>
void evaluate_softmax(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const AxisSplit split = split_at(operands[0].shape(), attributes.integer("axis"));
  std::vector<double> powers(split.length);
  for (int64_t line = 0; line < split.outer * split.inner; ++line) {
    const double* in = operands[0].values<double>().data() + split.offset(line);
    double* out = results[0].mutable_values<double>().data() + split.offset(line);
    double largest = -HUGE_VAL;
    for (int64_t i = 0; i < split.length; ++i) largest = std::max<double>(largest, in[i * split.inner]);
    double total = 0;
    for (int64_t i = 0; i < split.length; ++i) total += powers[i] = std::exp(in[i * split.inner] - largest);
    const double log_total = std::log(total);
    for (int64_t i = 0; i < split.length; ++i) {
      out[i * split.inner] = kLogarithm ? in[i * split.inner] - largest - log_total : powers[i] / total;
    }
  }
}

// Checks the operands after the first, which hold one element a channel. A vector counts as one channel.
Dim checked_channels(OperandInfos operands) {
  const Shape* shape = shape_of(operands[0]);
  if (shape != nullptr) require_rank(*shape, 1, limits::kRank, "an input");
  Dim channels = shape == nullptr ? kUnknownDim : shape->size() == 1 ? 1 : (*shape)[1];
  constexpr std::array kNames{"a scale", "a bias", "a mean", "a variance"};
  for (size_t i = 1; i < operands.size(); ++i) {
    require_per_channel(operands[i], channels, kNames[i - 1]);
    if (const Shape* vector = shape_of(operands[i])) channels = merged_dim(channels, vector->front());
  }
  return channels;
}

AxisSplit split_at_channels(const Tensor& tensor) {
  return tensor.rank() == 1 ? AxisSplit{tensor.size(), 1, 1} : split_at(tensor.shape(), 1);
}

void infer_batch_norm(OperandInfos operands, Resolved& use) {
  if (!normalize_flag(use, "training_mode") && use.results.size() > 1)
    misuse("gives running statistics only with training_mode 1");
  infer_like_first<Types::Float>(operands.first(1), use);
  common_type(operands.subspan(1, 2), Types::Float);
  const Type statistics{common_type(operands.subspan(3), Types::Float), Shape{checked_channels(operands)}};
  for (size_t i = 1; i < use.results.size(); ++i) use.results[i].type = statistics;
}

void evaluate_batch_norm(const Attributes& attributes, Operands operands, Results results) {
  const AxisSplit split = split_at_channels(operands[0]);
  const bool training = attributes.integer("training_mode") != 0;
  const double momentum = attributes.real("momentum");
  for (int64_t channel = 0; channel < split.length; ++channel) {
    const Moments running{operands[3].number(channel), operands[4].number(channel)};
    const Moments used = training ? moments_at(operands[0].values<double>(), split, channel) : running;
    standardize_at(operands[0], results[0], split, channel, used.mean,
                   used.inverse_deviation(attributes) * operands[1].number(channel), operands[2].number(channel));
    const std::array updated{running.mean * momentum + used.mean * (1 - momentum),
                             running.variance * momentum + used.variance * (1 - momentum)};
    for (size_t i = 1; i < results.size(); ++i) results[i].mutable_values<double>()[channel] = updated[i - 1];
  }
}

void infer_over_channels(OperandInfos operands, Resolved& use) {
  infer_like_first<Types::Float>(operands, use);
  if (const Shape* shape = shape_of(operands[0])) require_rank(*shape, 2, limits::kRank, "an input");
  checked_channels(operands);
}

void evaluate_instance_norm(const Attributes& attributes, Operands operands, Results results) {
  if (results[0].size() == 0) return;
  const auto [batch, channels, area] = split_at(operands[0].shape(), 1);
  const AxisSplit planes{1, batch * channels, area};
  for (int64_t plane = 0; plane < planes.length; ++plane) {
    const Moments moments = moments_at(operands[0].values<double>(), planes, plane);
    standardize_at(operands[0], results[0], planes, plane, moments.mean,
                   moments.inverse_deviation(attributes) * operands[1].number(plane % channels),
                   operands[2].number(plane % channels));
  }
}

void infer_layer_norm(OperandInfos operands, Resolved& use) {
  infer_like_first<Types::Float>(operands, use);
  Type statistics{dtype_attribute(use.attributes, "stash_type"), operands[0]->type.shape};
  require_type(statistics.dtype, Types::Float, "a stash_type");
  if (statistics.shape) {
    require_broadcasts_to(operands[1], *statistics.shape, "a scale");
    require_broadcasts_to(operand_at(operands, 2), *statistics.shape, "a bias");
    std::fill(statistics.shape->begin() + normalize_axis(use, statistics.shape->size()), statistics.shape->end(), 1);
  }
  for (size_t i = 1; i < use.results.size(); ++i) use.results[i].type = statistics;
}

void evaluate_layer_norm(const Attributes& attributes, Operands operands, Results results) {
  const Shape& shape = operands[0].shape();
  const int64_t axis = attributes.integer("axis");
  const AxisSplit rows{1, size_between(shape, 0, axis), size_between(shape, axis, shape.size())};
  const std::span<const double> in = operands[0].values<double>();
  const std::span<double> out = results[0].mutable_values<double>();
  Tensor bias = Tensor::filled(DType::Float64, shape, -0.0);
  if (operands.size() > 2) broadcast_into(operands[2], bias);
  broadcast_into(operands[1], results[0]);
  const std::span<const double> shift = bias.values<double>();
  std::array statistics{Tensor(DType::Float64, {rows.length}), Tensor(DType::Float64, {rows.length})};
  for (int64_t row = 0; row < rows.length; ++row) {
    const Moments moments = moments_at(in, rows, row);
    const double factor = moments.inverse_deviation(attributes);
    for (int64_t i = row * rows.inner; i < (row + 1) * rows.inner; ++i) {
      out[i] = (in[i] - moments.mean) * factor * out[i] + shift[i];
    }
    statistics[0].mutable_values<double>()[row] = moments.mean;
    statistics[1].mutable_values<double>()[row] = factor;
  }
  for (size_t i = 1; i < results.size(); ++i) convert_elements(statistics[i - 1], results[i]);
}

void infer_lrn(OperandInfos operands, Resolved& use) {
  if (use.attributes.integer("size") < 1)
    misuse("needs a size of 1 or more, but it is {}", use.attributes.integer("size"));
  infer_over_channels(operands, use);
}

void evaluate_lrn(const Attributes& attributes, Operands operands, Results results) {
  const int64_t size = attributes.integer("size");
  const double scale = attributes.real("alpha") / static_cast<double>(size);
  const double bias = attributes.real("bias");
  const double beta = attributes.real("beta");
  const auto [batch, channels, area] = split_at(operands[0].shape(), 1);
  const std::span<const double> in = operands[0].values<double>();
  const std::span<double> out = results[0].mutable_values<double>();
  for (int64_t plane = 0; plane < batch * channels && area > 0; ++plane) {
    const int64_t below = std::min((size - 1) / 2, plane % channels);
    const int64_t above = std::min(size / 2, channels - 1 - plane % channels);
    for (int64_t i = plane * area; i < (plane + 1) * area; ++i) {
      double squares = 0;
      for (int64_t j = i - below * area; j <= i + above * area; j += area)
        squares += static_cast<double>(in[j]) * in[j];
      out[i] = in[i] / std::pow(bias + scale * squares, beta);
    }
  }
}

double lrn_work(const Attributes& attributes, OperandInfos, const Shape&) {
  return 2 * static_cast<double>(attributes.integer("size")) + 35;
}

}  // namespace

std::vector<Operator> normalization_operators() {
  const AttributeSpec epsilon = with_default("epsilon", 1e-5F);
  const AttributeSpec last_axis = with_default("axis", -1);
  return {
      {.name = "Softmax",
       .attributes = {last_axis},
       .infer = infer_softmax,
       .evaluate = in_float64<evaluate_softmax<false>>,
       .work = fixed_work<16>},
      {.name = "LogSoftmax",
       .attributes = {last_axis},
       .infer = infer_softmax,
       .evaluate = in_float64<evaluate_softmax<true>>,
       .work = fixed_work<16>},
      {.name = "BatchNormalization",
       .min_operands = 5,
       .max_operands = 5,
       .max_results = 3,
       .attributes = {epsilon, with_default("momentum", 0.9F), with_default("training_mode", 0)},
       .infer = infer_batch_norm,
       .evaluate = in_float64<evaluate_batch_norm>,
       .work = fixed_work<2>},
      {.name = "InstanceNormalization",
       .min_operands = 3,
       .max_operands = 3,
       .attributes = {epsilon},
       .infer = infer_over_channels,
       .evaluate = in_float64<evaluate_instance_norm>,
       .work = fixed_work<6>},
      {.name = "LayerNormalization",
       .min_operands = 2,
       .max_operands = 3,
       .max_results = 3,
       .attributes = {last_axis, epsilon, with_default("stash_type", 1)},
       .infer = infer_layer_norm,
       .evaluate = in_float64<evaluate_layer_norm>,
       .work = fixed_work<7>,
       .since = 17},
      {.name = "LRN",
       .attributes = {with_default("alpha", 1e-4F), with_default("beta", 0.75F), with_default("bias", 1.0F),
                      required("size", AttributeKind::Int)},
       .infer = infer_lrn,
       .evaluate = in_float64<evaluate_lrn>,
       .work = lrn_work},
  };
}

}  // namespace satura::table
