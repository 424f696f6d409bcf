#include <algorithm>
#include <map>

#include "frontends/formats/onnx/opsets.hpp"

namespace satura {
namespace {

constexpr int64_t kNever = INT64_MAX;

// Operators that are not listed have kept their meaning since opset 1.
const std::map<std::string_view, int64_t>& first_opsets() {
  static const auto table = [] {
    const std::pair<int64_t, std::vector<std::string_view>> rows[] = {
        {2, {"GlobalLpPool", "LpPool", "Pad", "Split"}},
        {4, {"Concat"}},
        {6, {"Cast", "Selu", "Tile"}},
        {7, {"Acos", "Asin", "Atan", "Cos", "Multinomial", "PRelu", "Sin", "Tan"}},
        {8, {"Expand"}},
        {9, {"Acosh", "Asinh", "Atanh", "Compress", "ConstantOfShape", "Cosh", "Erf", "EyeLike", "IsNaN", "NonZero"}},
        {9, {"OneHot", "Shrink", "Sign", "Sinh", "Where"}},
        {10, {"DequantizeLinear", "IsInf", "Mod", "QuantizeLinear", "ThresholdedRelu"}},
        {11, {"BitShift", "CumSum", "GatherElements", "GatherND", "Range", "Round", "ScatterElements", "ScatterND"}},
        {12, {"Celu", "Einsum", "GreaterOrEqual", "LessOrEqual"}},
        {13, {"Resize"}},
        {14, {"HardSwish", "Trilu"}},
        {15, {"Bernoulli", "CastLike"}},
        {17, {"LayerNormalization"}},
        {18, {"BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor", "Mish"}},
        {20, {"Gelu"}},
        // GroupNormalization changed its meaning at 21, and the older one was withdrawn. The others are Satura's own.
        {kNever, {"GroupNormalization", "Array", "Assume", "Dot", "Index", "Print"}}};
    std::map<std::string_view, int64_t> opsets;
    for (const auto& [opset, names] : rows) {
      for (const std::string_view name : names) opsets.emplace(name, opset);
    }
    return opsets;
  }();
  return table;
}

struct NewAttribute {
  std::string_view op;
  std::string_view name;
  int64_t since;
};

// Here and below, "Reduce" stands for every reduction but ReduceSum.
constexpr NewAttribute kNewAttributes[] = {
    {"ArgMax", "select_last_index", 12},
    {"ArgMin", "select_last_index", 12},
    {"AveragePool", "count_include_pad", 7},
    {"AveragePool", "ceil_mode", 10},
    {"AveragePool", "dilations", 19},
    {"BatchNormalization", "training_mode", 14},
    {"Cast", "saturate", 19},
    {"Cast", "round_mode", 24},
    {"CastLike", "saturate", 19},
    {"CastLike", "round_mode", 24},
    {"DepthToSpace", "mode", 11},
    {"Dropout", "seed", 12},
    {"GatherND", "batch_dims", 12},
    {"MaxPool", "storage_order", 8},
    {"MaxPool", "ceil_mode", 10},
    {"MaxPool", "dilations", 10},
    {"ReduceSum", "noop_with_empty_axes", 13},
    {"Reduce", "noop_with_empty_axes", 18},
    {"Reshape", "allowzero", 14},
    {"ScatterElements", "reduction", 16},
    {"ScatterND", "reduction", 16},
    {"Shape", "start", 15},
    {"Shape", "end", 15},
    {"Split", "num_outputs", 18},
    {"TopK", "largest", 11},
    {"TopK", "sorted", 11},
};

constexpr MovedAttribute kMovedAttributes[] = {
    {"Clip", "min", AttributeKind::Float, 1, 11},      {"Clip", "max", AttributeKind::Float, 2, 11},
    {"Dropout", "ratio", AttributeKind::Float, 1, 12}, {"Pad", "pads", AttributeKind::Ints, 1, 11},
    {"Pad", "value", AttributeKind::Float, 2, 11},     {"ReduceSum", "axes", AttributeKind::Ints, 1, 13},
    {"Reduce", "axes", AttributeKind::Ints, 1, 18},    {"Reshape", "shape", AttributeKind::Ints, 1, 5},
    {"Slice", "starts", AttributeKind::Ints, 1, 10},   {"Slice", "ends", AttributeKind::Ints, 2, 10},
    {"Slice", "axes", AttributeKind::Ints, 3, 10},     {"Split", "split", AttributeKind::Ints, 1, 13},
    {"Squeeze", "axes", AttributeKind::Ints, 1, 13},   {"TopK", "k", AttributeKind::Int, 1, 10},
    {"Unsqueeze", "axes", AttributeKind::Ints, 1, 13},
};

std::string_view history_name(std::string_view op) {
  return op.starts_with("Reduce") && op != "ReduceSum" ? "Reduce" : op;
}

}  // namespace

bool is_in_opset(std::string_view op, int64_t opset) {
  const auto found = first_opsets().find(op);
  return found == first_opsets().end() || found->second <= opset;
}

int64_t attribute_since(std::string_view op, std::string_view attribute) {
  for (const NewAttribute& row : kNewAttributes) {
    if (row.op == history_name(op) && row.name == attribute) return row.since;
  }
  return 1;
}

bool has_broadcast_attribute(std::string_view op, int64_t opset) {
  constexpr std::string_view kBinary[] = {"Add", "And", "Div", "Equal", "Greater", "Less",
                                          "Mul", "Or",  "Pow", "Sub",   "Xor"};
  return opset < 7 && std::find(std::begin(kBinary), std::end(kBinary), op) != std::end(kBinary);
}

std::vector<MovedAttribute> moved_attributes(std::string_view op, int64_t opset) {
  std::vector<MovedAttribute> moved;
  for (const MovedAttribute& row : kMovedAttributes) {
    if (opset < row.moved_in && row.op == history_name(op)) moved.push_back(row);
  }
  return moved;
}

}  // namespace satura
