// Recipes for the operators that only lowering rules match.

#include <algorithm>

#include "engine/ir/error.hpp"
#include "rules/check/recipe.hpp"

namespace satura::checking {
namespace {

template <bool kToLast>
void draw_relayout(Use& use) {
  Shape shape = use.wished_shape(3);
  std::rotate(shape.begin() + 1, kToLast ? shape.end() - 1 : shape.begin() + 2, shape.end());
  use.data(0, shape);
}

void draw_interpolation(Use& use) {
  const Sample image = use.data(0, use.wished_shape(3));
  const Dim length = image.shape[use.integer("axis", use.dice.below(image.rank()))];
  Tensor places(DType::Int64, {1 + use.dice.below(4), use.size()});
  for (int64_t& place : places.mutable_values<int64_t>()) place = use.own.below(length + 2) - 1;
  use.give(1, places);
  use.data(2, places.shape());
}

void draw_weighing(Use& use) {
  Shape scores = use.wished_shape(2);
  const Dim columns = std::exchange(scores.back(), use.size());
  scores = use.data(0, scores).shape;
  if (scores.size() < 2) throw Error("scores are a matrix");
  Shape values = use.narrowed({scores.begin(), scores.end() - 2});
  values.insert(values.end(), {scores.back(), columns});
  use.data(1, values);
  use.dice.chance(50) ? use.give(2, Tensor::scalar(0.0F)) : void(use.data(2, use.narrowed(scores)));
  use.dice.chance(60) ? use.give(3, Tensor::scalar(true)) : void(use.operand(3, {DType::Bool, use.narrowed(scores)}));
}

template <int64_t kGates>
void draw_recurrent_layer(Use& use) {
  const std::string drawn = use.dice.among({"forward", "reverse", "bidirectional"});
  const Dim directions = std::get<std::string>(use.attribute("direction", drawn, drawn)) == "bidirectional" ? 2 : 1;
  const bool batch_first = use.integer("layout", use.dice.below(2)) != 0;
  const Dim hidden = use.integer("hidden_size", 1 + use.dice.below(9));
  const Sample x = use.data(0, {use.size(), use.size(), use.size()});
  if (x.rank() != 3) throw Error("a sequence has three axes");
  const Dim batch = x.shape[batch_first ? 0 : 1];
  use.data(1, {directions, kGates * hidden, x.shape[2]});
  use.data(2, {directions, kGates * hidden, hidden});
  use.data(3, {directions, 2 * kGates * hidden});
  use.give(4, Tensor::filled(DType::Int32, {batch}, x.shape[batch_first ? 1 : 0] - use.dice.among({0, 0, 0, 1})));
  for (const size_t state : {5, 6}) {
    use.data(state, batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden});
  }
  use.data(7, {directions, 3 * hidden});
  if (kGates == 4) use.results = std::max<size_t>(use.results, use.results > 1 ? 2 + use.dice.below(2) : 1);
}

constexpr Recipe kKernelRecipes[] = {
    {"ToChannelsLast", draw_relayout<true>}, {"FromChannelsLast", draw_relayout<false>},
    {"Interpolate", draw_interpolation},     {"Weigh", draw_weighing},
    {"RNN", draw_recurrent_layer<1>},        {"GRU", draw_recurrent_layer<3>},
    {"LSTM", draw_recurrent_layer<4>},
};

}  // namespace

std::span<const Recipe> kernel_recipes() { return kKernelRecipes; }

}  // namespace satura::checking
