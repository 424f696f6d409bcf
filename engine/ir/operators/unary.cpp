// Functions of one element. Floats are worked out in double and rounded once.
#include <numbers>

#include "engine/ir/operators/elementwise.hpp"

namespace satura::table {
namespace {

// The attributes of an activation: its first two floats, whatever their names.
struct Coefficients {
  double alpha = 0;
  double second = 0;
};

Coefficients coefficients_of(const Attributes& attributes) {
  const auto nth = [&](ptrdiff_t n) {
    return n < attributes.end() - attributes.begin() ? std::get<float>(attributes.begin()[n].second) : 0;
  };
  return {nth(0), nth(1)};
}

template <class T, class Function>
void map_each(const Tensor& operand, Tensor& result, Function function) {
  std::ranges::transform(operand.values<T>(), result.mutable_values<decltype(function(T{}))>().begin(), function);
}

// `Function` takes a double, and the Coefficients if there are attributes.
template <int kWork, class Function>
Operator real_function(std::string_view name, Function, std::initializer_list<AttributeSpec> attributes = {}) {
  const auto evaluate = [](const Attributes& given, Operands operands, Results results) {
    visit_float(operands[0].dtype(), [&]<class T>(T) {
      map_each<T>(operands[0], results[0], [coefficients = coefficients_of(given)](double x) {
        if constexpr (std::is_invocable_v<Function, double>) {
          return static_cast<T>(Function{}(x));
        } else {
          return static_cast<T>(Function{}(x, coefficients));
        }
      });
    });
  };
  return {.name = name,
          .family = Family::Elementwise,
          .attributes = attributes,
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

double unit_clamp(double x) { return arithmetic::minimum(arithmetic::maximum(x, 0.0), 1.0); }

double softplus(double x) { return arithmetic::maximum(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

void infer_gelu(OperandInfos operands, Resolved& use) {
  require_choice(use.attributes, "approximate", {"none", "tanh"});
  infer_like_first<Types::Float>(operands, use);
}

void evaluate_gelu(const Attributes& attributes, Operands operands, Results results) {
  const bool by_tanh = attributes.text("approximate") == "tanh";
  map_each<double>(operands[0], results[0], [&](double x) {
    const double twice_share = by_tanh ? 1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))
                                       : std::erfc(-x / std::numbers::sqrt2);
    return x * twice_share / 2;
  });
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

void infer_conversion(DType to, OperandInfos operands, Resolved& use) {
  if (is_stored(to)) {  // these attributes only concern float8 results
    use.attributes.set("saturate", 1);
    use.attributes.erase("round_mode");
  }
  use.results[0].type = {to, operands[0]->type.shape};
}

void infer_cast(OperandInfos operands, Resolved& use) {
  infer_conversion(dtype_attribute(use.attributes, "to"), operands, use);
}

void infer_cast_like(OperandInfos operands, Resolved& use) { infer_conversion(operands[1]->type.dtype, operands, use); }

}  // namespace

std::vector<Operator> unary_operators() {
  using namespace arithmetic;
  const AttributeSpec saturate = with_default("saturate", 1);
  const AttributeSpec round_mode = omissible("round_mode", AttributeKind::String);
  return {
      number_function<Types::Number>("Abs", [](auto x) { return std::signbit(x) ? negate(x) : x; }),
      number_function<Types::Signed>("Neg", [](auto x) { return negate(x); }),
      number_function<Types::Signed>("Relu", []<class T>(T x) { return maximum(x, T{0}); }),
      since(9, number_function<Types::Number>("Sign", []<class T>(T x) { return sign_of(x); })),
      since(9, number_function<Types::Number, 16>(
                   "Erf", []<class T>(T x) { return convert<T>(std::erf(static_cast<double>(x))); })),
      real_function<1>("Ceil", [](double x) { return std::ceil(x); }),
      real_function<1>("Floor", [](double x) { return std::floor(x); }),
      since(11, real_function<1>("Round", [](double x) { return std::nearbyint(x); })),
      real_function<4>("Reciprocal", [](double x) { return 1 / x; }),
      real_function<4>("Sqrt", [](double x) { return std::sqrt(x); }),
      real_function<12>("Exp", [](double x) { return std::exp(x); }),
      real_function<16>("Log", [](double x) { return std::log(x); }),
      since(7, real_function<16>("Sin", [](double x) { return std::sin(x); })),
      since(7, real_function<16>("Cos", [](double x) { return std::cos(x); })),
      since(7, real_function<24>("Tan", [](double x) { return std::tan(x); })),
      since(7, real_function<24>("Asin", [](double x) { return std::asin(x); })),
      since(7, real_function<24>("Acos", [](double x) { return std::acos(x); })),
      since(7, real_function<20>("Atan", [](double x) { return std::atan(x); })),
      since(9, real_function<18>("Sinh", [](double x) { return std::sinh(x); })),
      since(9, real_function<18>("Cosh", [](double x) { return std::cosh(x); })),
      since(9, real_function<28>("Asinh", [](double x) { return std::asinh(x); })),
      since(9, real_function<28>("Acosh", [](double x) { return std::acosh(x); })),
      since(9, real_function<24>("Atanh", [](double x) { return std::atanh(x); })),
      since(29, real_function<13>("Expm1", [](double x) { return std::expm1(x); })),
      since(29, real_function<16>("Log1p", [](double x) { return std::log1p(x); })),
      real_function<16>("Tanh", [](double x) { return std::tanh(x); }),
      real_function<16>("Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }),
      real_function<28>("Softplus", [](double x) { return softplus(x); }),
      real_function<6>("Softsign", [](double x) { return x / (1 + std::abs(x)); }),
      since(18, real_function<45>("Mish", [](double x) { return x * std::tanh(softplus(x)); })),
      since(14, real_function<5>("HardSwish", [](double x) { return x * unit_clamp(x / 6 + 0.5); })),
      real_function<4>("HardSigmoid", [](double x, Coefficients c) { return unit_clamp(c.alpha * x + c.second); },
                       {with_default("alpha", 0.2F), with_default("beta", 0.5F)}),
      real_function<2>("LeakyRelu", [](double x, Coefficients c) { return x < 0 ? c.alpha * x : x; },
                       {with_default("alpha", 0.01F)}),
      real_function<15>("Elu", [](double x, Coefficients c) { return x < 0 ? c.alpha * std::expm1(x) : x; },
                        {with_default("alpha", 1.0F)}),
      real_function<16>("Selu",
                        [](double x, Coefficients c) { return c.second * (x > 0 ? x : c.alpha * std::expm1(x)); },
                        {with_default("alpha", 1.6732632F), with_default("gamma", 1.050701F)}),
      {.name = "Gelu",
       .family = Family::Elementwise,
       .attributes = {with_default("approximate", "none")},
       .infer = infer_gelu,
       .evaluate = in_float64<evaluate_gelu>,
       .work = fixed_work<20>,
       .since = 20},
      {.name = "IsNaN",
       .family = Family::Elementwise,
       .infer = infer_float_test,
       .evaluate = evaluate_is_nan,
       .work = fixed_work<1>,
       .since = 9},
      {.name = "IsInf",
       .family = Family::Elementwise,
       .attributes = {with_default("detect_negative", 1), with_default("detect_positive", 1)},
       .infer = infer_float_test,
       .evaluate = evaluate_is_inf,
       .work = fixed_work<1>,
       .since = 10},
      {.name = "Cast",
       .family = Family::Elementwise,
       .attributes = {required("to", AttributeKind::Int), saturate, round_mode},
       .infer = infer_cast,
       .evaluate = evaluate_copy,
       .work = fixed_work<1>,
       .accepts = converts_stored_types,
       .on_symbols = [](std::span<const Dim> x) { return x[0]; }},
      {.name = "CastLike",
       .min_operands = 2,
       .max_operands = 2,
       .attributes = {saturate, round_mode},
       .infer = infer_cast_like,
       .evaluate = evaluate_copy,
       .work = fixed_work<1>,
       .accepts = any_stored_or_packed_type,
       .since = 15},
  };
}

}  // namespace satura::table
