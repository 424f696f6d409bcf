// Arithmetic on two or more broadcast operands.
#include <utility>

#include <numeric>
#include "engine/ir/dims.hpp"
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

// `Function` on two numbers, and `kOnSymbols` otherwise.
template <class Function, Dim (*kOnSymbols)(Dim, Dim)>
Dim symbol_arithmetic(Elements x) {
  if (is_symbol(x[0]) || is_symbol(x[1])) return kOnSymbols(x[0], x[1]);
  const Dim number = Function{}(x[0], x[1]);
  return is_symbol(number) ? kUnknownDim : number;
}

template <Dim (*kCombine)(Dim, Dim)>
Dim combined_symbols(Elements x) {
  return std::accumulate(x.begin() + 1, x.end(), x[0], kCombine);
}

template <Dim (*kOnSymbols)(Dim, Dim), bool kCommutes, int kWork = 1, class Function>
Operator basic_arithmetic(std::string_view name, Function) {
  return binary({.name = name,
                 .commutative = kCommutes,
                 .infer = infer_broadcast<Types::Number>,
                 .evaluate = evaluate_pairs<Function>,
                 .work = fixed_work<kWork>,
                 .on_symbols = symbol_arithmetic<Function, kOnSymbols>});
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

template <bool kLargest>
Operator extreme(std::string_view name) {
  const auto work = [](const Attributes&, OperandInfos operands, const Shape&) {
    return static_cast<double>(operands.size() - 1);
  };
  return {.name = name,
          .family = Family::Elementwise,
          .max_operands = Operator::kAny,
          .commutative = true,
          .infer = infer_broadcast<Types::Number>,
          .evaluate = evaluate_extreme<kLargest>,
          .work = work,
          .on_symbols = kLargest ? combined_symbols<dims::max> : combined_symbols<dims::min>};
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
      basic_arithmetic<dims::add, true>("Add", [](auto a, auto b) { return arithmetic::add(a, b); }),
      basic_arithmetic<dims::subtract, false>("Sub", [](auto a, auto b) { return arithmetic::subtract(a, b); }),
      with(Sensitivity::Scale,
           basic_arithmetic<dims::multiply, true>("Mul", [](auto a, auto b) { return arithmetic::multiply(a, b); })),
      with(Sensitivity::Quotient,
           basic_arithmetic<dims::truncating_divide, false, 4>("Div", [](auto a, auto b) { return quotient(a, b); })),
      extreme<true>("Max"),
      extreme<false>("Min"),
      discontinuous(binary({.name = "Mod",
                            .attributes = {with_default("fmod", 0)},
                            .infer = infer_mod,
                            .evaluate = evaluate_mod,
                            .work = fixed_work<8>,
                            .since = 10})),
      with(Sensitivity::Power,
           binary({.name = "Pow", .infer = infer_pow, .evaluate = evaluate_pow, .work = fixed_work<32>})),
      {.name = "Clip",
       .family = Family::Elementwise,
       .max_operands = 3,
       .infer = infer_clip,
       .evaluate = evaluate_clip,
       .work = fixed_work<2>},
  };
}

}  // namespace satura::table
