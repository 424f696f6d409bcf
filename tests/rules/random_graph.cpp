#include "tests/rules/random_graph.hpp"

#include <fmt/core.h>

#include "rules/check/instance.hpp"
#include "rules/rule_set.hpp"

namespace satura::testing {
namespace {

using checking::Dice;

// A rule for each operator, whose left side is any use of it.
const RuleSet& single_operators() {
  static const RuleSet rules = [] {
    std::string text;
    for (const Operator& op : operators()) {
      if (op.is_kernel) continue;
      const bool is_special = op.name == "Assume" || op.name == "Print" || op.name == "Split";
      if (op.min_operands == 0 || is_special) continue;
      text += fmt::format("any-{0}: ({0} ?x ?y... :attrs ?at) => ?x\n", op.name);
    }
    return RuleSet().add(text);
  }();
  return rules;
}

class GraphDrawer {
 public:
  GraphDrawer(checking::Choices& choices, checking::Magnitudes magnitudes)
      : domain_{.magnitudes = magnitudes}, dice_(choices), sketch_(dice_.part(0), domain_) {}

  RandomGraph draw() {
    constexpr uint64_t kSteps = 10;
    for (uint64_t step = 0; step < kSteps; ++step) {
      Dice dice = dice_.part(1).part(step);
      if (!dice.chance(60)) continue;
      try {
        add_step(dice);
      } catch (const Error&) {  // it was ill-formed, and what it left behind is dead code
        continue;
      }
    }
    if (values_.empty()) values_.push_back(leaf({}, dice_.part(2)));
    for (size_t i = 0; i < values_.size(); ++i) {
      if (i + 1 == values_.size() || !is_read(values_[i]) || dice_.chance(15)) add_output(values_[i]);
    }
    return {sketch_.graph(), {sketch_.feeds(), sketch_.other_feeds(dice_.part(3))}};
  }

 private:
  bool is_read(ValueId value) {
    const auto reads = [&](const Node& node) { return std::ranges::count(node.operands, value) != 0; };
    return std::ranges::any_of(sketch_.graph().nodes(), reads);
  }

  void add_output(ValueId value) {
    sketch_.graph().add_output(fmt::format("y{}", sketch_.graph().outputs().size()), value);
  }

  ValueId leaf(const Shape& shape, Dice dice) {
    return sketch_.add_leaf("v", {DType::Float32, shape}, {}, dice.part(0), dice.part(1));
  }

  ValueId node(std::string_view op, const ValueIds& operands, const Attributes& attributes = {}) {
    return sketch_.add_node(operator_named(op), operands, attributes);
  }

  // A random value is only ever an output, so that the others can be compared whatever was drawn.
  void keep(ValueId value) {
    const Node* producer = sketch_.graph().producer(value);
    if (producer != nullptr && producer->side_effect && !producer->is("Identity")) return add_output(value);
    sketch_.sample(value);
    sketch_.offer(value);
    values_.push_back(value);
  }

  void add_step(Dice& dice) {
    const int64_t kind = dice.below(20);
    ValueId seed = kNoValue;
    if (!values_.empty() && dice.chance(90)) seed = dice.chance(25) ? dice.among(values_) : values_.back();
    if (kind < 13) return add_left_side(RuleSet::library(), seed, dice.part(0));
    if (kind < 17 || seed == kNoValue) return add_left_side(single_operators(), seed, dice.part(1));
    if (kind == 17) return add_scalar_layer(seed, dice.part(2));
    kind == 18 ? add_split(seed) : add_side_effect(seed, dice);
  }

  void add_left_side(const RuleSet& rules, ValueId seed, Dice dice) {
    const Rule& rule = *rules.rules()[dice.below(std::ssize(rules.rules()))];
    if (rule.phase == Phase::Lower) return add_left_side(single_operators(), seed, dice.part(1));
    const RuleForm& form = rule.forms[dice.below(std::ssize(rule.forms))];
    for (const ValueId root : draw_instance(form, checking::leanings_of(form, false), sketch_, dice.part(0), seed)) {
      keep(root);
    }
  }

  // Neurons over the first elements of `seed`. Now and then a term is missing, or a partial sum is read again.
  void add_scalar_layer(ValueId seed, Dice dice) {
    const ValueId flat = node("Reshape", {seed, sketch_.graph().add_constant(Tensor::ints({-1}))});
    ValueIds inputs;
    const int64_t width = std::min<int64_t>(sketch_.sample(flat).shape[0], 2 + dice.below(4));
    for (int64_t i = 0; i < width; ++i) inputs.push_back(node("Index", {flat}, {{"index", i}}));
    const auto activation = dice.among<std::string_view>({"Identity", "Relu", "Tanh", "Sigmoid"});
    const auto weight = [&](Dice own) { return sketch_.add_leaf("w", {}, {}, dice.part(0), own); };
    ValueIds neurons;
    for (int64_t count = 1 + dice.below(4); count > 0; --count) {
      Dice own = dice.part(count);
      ValueId sum = weight(own.part(0));
      for (const ValueId input : inputs) {
        if (own.chance(8)) continue;
        const ValueId factor = weight(own.part(1 + index_of(input)));
        sum = node("Add", {sum, own.chance(50) ? node("Mul", {factor, input}) : node("Mul", {input, factor})});
        if (own.chance(4)) keep(sum);
      }
      neurons.push_back(node(activation, {sum}));
    }
    keep(node("Array", neurons));
  }

  void add_split(ValueId seed) {
    const Attributes attributes = {{"num_outputs", int64_t{2}}};
    if (!sketch_.graph().type(seed).is_static()) return;
    for (const ValueId part : sketch_.graph().add_node(operator_named("Split"), {seed}, attributes, 2)) keep(part);
  }

  void add_side_effect(ValueId seed, Dice& dice) {
    const Operator& op = operator_named(dice.chance(50) ? "RandomUniformLike" : "Identity");
    keep(sketch_.graph().add_node(op, {seed}, {}, 1, true)[0]);
  }

  checking::Domain domain_;
  Dice dice_;
  checking::Sketch sketch_;
  std::vector<ValueId> values_;
};

}  // namespace

RandomGraph draw_graph(checking::Choices& choices, checking::Magnitudes magnitudes) {
  return GraphDrawer(choices, magnitudes).draw();
}

}  // namespace satura::testing
