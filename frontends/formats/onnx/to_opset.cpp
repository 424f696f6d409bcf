#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "frontends/formats/onnx/old_softmax.hpp"
#include "frontends/formats/onnx/opsets.hpp"

namespace satura {
namespace {

class Speller {
 public:
  Speller(const Graph& graph, const Node& node, int64_t opset)
      : graph_(graph),
        op_(node.op->name),
        opset_(opset),
        use_{node.op, node.operands, node.attributes, node.results.size()} {}

  Spelling spell() && {
    if (!is_in_opset(op_, opset_)) refuse("it does not exist there");
    drop_default_operands();
    drop_default_attributes();
    for (const auto& [name, value] : use_.attributes) {
      if (attribute_since(op_, name) > opset_) refuse(fmt::format("it has no attribute \"{}\" there", name));
    }
    move_to_attributes();

    if (opset_ < 8) spell_old_broadcasting();
    if (opset_ < 7 && (op_ == "BatchNormalization" || op_ == "Dropout")) set("is_test", 1);
    if (opset_ < 6 && op_ == "BatchNormalization") use_.attributes.set("consumed_inputs", Ints{0, 0, 0, 1, 1});
    return std::move(use_);
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw NeedsNewerOpset(fmt::format("{} cannot be written at opset {}: {}", op_, opset_, why));
  }

  void set(std::string_view name, int64_t value) { use_.attributes.set(name, value); }
  bool has_operand(size_t index) const { return index < use_.operands.size() && use_.operands[index] != kNoValue; }
  const Type& type(size_t index) const { return graph_.type(use_.operands[index]); }
  Tensor known(size_t index) const { return has_operand(index) ? graph_[use_.operands[index]].info.value : Tensor(); }

  void drop_operand(size_t index) {
    if (has_operand(index)) use_.operands[index] = kNoValue;
    while (!use_.operands.empty() && use_.operands.back() == kNoValue) use_.operands.pop_back();
  }

  // Drops an operand whose every element has the bits of `value`.
  void drop_if_all(size_t index, double value) {
    const Tensor operand = known(index);
    if (operand && operand == Tensor::filled(operand.dtype(), operand.shape(), value)) drop_operand(index);
  }

  void drop_default_operands() {
    if (op_ == "Clip") {  // as integers, these are the limits of the type
      drop_if_all(1, -HUGE_VAL);
      drop_if_all(2, HUGE_VAL);
    } else if (op_ == "Slice") {
      drop_if_all(4, 1);
    } else if (op_ == "Pad" || op_ == "Dropout") {
      drop_if_all(2, 0);
    } else if (op_ == "Trilu") {
      drop_if_all(1, 0);
    } else if (op_.starts_with("Reduce") && known(1) && known(1).size() == 0) {
      drop_operand(1);
    }
  }

  bool is_default(const AttributeSpec& spec, const Attribute& value) const {
    // The axis of these has another default at older opsets.
    if (spec.required || flattens_from_axis(op_, opset_)) return false;
    if (spec.fallback && same_attribute(value, *spec.fallback)) return true;
    const Ints* list = std::get_if<Ints>(&value);
    const auto is_all = [&](int64_t n) { return std::count(list->begin(), list->end(), n) == std::ssize(*list); };
    if (spec.name == "dilations") return attribute_since(op_, spec.name) > 1 && is_all(1);
    if (spec.name == "pads") return is_all(0) && has_auto_pad();
    if (spec.name == "perm") return list->empty();  // which protobuf cannot tell from an absent one
    if (spec.name == "output_padding") return is_all(0);
    if (spec.name == "num_outputs") return opset_ < 18 || has_operand(1);
    if (spec.name == "end")
      return op_ == "Shape" && type(0).shape && std::get<int64_t>(value) >= std::ssize(*type(0).shape);
    if (spec.name == "allowzero") return has_no_zero(known(1));
    if (spec.name == "noop_with_empty_axes") return (known(1) && known(1).size() > 0) || type(0).shape == Shape();
    return false;
  }

  bool has_auto_pad() const { return use_.attributes.find("auto_pad") && use_.attributes.text("auto_pad") != "NOTSET"; }

  static bool has_no_zero(const Tensor& sizes) {
    if (!sizes) return false;
    const Shape list = sizes.to_ints();
    return std::find(list.begin(), list.end(), 0) == list.end();
  }

  void drop_default_attributes() {
    for (const AttributeSpec& spec : use_.op->attributes) {
      const Attribute* value = use_.attributes.find(spec.name);
      if (value != nullptr && is_default(spec, *value)) use_.attributes.erase(spec.name);
    }
  }

  void move_to_attributes() {
    const std::vector<MovedAttribute> moved = moved_attributes(op_, opset_);
    for (const MovedAttribute& attribute : moved) {
      const Tensor value = known(attribute.operand);
      if (!value) continue;
      if (attribute.kind == AttributeKind::Ints) {
        use_.attributes.set(attribute.name, value.to_ints());
      } else if (value.size() != 1) {
        continue;
      } else if (attribute.kind == AttributeKind::Int) {
        set(attribute.name, value.to_ints()[0]);
      } else {
        use_.attributes.set(attribute.name, static_cast<float>(value.number(0)));
      }
      drop_operand(attribute.operand);
    }
    if (!moved.empty() && use_.operands.size() > 1) refuse("it takes one operand and fixed attributes there");
    if (op_ == "Pad" && opset_ < 18 && has_operand(3)) refuse("it takes no axes there");
  }

  bool have_same_shape(size_t a, size_t b) const { return type(a).shape == type(b).shape; }

  // Whether the old `broadcast` attribute covers it: the second operand is one number, or ends like the first.
  bool second_is_suffix() const {
    if (!type(0).shape || !type(1).shape) return true;  // as the model had it
    const Shape& first = *type(0).shape;
    const Shape& second = *type(1).shape;
    return second.size() <= first.size() &&
           (std::equal(second.rbegin(), second.rend(), first.rbegin()) ||
            std::all_of(second.begin(), second.end(), [](Dim dim) { return dim == 1; }));
  }

  void spell_old_broadcasting() {
    if (op_ == "Sum" || op_ == "Max" || op_ == "Min" || op_ == "Mean") {
      for (size_t i = 1; i < use_.operands.size(); ++i) {
        if (type(0).shape && type(i).shape && !have_same_shape(0, i)) refuse("it does not broadcast there");
      }
    } else if (opset_ < 7 && op_ == "Gemm") {
      set("broadcast", 1);
    } else if (has_broadcast_attribute(op_, opset_) && !(type(0).shape && have_same_shape(0, 1))) {
      if (use_.op->commutative && !second_is_suffix()) std::swap(use_.operands[0], use_.operands[1]);
      if (!second_is_suffix()) refuse("it does not broadcast like this there");
      set("broadcast", 1);
    }
  }

  const Graph& graph_;
  const std::string_view op_;
  const int64_t opset_;
  Spelling use_;
};

}  // namespace

Spelling spelling_at_opset(const Graph& graph, const Node& node, int64_t opset) {
  return Speller(graph, node, opset).spell();
}

}  // namespace satura
