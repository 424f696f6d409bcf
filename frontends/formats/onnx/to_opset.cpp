#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/ir/control_flow.hpp"
#include "frontends/formats/onnx/opsets.hpp"

namespace satura {
namespace {

// Whether every dimension after `axis`, which may be negative, is known to be 1. Then flattening changes nothing.
bool is_last_real_axis(const Type& type, int64_t axis) {
  if (!type.shape || axis < 0) return axis == -1;
  return std::all_of(type.shape->begin() + axis + 1, type.shape->end(), [](Dim dim) { return dim == 1; });
}

// Works out how an opset spells a use, or why it cannot.
class OpsetSpelling {
 public:
  OpsetSpelling(const Operator& op, Attributes attributes, OperandInfos operands, size_t result_count, int64_t opset)
      : entry_(op), op_(op.name), opset_(opset), infos_(operands), attributes_(std::move(attributes)) {
    for (size_t i = 0; i < operands.size(); ++i) operands_.push_back({operands[i] != nullptr ? i : kOmitted});
    if (!is_in_opset(op, opset)) {
      refuse("it does not exist there");
      return;
    }
    if (flattens_from_axis(op_, opset) && !is_last_real_axis(operands[0]->type, attributes_.integer("axis"))) {
      refuse("it flattens its operand there");
    }
    if (result_since(op_, result_count - 1) > opset) refuse("it has fewer results there");
    drop_default_operands();
    drop_default_attributes();
    check_attributes();
    move_to_attributes();
    check_operands();
    add_required_operands();
    if (!op.domain.empty()) return;
    if (opset_ < 8) spell_old_broadcasting();
    if (opset_ < 7 && (op_ == "BatchNormalization" || op_ == "Dropout")) set("is_test", 1);
    if (opset_ < 6 && op_ == "BatchNormalization") attributes_.set("consumed_inputs", Ints{0, 0, 0, 1, 1});
  }

  // Empty if the opset has a spelling.
  const std::string& refusal() const { return refusal_; }

  WrittenNode written(const ValueIds& values) && {
    WrittenNode node{{}, std::move(attributes_)};
    for (const auto& [index, constant] : operands_) {
      node.operands.push_back({index != kOmitted ? values[index] : kNoValue, constant});
    }
    return node;
  }

 private:
  static constexpr size_t kOmitted = SIZE_MAX;

  struct Operand {
    size_t index = kOmitted;  // among those of the use
    Tensor constant;
  };

  void refuse(std::string why) {
    if (refusal_.empty()) refusal_ = std::move(why);
  }

  void set(std::string_view name, int64_t value) { attributes_.set(name, value); }
  bool has_operand(size_t index) const { return index < operands_.size() && operands_[index].index != kOmitted; }
  const Type& type(size_t index) const { return infos_[operands_[index].index]->type; }
  Tensor known(size_t index) const { return has_operand(index) ? infos_[operands_[index].index]->value : Tensor(); }
  int64_t rank(size_t index) const { return type(index).shape ? std::ssize(*type(index).shape) : -1; }

  void drop_operand(size_t index) {
    if (has_operand(index)) operands_[index] = {};
    while (!operands_.empty() && !has_operand(operands_.size() - 1)) operands_.pop_back();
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
    if (spec.required || flattens_from_axis(entry_.op_type(), opset_)) return false;
    if (spec.fallback && same_attribute(value, *spec.fallback)) return true;
    const Ints* list = std::get_if<Ints>(&value);
    const auto is_all = [&](int64_t n) { return list != nullptr && std::ranges::count(*list, n) == std::ssize(*list); };
    if (spec.name == "dilations") return attribute_since(op_, spec.name) > 1 && is_all(1);
    if (spec.name == "pads") return is_all(0) && has_auto_pad();
    if (op_ == "Transpose") return list->empty();  // which protobuf cannot tell from an absent one
    if (spec.name == "output_padding") return is_all(0);
    if (spec.name == "num_outputs") return opset_ < 18 || has_operand(1);
    if (spec.name == "end")
      return op_ == "Shape" && type(0).shape && std::get<int64_t>(value) >= std::ssize(*type(0).shape);
    if (spec.name == "axis" && attribute_since(op_, spec.name) > opset_) return true;  // check_operands sees to it
    if (spec.name == "allowzero") return has_no_zero(known(1));
    if (spec.name == "noop_with_empty_axes") return (known(1) && known(1).size() > 0) || type(0).shape == Shape();
    return false;
  }

  bool has_auto_pad() const { return attributes_.find("auto_pad") && attributes_.text("auto_pad") != "NOTSET"; }

  static bool has_no_zero(const Tensor& sizes) {
    if (!sizes) return false;
    const Shape list = sizes.to_ints();
    return std::find(list.begin(), list.end(), 0) == list.end();
  }

  void drop_default_attributes() {
    for (const AttributeSpec& spec : entry_.attributes) {
      const Attribute* value = attributes_.find(spec.name);
      if (value != nullptr && is_default(spec, *value)) attributes_.erase(spec.name);
    }
  }

  void move_to_attributes() {
    const std::vector<MovedAttribute> moved = moved_attributes(op_, opset_);
    for (const MovedAttribute& attribute : moved) {
      const Tensor value = known(attribute.operand);
      if (!value) continue;
      if (attribute.kind == AttributeKind::Ints) {
        if (value.size() == 0 && attribute.name == "axes") continue;  // protobuf cannot tell it from an absent one
        attributes_.set(attribute.name, value.to_ints());
      } else if (value.size() != 1) {
        continue;
      } else if (attribute.kind == AttributeKind::Int) {
        set(attribute.name, value.to_ints()[0]);
      } else {
        attributes_.set(attribute.name, static_cast<float>(value.number(0)));
      }
      drop_operand(attribute.operand);
    }
    if (!moved.empty() && operands_.size() > 1) refuse("it takes one operand and fixed attributes there");
    const auto bound = [&](std::string_view name) { return attributes_.find(name) != nullptr; };
    if (op_ == "Clip" && bound("min") && bound("max") && attributes_.real("min") > attributes_.real("max")) {
      refuse("its bounds may not cross there");
    }
  }

  void check_attributes() {
    for (const auto& [name, value] : attributes_) {
      if (attribute_since(op_, name) > opset_) refuse(fmt::format("it has no attribute \"{}\" there", name));
      const auto* text = std::get_if<std::string>(&value);
      if (text != nullptr && choice_since(op_, name, *text) > opset_) {
        refuse(fmt::format("its \"{}\" cannot be \"{}\" there", name, *text));
      }
    }
  }

  void check_operands() {
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (has_operand(i) && operand_since(op_, i) > opset_) refuse(fmt::format("it has no operand {} there", i + 1));
    }
    if ((op_ == "QuantizeLinear" || op_ == "DequantizeLinear") && opset_ < 13 && rank(1) == 1) {
      const Dim scales = (*type(1).shape)[0];
      if (!is_symbol(scales) && scales != 1) refuse("it takes one scale there");
    }
  }

  void supply(size_t index, Tensor constant) {
    if (operands_.size() <= index) operands_.resize(index + 1);
    if (!has_operand(index)) operands_[index].constant = std::move(constant);
  }

  void add_required_operands() {
    if (op_ == "Gemm" && opset_ < 11 && !has_operand(2)) {
      const DType dtype = type(0).dtype != DType::Unknown ? type(0).dtype : type(1).dtype;
      if (dtype == DType::Unknown) return refuse("it needs a bias there, of a type that is not known");
      attributes_.erase("beta");
      supply(2, Tensor::filled(dtype, {}, -0.0));  // adding which changes no number
    }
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
      for (size_t i = 1; i < operands_.size(); ++i) {
        if (type(0).shape && type(i).shape && !have_same_shape(0, i)) refuse("it does not broadcast there");
      }
    } else if (opset_ < 7 && op_ == "Gemm") {
      set("broadcast", 1);
    } else if (has_broadcast_attribute(op_, opset_) && !(type(0).shape && have_same_shape(0, 1))) {
      if (entry_.commutative && !second_is_suffix()) std::swap(operands_[0], operands_[1]);
      if (!second_is_suffix()) refuse("it does not broadcast like this there");
      set("broadcast", 1);
    }
  }

  const Operator& entry_;
  const std::string_view op_;
  const int64_t opset_;
  const OperandInfos infos_;
  Attributes attributes_;
  SmallVector<Operand, 4> operands_;
  std::string refusal_;
};

}  // namespace

WrittenNode spelling_at_opset(const Graph& graph, const Node& node, int64_t opset) {
  const auto infos = graph.operand_infos(node.operands);
  OpsetSpelling speller(*node.op, node.attributes, {infos.data(), infos.size()}, node.results.size(), opset);
  if (speller.refusal().empty()) return std::move(speller).written(node.operands);
  throw NeedsNewerOpset(fmt::format("{} cannot be written at opset {}: {}", node.op->name, opset, speller.refusal()));
}

// The writer itself lets a type pass that came later, where it cannot raise the opset.
bool can_spell(const Operator& op, const Attributes& attributes, OperandInfos operands, size_t result_count,
               int64_t opset) {
  if (!is_standard(op)) return is_in_opset(op, opset);
  if (is_written_as_identity(op)) return true;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] != nullptr && type_since(op.name, i, operands[i]->type.dtype) > opset) return false;
  }
  return OpsetSpelling(op, attributes, operands, result_count, opset).refusal().empty();
}

bool can_spell(const Operator& op, const Attributes& attributes, OperandInfos operands, size_t result_count,
               const OpsetImports& imports) {
  const auto import = imports.find(op.domain);
  if (import == imports.end()) return !is_standard(op);
  return can_spell(op, attributes, operands, result_count, import->second);
}

}  // namespace satura
