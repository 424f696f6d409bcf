// What follows of a dimension from its variables being 0 or more.
#include <algorithm>

#include "engine/ir/dims/polynomial.hpp"

namespace satura::dims {
namespace {

// How many atoms one search for a bound may take apart.
constexpr int kEliminations = 48;

// Beyond this, a double may round in the wrong direction.
Bounds widened_if_inexact(Bounds bounds) {
  constexpr double kExact = 0x1p52;
  return {bounds.lowest < -kExact ? -HUGE_VAL : std::min(bounds.lowest, kExact),
          bounds.highest > kExact ? HUGE_VAL : std::max(bounds.highest, -kExact)};
}

Bounds product_bounds(Bounds a, Bounds b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [lowest, highest] = std::minmax(
      {times(a.lowest, b.lowest), times(a.lowest, b.highest), times(a.highest, b.lowest), times(a.highest, b.highest)});
  return widened_if_inexact({lowest, highest});
}

Bounds stored_bounds(Dim dim) {
  const auto number = static_cast<double>(dim);
  return is_symbol(dim) ? expression_of(dim).bounds : widened_if_inexact({number, number});
}

// Interval arithmetic, which takes the atoms to be independent.
double lowest_by_intervals(const Polynomial& polynomial) {
  double lowest = 0;
  for (const Monomial& term : polynomial.terms()) {
    Bounds bounds = stored_bounds(term.coefficient);
    for (const Dim atom : term.atoms) bounds = product_bounds(bounds, stored_bounds(atom));
    lowest = widened_if_inexact({lowest + bounds.lowest}).lowest;
  }
  return lowest;
}

// The atom to take apart next: an outermost one, and first one that splits the proof into cases, since a choice
// between two bounds is better made within each case. kUnknownDim if there is none.
Dim next_atom(const Polynomial& polynomial) {
  Dim best = kUnknownDim;
  std::pair<int, bool> best_rank{0, true};
  for (const Monomial& term : polynomial.terms()) {
    for (const Dim atom : term.atoms) {
      const Expression& expression = expression_of(atom);
      const bool is_quotient = expression.kind == Form::Kind::Quotient;
      if (is_quotient && (term.atoms.size() > 1 || is_symbol(expression.operands[1]))) continue;
      const bool splits = !is_quotient && (expression.kind == Form::Kind::Broadcast || term.coefficient < 0);
      if (std::pair(expression.depth, splits) <= best_rank) continue;
      best = atom;
      best_rank = {expression.depth, splits};
    }
  }
  return best;
}

double search_lowest(const Polynomial& polynomial, int& eliminations);

double lowest_without(const Polynomial& polynomial, Dim atom, int& eliminations) {
  const Expression& expression = expression_of(atom);
  const Monomial linear{{atom}, polynomial.coefficient_of({atom})};
  if (expression.kind == Form::Kind::Quotient) {  // p - (d - 1) <= d * floor(p/d) <= p
    const int64_t divisor = expression.operands[1];
    const Polynomial multiple = Polynomial(expression.operands[0]) - (linear.coefficient > 0 ? divisor - 1 : 0);
    const Polynomial scaled = (polynomial - Polynomial(linear)) * divisor + multiple * linear.coefficient;
    return std::ceil(search_lowest(scaled, eliminations) / static_cast<double>(divisor));
  }
  if (expression.kind == Form::Kind::Ramp && linear.coefficient > 0) {
    const Branches branches = *branches_at(polynomial, linear);
    const double flat = search_lowest(branches.flat, eliminations);
    return std::max(flat, search_lowest(branches.sloped, eliminations));
  }
  Shape cases = expression.operands;
  if (expression.kind == Form::Kind::Ramp) cases.push_back(0);
  double lowest = HUGE_VAL;
  for (const Dim value : cases) {
    lowest = std::min(lowest, search_lowest(polynomial.with(atom, value), eliminations));
    if (lowest == -HUGE_VAL) break;
  }
  return lowest;
}

double search_lowest(const Polynomial& polynomial, int& eliminations) {
  if (!polynomial.known()) return -HUGE_VAL;
  const double lowest = lowest_by_intervals(polynomial);
  const bool one_term = polynomial.terms().size() <= (polynomial.constant() != 0 ? 2U : 1U);
  const Dim atom = one_term || eliminations == 0 ? kUnknownDim : next_atom(polynomial);
  if (atom == kUnknownDim) return lowest;
  --eliminations;
  return std::max(lowest, lowest_without(polynomial, atom, eliminations));
}

}  // namespace

double lowest_of(const Polynomial& polynomial) {
  int eliminations = kEliminations;
  return search_lowest(polynomial, eliminations);
}

Bounds bounds_of(const Polynomial& polynomial) { return {lowest_of(polynomial), -lowest_of(-polynomial)}; }

Bounds atom_bounds(Form::Kind kind, const Shape& operands) {
  Bounds bounds = stored_bounds(operands[0]);
  if (kind == Form::Kind::Broadcast) {
    for (const Dim operand : operands) {
      bounds.lowest = std::min(bounds.lowest, stored_bounds(operand).lowest);
      bounds.highest = std::max(bounds.highest, stored_bounds(operand).highest);
    }
  } else if (kind == Form::Kind::Quotient) {
    const Bounds divisor = stored_bounds(operands[1]);
    bounds = {std::floor(std::max(bounds.lowest, 0.0) / std::max(divisor.highest, 1.0)),
              std::floor(bounds.highest / std::max(divisor.lowest, 1.0))};
  }
  return {std::max(bounds.lowest, 0.0), std::max(bounds.highest, 0.0)};
}

std::optional<bool> less_equal(Dim a, Dim b) {
  if (!is_symbol(a) && !is_symbol(b)) return a <= b;
  if (a == kUnknownDim || b == kUnknownDim) return std::nullopt;
  if (stored_bounds(a).highest <= stored_bounds(b).lowest) return true;
  const Polynomial excess = Polynomial(a) - b;
  if (lowest_of(-excess) >= 0) return true;
  return lowest_of(excess) > 0 ? std::optional(false) : std::nullopt;
}

std::optional<bool> less(Dim a, Dim b) {
  const std::optional<bool> opposite = less_equal(b, a);
  return opposite ? std::optional(!*opposite) : std::nullopt;
}

std::optional<bool> equal(Dim a, Dim b) {
  if (a == kUnknownDim || b == kUnknownDim) return std::nullopt;
  if (a == b || (!is_symbol(a) && !is_symbol(b))) return a == b;
  const Polynomial difference = Polynomial(a) - b;
  if (difference.content() > 1 && difference.constant() % difference.content() != 0) return false;
  const auto [lowest, highest] = bounds_of(difference);
  if (lowest > 0 || highest < 0) return false;
  return lowest == 0 && highest == 0 ? std::optional(true) : std::nullopt;
}

}  // namespace satura::dims
