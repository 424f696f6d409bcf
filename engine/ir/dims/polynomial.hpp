#pragma once

#include <cmath>
#include <vector>

#include "engine/ir/dims.hpp"

// The normal form of a dimension: a polynomial with integer coefficients over atoms. An atom is a variable, or a
// quotient, ramp or broadcast of other dimensions. Minima and maxima are written with ramps, which makes
// min(a, b) + max(a, b) and a + b one polynomial.
namespace satura::dims {

// A symbol's distance below kUnknownDim tells its kind: anonymous variables come first, then named ones, then the rest.
inline constexpr int64_t kVariablesOfAKind = int64_t{1} << 44;

struct Monomial {
  Shape atoms;  // sorted, with repeats for powers; none in the constant term
  int64_t coefficient = 1;

  friend bool operator==(const Monomial&, const Monomial&) = default;
};

class Polynomial {
 public:
  // Unknown for kUnknownDim, and for a number too large to be a coefficient.
  Polynomial(Dim dim = 0);
  explicit Polynomial(Monomial term);

  // An unknown polynomial has no terms, and makes all that is computed from it unknown.
  bool known() const { return known_; }
  // In graded lexicographic order, so the constant is last. No coefficient is 0.
  const std::vector<Monomial>& terms() const { return terms_; }
  bool is_constant() const { return known_ && (terms_.empty() || terms_[0].atoms.empty()); }
  int64_t constant() const { return coefficient_of({}); }
  int64_t coefficient_of(const Shape& atoms) const;
  // The greatest common divisor of the coefficients, the constant left out.
  int64_t content() const;
  // With each coefficient divided, and rounded down. `divisor` is positive.
  Polynomial floor_of_coefficients(int64_t divisor) const;
  // With `value` wherever `atom` is a factor.
  Polynomial with(Dim atom, const Polynomial& value) const;
  // Interns it.
  Dim dim() const;

  friend Polynomial operator+(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a) { return a * -1; }
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + -b; }
  friend bool operator==(const Polynomial&, const Polynomial&) = default;

 private:
  void add_term(Monomial term);

  std::vector<Monomial> terms_;
  bool known_ = true;
};

// Both ends are included. They are whole numbers or infinite.
struct Bounds {
  double lowest = -HUGE_VAL;
  double highest = HUGE_VAL;
};

// An interned symbol. It stays for the life of the process, since a Dim owns nothing.
struct Expression {
  Form::Kind kind = Form::Kind::Leaf;  // Sum for any polynomial that is not just an atom
  Shape operands;                      // of an atom
  Polynomial sum;
  Bounds bounds;
  int depth = 0;   // of nested atoms
  int weight = 1;  // its nodes, if it were written out as a tree
};

// A Leaf for a number, a variable or kUnknownDim. Only a variable's has bounds.
const Expression& expression_of(Dim dim);
// `operands` are in normal form.
Dim intern_atom(Form::Kind kind, Shape operands);

// What holds on every run. They may be wider than the values that occur.
Bounds bounds_of(const Polynomial& polynomial);
Bounds atom_bounds(Form::Kind kind, const Shape& operands);
double lowest_of(const Polynomial& polynomial);

// A polynomial rest + c * max(r, 0) is the greater of these two if c is positive, and else the lesser.
struct Branches {
  Polynomial flat;    // rest
  Polynomial sloped;  // rest + c * r
};
// Nothing unless `term`, one of the polynomial's, is a multiple of a ramp.
std::optional<Branches> branches_at(const Polynomial& polynomial, const Monomial& term);

}  // namespace satura::dims
