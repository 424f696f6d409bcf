// Logic, comparison and arithmetic. A question about symbolic dimensions fails unless it has one answer for all sizes.

#include <cmath>
#include <functional>

#include "engine/ir/dims.hpp"
#include "rules/language/functions.hpp"

namespace satura {
namespace {

using Binary = Datum (*)(const Datum&, const Datum&);

using OnSymbols = Datum (*)(Dim, Dim);

template <std::optional<bool> (*kHolds)(Dim, Dim), bool kSwapped = false>
Datum decided(Dim a, Dim b) {
  const std::optional<bool> truth = kSwapped ? kHolds(b, a) : kHolds(a, b);
  return truth ? Datum(*truth) : Datum();
}

template <auto kCombine>
Datum symbolic(Dim a, Dim b) {
  const Dim result = std::optional(kCombine(a, b)).value_or(kUnknownDim);
  return result != kUnknownDim ? Datum(result) : Datum();
}

Datum undecided(Dim, Dim) { return {}; }

Datum equal_data(const Datum& a, const Datum& b) {
  if (a.is_list() && b.is_list()) {
    if (a.list().size() != b.list().size()) return false;
    Datum verdict = true;
    for (size_t i = 0; i < a.list().size(); ++i) {
      const Datum same = equal_data(a.list()[i], b.list()[i]);
      if (same.failed()) verdict = same;
      if (!same.failed() && !same.truth()) return false;
    }
    return verdict;
  }
  if (a.is_symbol() || b.is_symbol())
    return a.is_integer() && b.is_integer() ? decided<dims::equal>(a.integer(), b.integer()) : Datum();
  if (a.is_number() && b.is_number() && !(a.is_integer() && b.is_integer())) return a.number() == b.number();
  return identical(a, b);
}

Datum negation(const Datum& truth) { return truth.failed() ? truth : Datum(!truth.truth()); }

// Lists are combined item by item, with each other or with a number.
template <Binary combine, OnSymbols on_symbols>
Datum itemwise(const Datum& a, const Datum& b) {
  if (!a.is_list() && !b.is_list()) {
    if (!a.is_symbol() && !b.is_symbol()) return combine(a, b);
    return a.is_integer() && b.is_integer() ? on_symbols(a.integer(), b.integer()) : Datum();
  }
  if (a.is_list() && b.is_list() && a.list().size() != b.list().size()) return {};
  Datum::List results;
  for (size_t i = 0; i < (a.is_list() ? a : b).list().size(); ++i) {
    results.push_back(itemwise<combine, on_symbols>(a.is_list() ? a.list()[i] : a, b.is_list() ? b.list()[i] : b));
    if (results.back().failed()) return {};
  }
  return results;
}

template <Binary combine, OnSymbols on_symbols = undecided>
Datum folded(const Arguments& arguments) {
  Datum result = arguments[0];
  for (size_t i = 1; i < arguments.data.size() && !result.failed(); ++i) {
    result = itemwise<combine, on_symbols>(result, arguments[i]);
  }
  return result;
}

template <class Compare>
Datum compared(const Datum& a, const Datum& b) {
  return a.is_integer() && b.is_integer() ? Compare()(a.integer(), b.integer()) : Compare()(a.number(), b.number());
}

// Integers stay integers, unless they overflow.
template <class Combine>
Datum computed(const Datum& a, const Datum& b) {
  const double real = Combine()(a.number(), b.number());
  const bool whole = a.is_integer() && b.is_integer() && std::abs(real) < 0x1p60;
  return whole ? Datum(Combine()(a.integer(), b.integer())) : Datum(real);
}

Datum exact_quotient(const Datum& a, const Datum& b) {
  if (b.number() == 0) return {};
  if (!a.is_integer() || !b.is_integer()) return a.number() / b.number();
  if (b.integer() == -1) return computed<std::multiplies<>>(a, b);
  return a.integer() % b.integer() == 0 ? Datum(a.integer() / b.integer()) : Datum();
}

// It has the sign of the divisor.
Datum floor_remainder(const Datum& a, const Datum& b) {
  if (b.integer() == 0) return {};
  const int64_t rest = b.integer() == -1 ? 0 : a.integer() % b.integer();
  return rest != 0 && (rest < 0) != (b.integer() < 0) ? rest + b.integer() : rest;
}

Datum floor_quotient(const Datum& a, const Datum& b) {
  const Datum rest = floor_remainder(a, b);
  return rest.failed() ? rest : exact_quotient(computed<std::minus<>>(a, rest), b);
}

Datum power(const Datum& a, const Datum& b) {
  const double real = std::pow(a.number(), b.number());
  const bool whole = a.is_integer() && b.is_integer() && b.integer() >= 0 && std::abs(real) <= 0x1p53;
  return whole ? Datum(static_cast<int64_t>(real)) : Datum(real);
}

template <class Compare>
Datum extreme(const Datum& a, const Datum& b) {
  return compared<Compare>(b, a).truth() ? b : a;
}

Datum near(const Arguments& arguments) {
  if (arguments[0].is_symbol() || arguments[1].is_symbol()) return {};
  constexpr double kTolerance = 1e-5;
  return std::abs(arguments[0].number() - arguments[1].number()) <= kTolerance * std::abs(arguments[1].number());
}

constexpr Function kNumberFunctions[] = {
    {"and", 1, Function::kMany, nullptr},
    {"or", 1, Function::kMany, nullptr},
    {"if", 3, 3, nullptr},
    {"or-else", 2, 2, nullptr},
    {"not", 1, 1, [](const Arguments& a) { return negation(a[0]); }},
    {"=", 2, 2, [](const Arguments& a) { return equal_data(a[0], a[1]); }},
    {"!=", 2, 2, [](const Arguments& a) { return negation(equal_data(a[0], a[1])); }},
    {"<", 2, 2, folded<compared<std::less<>>, decided<dims::less>>},
    {"<=", 2, 2, folded<compared<std::less_equal<>>, decided<dims::less_equal>>},
    {">", 2, 2, folded<compared<std::greater<>>, decided<dims::less, true>>},
    {">=", 2, 2, folded<compared<std::greater_equal<>>, decided<dims::less_equal, true>>},
    {"near", 2, 2, near},
    {"+", 1, Function::kMany, folded<computed<std::plus<>>, symbolic<dims::add>>},
    {"-", 2, Function::kMany, folded<computed<std::minus<>>, symbolic<dims::subtract>>},
    {"*", 1, Function::kMany, folded<computed<std::multiplies<>>, symbolic<dims::multiply>>},
    {"/", 2, 2, folded<exact_quotient, symbolic<dims::exact_quotient>>},
    {"quotient", 2, 2, folded<floor_quotient, symbolic<dims::floor_divide>>},
    {"remainder", 2, 2, folded<floor_remainder>},
    {"power", 2, 2, folded<power>},
    {"min", 1, Function::kMany, folded<extreme<std::less<>>, symbolic<dims::min>>},
    {"max", 1, Function::kMany, folded<extreme<std::greater<>>, symbolic<dims::max>>},
};

}  // namespace

std::span<const Function> number_functions() { return kNumberFunctions; }

}  // namespace satura
