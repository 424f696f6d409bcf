#include <algorithm>

#include "frontends/formats/onnx/opsets.hpp"

namespace satura {
namespace {

// `names` has spaces between them.
bool is_listed(std::string_view name, std::string_view names) {
  if (name.empty()) return false;
  for (size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' ')) return true;
  }
  return false;
}

// These had another form before, which nothing converts. An operator says itself in which opset it came.
constexpr std::pair<int64_t, std::string_view> kFirstConvertedOpsets[] = {
    {2, "Pad Split"}, {4, "Concat"}, {6, "Cast Tile"}};

constexpr std::string_view kKnownInFull =
    "Abs Add And ArgMax ArgMin AveragePool BatchNormalization Bernoulli Cast CastLike Ceil Clip Concat ConstantOfShape "
    "Conv ConvTranspose Cos CumSum DepthToSpace Div Dropout Elu Equal Erf Exp Expand Flatten Floor Gather "
    "GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual HardSigmoid HardSwish "
    "Identity InstanceNormalization IsInf IsNaN LRN LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax "
    "MatMul Max MaxPool Mean Min Mish Mod Mul Neg Not Or PRelu Pad Pow RandomNormal RandomNormalLike RandomUniform "
    "RandomUniformLike Range Reciprocal Reduce ReduceSum Relu Reshape Round ScatterElements ScatterND Selu Shape "
    "Sigmoid Sign Sin Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh Tile "
    "Transpose Trilu Unsqueeze Where Xor";

struct NewAttributes {
  std::string_view ops;
  std::string_view names;
  int64_t since;
};

// Here and below, "Reduce" stands for every reduction but ReduceSum, except among the types.
constexpr NewAttributes kNewAttributes[] = {
    {"ArgMax ArgMin", "select_last_index", 12},
    {"Attention", "left_window_size right_window_size", 25},
    {"AveragePool", "count_include_pad", 7},
    {"AveragePool", "ceil_mode", 10},
    {"AveragePool", "dilations", 19},
    {"BatchNormalization", "training_mode", 14},
    {"Cast CastLike QuantizeLinear", "saturate", 19},
    {"Cast CastLike", "round_mode", 24},
    {"DepthToSpace", "mode", 11},
    {"DequantizeLinear QuantizeLinear", "axis", 13},
    {"DequantizeLinear QuantizeLinear", "block_size", 21},
    {"DequantizeLinear", "output_dtype", 23},
    {"Dropout", "seed", 12},
    {"GatherND", "batch_dims", 12},
    {"GRU", "linear_before_reset", 3},
    {"GRU LSTM RNN", "layout", 14},
    {"LpPool", "ceil_mode dilations", 18},
    {"MaxPool", "storage_order", 8},
    {"MaxPool", "ceil_mode dilations", 10},
    {"MeanVarianceNormalization", "epsilon", 29},
    {"QuantizeLinear", "output_dtype", 21},
    {"QuantizeLinear", "precision", 23},
    {"Range", "stash_type", 27},
    {"ReduceSum", "noop_with_empty_axes", 13},
    {"Reduce", "noop_with_empty_axes", 18},
    {"Reshape", "allowzero", 14},
    {"Resize", "antialias axes keep_aspect_ratio_policy", 18},
    {"ScatterElements ScatterND", "reduction", 16},
    {"Shape", "start end", 15},
    {"SpaceToDepth", "mode", 28},
    {"Split", "num_outputs", 18},
    {"TopK", "largest sorted", 11},
};

struct NewChoices {
  std::string_view ops;
  std::string_view attribute;
  std::string_view values;
  int64_t since;
};

constexpr NewChoices kNewChoices[] = {
    {"Pad", "mode", "wrap", 19},
    {"Resize", "coordinate_transformation_mode", "half_pixel_symmetric", 19},
    {"ScatterElements ScatterND", "reduction", "max min", 18},
};

constexpr bool is_narrow_integer(DType t) { return t >= DType::UInt8 && t <= DType::Int16; }
constexpr bool is_byte(DType t) { return t == DType::Int8 || t == DType::UInt8; }
constexpr bool is_no_float(DType t) { return is_integer(t) || t == DType::Bool; }
constexpr bool is_half(DType t) { return t == DType::Float16 || t == DType::BFloat16; }
constexpr bool is_no_float32(DType t) { return is_float(t) && t != DType::Float32; }
constexpr bool is_no_index(DType t) { return is_float(t) || (is_integer(t) && t != DType::Int32 && t != DType::Int64); }
template <DType kType>
constexpr bool is_exactly(DType t) {
  return t == kType;
}

struct NewTypes {
  std::string_view ops;
  size_t operand;
  bool (*holds)(DType);
  int64_t since;
};

constexpr NewTypes kNewTypes[] = {
    {"Abs Add Div Mul Neg Sub", 0, is_integer, 6},
    {"Flatten Gemm Greater Less MatMul PRelu", 0, is_no_float, 9},
    {"Pad TopK", 0, is_integer, 11},
    {"Equal", 0, is_no_index, 11},
    {"Clip Max Min Pow", 0, is_integer, 12},
    {"Pow", 1, is_integer, 12},
    {"MaxPool ReduceMax ReduceMin", 0, is_byte, 12},
    {"Pad", 0, is_exactly<DType::Bool>, 13},
    {"Add Div Mul Sub", 0, is_narrow_integer, 14},
    {"Relu", 0, is_integer, 14},
    {"CumSum", 0, is_half, 14},
    {"BatchNormalization", 0, is_exactly<DType::BFloat16>, 14},
    {"GreaterOrEqual LeakyRelu LessOrEqual PRelu", 0, is_exactly<DType::BFloat16>, 16},
    {"Where", 1, is_exactly<DType::BFloat16>, 16},
    {"DequantizeLinear QuantizeLinear", 1, is_half, 19},
    {"IsInf", 0, is_half, 20},
    {"ReduceMax ReduceMin", 0, is_exactly<DType::Bool>, 20},
    {"QLinearMatMul", 1, is_half, 21},
    {"Cast CastLike DequantizeLinear Flatten Identity Pad Reshape Squeeze Transpose Unsqueeze", 0, is_packed, 21},
    {"Acos Acosh Asin Asinh Atan Atanh AveragePool Conv ConvTranspose Cos Cosh Elu GRU GlobalAveragePool GlobalMaxPool "
     "HardSigmoid HardSwish InstanceNormalization LSTM LpPool MaxPool Mish RNN Round Selu Sin Sinh Softplus Softsign "
     "Tan ThresholdedRelu",
     0, is_exactly<DType::BFloat16>, 22},
    {"TopK", 0, is_exactly<DType::BFloat16>, 24},
    {"Range", 0, is_half, 27},
    {"Celu", 0, is_no_float32, 28},
    {"Compress Einsum ReverseSequence", 0, is_exactly<DType::BFloat16>, 28},
    {"GatherND ScatterND", 1, is_exactly<DType::Int32>, 29},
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

bool is_in_opset(const Operator& op, int64_t opset) {
  if (opset < op.since || opset >= op.until) return false;
  return std::ranges::none_of(kFirstConvertedOpsets,
                              [&](const auto& row) { return opset < row.first && is_listed(op.name, row.second); });
}

bool is_known_in_full(std::string_view op) { return is_listed(history_name(op), kKnownInFull); }

int64_t attribute_since(std::string_view op, std::string_view attribute) {
  for (const NewAttributes& row : kNewAttributes) {
    if (is_listed(attribute, row.names) && is_listed(history_name(op), row.ops)) return row.since;
  }
  return 1;
}

int64_t choice_since(std::string_view op, std::string_view attribute, std::string_view value) {
  for (const NewChoices& row : kNewChoices) {
    if (row.attribute == attribute && is_listed(op, row.ops) && is_listed(value, row.values)) return row.since;
  }
  return 1;
}

int64_t operand_since(std::string_view op, size_t index) {
  return op == "Pad" && index == 3 ? 18 : op == "Attention" && index == 6 ? 24 : 1;
}

int64_t result_since(std::string_view op, size_t index) {
  if (index == 0) return 1;
  return op == "MaxPool" ? 8 : op == "Dropout" ? 10 : op == "BatchNormalization" ? 14 : 1;
}

int64_t type_since(std::string_view op, size_t index, DType dtype) {
  int64_t since = 1;
  for (const NewTypes& row : kNewTypes) {
    if (row.operand == index && row.holds(dtype) && is_listed(op, row.ops)) since = std::max(since, row.since);
  }
  return since;
}

bool flattens_from_axis(std::string_view op, int64_t opset) {
  return opset < 13 && is_listed(op, "Hardmax LogSoftmax Softmax");
}

bool has_broadcast_attribute(std::string_view op, int64_t opset) {
  return opset < 7 && is_listed(op, "Add And Div Equal Greater Less Mul Or Pow Sub Xor");
}

std::vector<MovedAttribute> moved_attributes(std::string_view op, int64_t opset) {
  std::vector<MovedAttribute> moved;
  for (const MovedAttribute& row : kMovedAttributes) {
    if (opset < row.moved_in && row.op == history_name(op)) moved.push_back(row);
  }
  return moved;
}

}  // namespace satura
