#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/ir/attributes.hpp"
#include "engine/ir/info.hpp"

namespace satura {

// An omitted optional operand is a null pointer or a null Tensor. Trailing ones are left out.
using OperandInfos = std::span<const Info* const>;

struct AttributeSpec {
  std::string_view name;
  AttributeKind kind;
  std::optional<Attribute> fallback;  // filled in where the attribute is absent
  bool required = false;
  bool words = false;  // a list of strings in ONNX, held here as one string with commas between them
};

enum class Family : uint8_t {
  Elementwise,  // each result element comes from the operands' elements at its place, after broadcasting
  View,         // the first operand's elements in their order: Reshape, Squeeze, Identity, Assume, ...
  Movement,     // copies elements: Transpose, Concat, Slice, Gather, Array, ...
  Reduction,    // Reduce*, ArgMax
  Product,      // MatMul, Gemm, Dot, Conv, ConvTranspose
  Other,
};

// How an elementwise operator magnifies a rounding error in a float operand.
enum class Sensitivity : uint8_t {
  None,
  Discontinuous,  // the least change may be a jump: Floor, IsNaN
  SteepAtZero,    // or at the edge of its domain: Log, a comparison
  Quotient,       // steep in its second operand
  Power,          // steep where the other operand may be below 1
  Scale,          // steep where the other operand is huge
  Conversion,     // discontinuous unless the result is a float
};

// A use of an operator, checked and in normal form, so that equal uses look the same to rules, kernels and writers.
struct Resolved {
  Attributes attributes;
  // Constants that replace or add the operand at an index, such as a reduction's axes made explicit.
  // A null Tensor removes the operand.
  SmallVector<std::pair<size_t, Tensor>, 1> operands;
  SmallVector<Info, 1> results;
  bool side_effect = false;  // prints, or draws random numbers
  // Runtimes disagree on this use. `evaluate` follows ONNX's specification; `resolve` keeps the use as it was spelled
  // and promises no sizes, and no rule matches it.
  bool disputed = false;
};

class Meaning;

// A primitive, whose functions are set, or an operator with a Meaning.
struct Operator {
  static constexpr size_t kAny = std::numeric_limits<size_t>::max();
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  std::string_view name;
  Family family = Family::Other;
  size_t min_operands = 1;
  size_t max_operands = 1;
  size_t max_results = 1;
  bool commutative = false;
  std::vector<AttributeSpec> attributes;
  // The operands whose values, and not only whose shapes, decide the result's shape.
  std::vector<size_t> shape_operands;
  // Operands that are not of the type of the others, as own_operand_type tells. Shape operands need no entry.
  std::vector<std::pair<size_t, DType>> operand_types;

  // Checks the operands, normalizes `use` and fills in the types of its results. Throws Error.
  void (*infer)(OperandInfos operands, Resolved& use) = nullptr;
  // The reference evaluation: fills `results`, which come zeroed and of the right types. Null if there is none.
  void (*evaluate)(const Attributes&, std::span<const Tensor> operands, std::span<Tensor> results) = nullptr;
  // Arithmetic operations for one element of the result, given static operands. A multiply-add counts two.
  // Null for an operator that only moves elements.
  double (*work)(const Attributes&, OperandInfos operands, const Shape& result) = nullptr;
  // Whether `evaluate` takes operands of these types. If null, the operator takes every type but the packed ones, and
  // `evaluate` sees operands and results in their working types: float32, float64, int32, int64, uint64 or bool.
  bool (*accepts)(const Attributes&, OperandInfos operands) = nullptr;

  // These two let symbolic dimensions pass through shape arithmetic (see Info::dims).
  // How many leading operands only have their elements copied, so that `evaluate` can move symbols too.
  size_t copied_operands = 0;
  // An elementwise operator on elements that may be symbols; kUnknownDim if it cannot tell.
  Dim (*on_symbols)(std::span<const Dim> elements) = nullptr;

  // In ONNX, the operator has this meaning from opset `since` of its domain up to, but not at, `until`.
  std::string_view domain;  // empty for ONNX's standard operators and Satura's own
  int64_t since = 1;        // kNever for Satura's own
  int64_t until = kNever;
  // Whether a use keeps the results that nothing reads. Otherwise it may leave out the last ones.
  bool keeps_results = false;
  // False where a use on constants must stay as it is, since runtimes look for it.
  bool folds = true;
  const Meaning* meaning = nullptr;
  Sensitivity sensitivity = Sensitivity::None;
  // One of the executor's ways to compute its meaning. Only lowering rules make it.
  bool is_kernel = false;

  // The name in ONNX: "com.microsoft.Gelu" and "Gelu-11" are both "Gelu" there.
  std::string_view op_type() const;
};

// These three see the standard operators: the primitives, and those that the library declares.
std::span<const Operator> operators();
// Ignores letter case. Null if there is no such operator.
const Operator* find_operator(std::string_view name);
// Throws Error, with a suggestion.
const Operator& operator_named(std::string_view name);

// The type that a bare number takes as this operand; Unknown if it takes that of the operands for which this is
// Unknown.
DType own_operand_type(const Operator& op, size_t index);

// Checks arity and attributes (an integer serves for a float), fills in defaults, infers, and evaluates small results
// of known operands. Throws Error. Resolving a resolved use changes nothing.
Resolved resolve(const Operator& op, Attributes attributes, OperandInfos operands, size_t result_count = 1);

// Whether `evaluate` can run this use: it has a reference evaluation, for these types and attributes.
bool can_evaluate(const Operator& op, const Attributes& attributes, OperandInfos operands);
// Whether a use on constants may be replaced by its result, if it has no side effect and is not disputed.
bool can_fold(const Operator& op, const Attributes& attributes, OperandInfos operands);
// Resolves and evaluates. A View shares its operand's elements. Throws Error.
std::vector<Tensor> evaluate(const Operator& op, const Attributes& attributes, std::span<const Tensor> operands,
                             size_t result_count = 1);

// Arithmetic operations of one use whose operands and first result have static shapes.
double flops(const Operator& op, const Attributes& attributes, OperandInfos operands, const Shape& result);

}  // namespace satura
