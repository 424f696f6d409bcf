// Functions of one element. Floats are worked out in double and rounded once.
#include <numbers>

#include "engine/ir/operators/elementwise.hpp"

namespace satura::table {
namespace {

template <class T, class Function>
void map_each(const Tensor& operand, Tensor& result, Function function) {
  std::ranges::transform(operand.values<T>(), result.mutable_values<decltype(function(T{}))>().begin(), function);
}

// `Function` takes and returns a double.
template <int kWork, class Function>
Operator real_function(std::string_view name, Function) {
  const auto evaluate = [](const Attributes&, Operands operands, Results results) {
    visit_float(operands[0].dtype(), [&]<class T>(T) {
      map_each<T>(operands[0], results[0], [](double x) { return static_cast<T>(Function{}(x)); });
    });
  };
  return {.name = name,
          .family = Family::Elementwise,
          .infer = infer_like_first<Types::Float>,
          .evaluate = evaluate,
          .work = fixed_work<kWork>};
}

// `Function` takes and returns any type of number.
template <Types kAllowed, int kWork = 1, class Function>
Operator number_function(std::string_view name, Function) {
  const auto evaluate = [](const Attributes&, Operands operands, Results results) {
    visit_number(operands[0].dtype(), [&]<class T>(T) { map_each<T>(operands[0], results[0], Function{}); });
  };
  return {.name = name,
          .family = Family::Elementwise,
          .infer = infer_like_first<kAllowed>,
          .evaluate = evaluate,
          .work = fixed_work<kWork>};
}

template <class T>
T sign_of(T x) {
  if (std::isnan(x)) return x;
  return x == 0 ? T{0} : static_cast<T>(x > 0 ? 1 : -1);
}

void infer_float_test(OperandInfos operands, Resolved& use) {
  // ONNX also allows the float8 types here, which DType does not list.
  if (size_of(operands[0]->type.dtype) != 0) require_type(operands[0]->type.dtype, Types::Float, "an operand");
  use.results[0].type = {DType::Bool, operands[0]->type.shape};
}

void evaluate_is_nan(const Attributes&, Operands operands, Results results) {
  visit_float(operands[0].dtype(),
              [&]<class T>(T) { map_each<T>(operands[0], results[0], [](T x) { return std::isnan(x); }); });
}

void evaluate_is_inf(const Attributes& attributes, Operands operands, Results results) {
  const bool negative = attributes.integer("detect_negative") != 0;
  const bool positive = attributes.integer("detect_positive") != 0;
  visit_float(operands[0].dtype(), [&]<class T>(T) {
    map_each<T>(operands[0], results[0], [&](T x) { return std::isinf(x) && (x < 0 ? negative : positive); });
  });
}

void infer_cast(OperandInfos operands, Resolved& use) {
  const DType to = dtype_attribute(use.attributes, "to");
  if (is_stored(to)) {  // these attributes only concern float8 results
    use.attributes.set("saturate", 1);
    use.attributes.erase("round_mode");
  }
  use.results[0].type = {to, operands[0]->type.shape};
}

}  // namespace

std::vector<Operator> unary_operators() {
  using namespace arithmetic;
  return {
      number_function<Types::Number>("Abs", [](auto x) { return std::signbit(x) ? negate(x) : x; }),
      number_function<Types::Signed>("Neg", [](auto x) { return negate(x); }),
      number_function<Types::Signed>("Relu", []<class T>(T x) { return maximum(x, T{0}); }),
      steep(since(9, number_function<Types::Number>("Sign", []<class T>(T x) { return sign_of(x); }))),
      since(9, number_function<Types::Number, 16>(
                   "Erf", []<class T>(T x) { return convert<T>(std::erf(static_cast<double>(x))); })),
      discontinuous(real_function<1>("Ceil", [](double x) { return std::ceil(x); })),
      discontinuous(real_function<1>("Floor", [](double x) { return std::floor(x); })),
      discontinuous(since(11, real_function<1>("Round", [](double x) { return std::nearbyint(x); }))),
      steep(real_function<4>("Reciprocal", [](double x) { return 1 / x; })),
      steep(real_function<4>("Sqrt", [](double x) { return std::sqrt(x); })),
      real_function<12>("Exp", [](double x) { return std::exp(x); }),
      steep(real_function<16>("Log", [](double x) { return std::log(x); })),
      since(7, real_function<16>("Sin", [](double x) { return std::sin(x); })),
      since(7, real_function<16>("Cos", [](double x) { return std::cos(x); })),
      since(7, real_function<24>("Tan", [](double x) { return std::tan(x); })),
      steep(since(7, real_function<24>("Asin", [](double x) { return std::asin(x); }))),
      steep(since(7, real_function<24>("Acos", [](double x) { return std::acos(x); }))),
      since(7, real_function<20>("Atan", [](double x) { return std::atan(x); })),
      since(9, real_function<18>("Sinh", [](double x) { return std::sinh(x); })),
      since(9, real_function<18>("Cosh", [](double x) { return std::cosh(x); })),
      since(9, real_function<28>("Asinh", [](double x) { return std::asinh(x); })),
      steep(since(9, real_function<28>("Acosh", [](double x) { return std::acosh(x); }))),
      steep(since(9, real_function<24>("Atanh", [](double x) { return std::atanh(x); }))),
      since(29, real_function<13>("Expm1", [](double x) { return std::expm1(x); })),
      steep(since(29, real_function<16>("Log1p", [](double x) { return std::log1p(x); }))),
      real_function<16>("Tanh", [](double x) { return std::tanh(x); }),
      real_function<16>("Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }),
      discontinuous({.name = "IsNaN",
                     .family = Family::Elementwise,
                     .infer = infer_float_test,
                     .evaluate = evaluate_is_nan,
                     .work = fixed_work<1>,
                     .since = 9}),
      discontinuous({.name = "IsInf",
                     .family = Family::Elementwise,
                     .attributes = {with_default("detect_negative", 1), with_default("detect_positive", 1)},
                     .infer = infer_float_test,
                     .evaluate = evaluate_is_inf,
                     .work = fixed_work<1>,
                     .since = 10}),
      with(Sensitivity::Conversion, {.name = "Cast",
                                     .family = Family::Elementwise,
                                     .attributes = {required("to", AttributeKind::Int), with_default("saturate", 1),
                                                    omissible("round_mode", AttributeKind::String)},
                                     .infer = infer_cast,
                                     .evaluate = evaluate_copy,
                                     .work = fixed_work<1>,
                                     .accepts = converts_stored_types,
                                     .on_symbols = [](std::span<const Dim> x) { return x[0]; }}),
  };
}

}  // namespace satura::table
