// Arithmetic on two or more broadcast operands.
#include <utility>

#include "engine/ir/operators/elementwise.hpp"

namespace satura::table {
namespace {

using Elements = std::span<const Dim>;

template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) misuse("divides an integer by zero");
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return arithmetic::negate(a);
  }
  return a / b;
}

// With the dividend's sign if `truncated`, else with the divisor's.
template <class T>
T modulus(T a, T b, bool truncated) {
  if constexpr (std::is_integral_v<T>) {
    const T rest = arithmetic::subtract(a, arithmetic::multiply(quotient(a, b), b));
    return truncated || rest == 0 || std::cmp_less(rest, 0) == std::cmp_less(b, 0) ? rest : rest + b;
  } else {
    return std::fmod(a, b);
  }
}

template <class Base, class Exponent>
Base power(Base base, Exponent exponent) {
  if constexpr (std::is_integral_v<Base> && std::is_integral_v<Exponent>) {
    if (std::cmp_less(exponent, 0)) base = quotient(Base{1}, base);
    Base product = 1;
    for (; exponent != 0; exponent /= 2, base = arithmetic::multiply(base, base)) {
      if (exponent % 2 != 0) product = arithmetic::multiply(product, base);
    }
    return product;
  } else {
    return arithmetic::convert<Base>(std::pow(static_cast<double>(base), static_cast<double>(exponent)));
  }
}

// `Function` on two numbers; else the one operand, if the other is neutral on its side.
template <class Function, int kNeutral, bool kCommutes>
Dim symbol_arithmetic(Elements x) {
  if (x[1] == kNeutral) return x[0];
  if (x[0] == kNeutral && kCommutes) return x[1];
  if (is_symbol(x[0]) || is_symbol(x[1])) return kUnknownDim;
  const Dim number = Function{}(x[0], x[1]);
  return is_symbol(number) ? kUnknownDim : number;
}

template <int kNeutral, bool kCommutes, int kWork = 1, class Function>
Operator basic_arithmetic(std::string_view name, Function) {
  return binary({.name = name,
                 .commutative = kCommutes,
                 .infer = infer_broadcast<Types::Number>,
                 .evaluate = evaluate_pairs<Function>,
                 .work = fixed_work<kWork>,
                 .on_symbols = symbol_arithmetic<Function, kNeutral, kCommutes>});
}

template <Types kAllowed>
Operator variadic(std::string_view name, decltype(Operator::evaluate) evaluate) {
  const auto work = [](const Attributes&, OperandInfos operands, const Shape&) {
    return static_cast<double>(operands.size() - 1);
  };
  return {.name = name,
          .family = Family::Elementwise,
          .max_operands = Operator::kAny,
          .commutative = true,
          .infer = infer_broadcast<kAllowed>,
          .evaluate = evaluate,
          .work = work};
}

template <bool kLargest>
void keep_extreme(Tensor& result, const Tensor& operand) {
  visit_number(result.dtype(), [&]<class T>(T) {
    map_pairs<T, T>(result, operand, result,
                    [](T a, T b) { return kLargest ? arithmetic::maximum(a, b) : arithmetic::minimum(a, b); });
  });
}

template <bool kLargest>
void evaluate_extreme(const Attributes&, Operands operands, Results results) {
  broadcast_into(operands[0], results[0]);
  for (const Tensor& operand : operands.subspan(1)) keep_extreme<kLargest>(results[0], operand);
}

template <bool kMean>
void evaluate_total(const Attributes&, Operands operands, Results results) {
  Tensor total = Tensor::filled(DType::Float64, results[0].shape(), -0.0);
  for (const Tensor& operand : operands)
    map_pairs<double, double>(total, operand.cast(DType::Float64), total, std::plus<double>());
  const double count = kMean ? static_cast<double>(operands.size()) : 1;
  for (double& sum : total.mutable_values<double>()) sum /= count;
  convert_elements(total, results[0]);
}

void infer_mod(OperandInfos operands, Resolved& use) {
  infer_broadcast<Types::Number>(operands, use);
  if (!normalize_flag(use, "fmod") && is_float(use.results[0].type.dtype)) misuse("needs fmod 1 for a float type");
}

void evaluate_mod(const Attributes& attributes, Operands operands, Results results) {
  const bool truncated = attributes.integer("fmod") != 0;
  visit_number(operands[0].dtype(), [&]<class T>(T) {
    map_pairs<T, T>(operands[0], operands[1], results[0], [&](T a, T b) { return modulus(a, b, truncated); });
  });
}

void infer_pow(OperandInfos operands, Resolved& use) {
  require_type(operands[0]->type.dtype, Types::Signed, "a base");
  require_type(operands[1]->type.dtype, Types::Number, "an exponent");
  use.results[0].type = {operands[0]->type.dtype, broadcast_all(operands)};
}

void evaluate_pow(const Attributes&, Operands operands, Results results) {
  visit_number(operands[0].dtype(), [&]<class Base>(Base) {
    visit_number(operands[1].dtype(), [&]<class Exponent>(Exponent) {
      map_pairs<Base, Exponent>(operands[0], operands[1], results[0], power<Base, Exponent>);
    });
  });
}

void infer_prelu(OperandInfos operands, Resolved& use) {
  infer_like_first<Types::Number>(operands, use);
  if (const Shape* shape = shape_of(operands[0])) require_broadcasts_to(operands[1], *shape, "a slope");
}

constexpr auto kLeak = [](auto x, auto slope) {
  return std::less<decltype(x)>()(x, 0) ? arithmetic::multiply(x, slope) : x;
};

void infer_clip(OperandInfos operands, Resolved& use) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  infer_like_first<Types::Number>(operands, use);
  for (const size_t bound : {1, 2}) {
    require_single(operand_at(operands, bound), "each bound");
    set_scalar_operand(operands, use, bound, use.results[0].type.dtype, bound == 1 ? -kInfinity : kInfinity);
  }
}

void evaluate_clip(const Attributes&, Operands operands, Results results) {
  convert_elements(operands[0], results[0]);
  keep_extreme<true>(results[0], operands[1]);
  keep_extreme<false>(results[0], operands[2]);
}

}  // namespace

std::vector<Operator> arithmetic_operators() {
  return {
      basic_arithmetic<0, true>("Add", [](auto a, auto b) { return arithmetic::add(a, b); }),
      basic_arithmetic<0, false>("Sub", [](auto a, auto b) { return arithmetic::subtract(a, b); }),
      basic_arithmetic<1, true>("Mul", [](auto a, auto b) { return arithmetic::multiply(a, b); }),
      basic_arithmetic<1, false, 4>("Div", [](auto a, auto b) { return quotient(a, b); }),
      variadic<Types::Number>("Max", evaluate_extreme<true>),
      variadic<Types::Number>("Min", evaluate_extreme<false>),
      variadic<Types::Float>("Sum", evaluate_total<false>),
      variadic<Types::Float>("Mean", evaluate_total<true>),
      binary({.name = "Mod",
              .attributes = {with_default("fmod", 0)},
              .infer = infer_mod,
              .evaluate = evaluate_mod,
              .work = fixed_work<8>,
              .since = 10}),
      binary({.name = "Pow", .infer = infer_pow, .evaluate = evaluate_pow, .work = fixed_work<32>}),
      binary(
          {.name = "PRelu", .infer = infer_prelu, .evaluate = evaluate_pairs<decltype(kLeak)>, .work = fixed_work<2>}),
      {.name = "Clip",
       .family = Family::Elementwise,
       .max_operands = 3,
       .infer = infer_clip,
       .evaluate = evaluate_clip,
       .work = fixed_work<2>},
  };
}

}  // namespace satura::table
