#pragma once

#include "engine/egraph/analysis.hpp"
#include "engine/facts/range.hpp"
#include "engine/ir/math_level.hpp"

namespace satura {

// When a value is known, from earliest to latest.
enum class Stage : uint8_t { Constant, Parameter, Input };
std::string_view to_string(Stage stage);

// What holds for every member of a class. Guards read nothing else.
struct Facts {
  Info info;
  Tensor splat;  // a scalar, if every element has its bits
  Range range;
  float origin_magnitude = 0;  // the largest number that a known value was computed from
  Stage stage = Stage::Input;

  const Type& type() const { return info.type; }
  bool is_constant() const { return stage == Stage::Constant; }
};

// An omitted operand's facts are a null pointer.
using OperandFacts = std::span<const Facts* const>;
SmallVector<const Info*, 4> infos_of(OperandFacts operands);

Facts facts_of(const Tensor& constant);
// Of a resolved use of an operator with no side effect, given the Info that `resolve` found.
Facts facts_of(const Operator& op, const Attributes& attributes, OperandFacts operands, Info result);

// The same for a use with several results: of each, and last of the tuple itself.
std::vector<Facts> facts_of_tuple(const Operator& op, OperandFacts operands, Resolved& use);

// Throws Error unless one value could have both. Known values agree by bits at level `exact`, and otherwise within the
// rounding of what they were computed from.
void require_agreement(const Facts& a, const Facts& b, MathLevel level);
// Adds to `facts` what `other` knows of the same value, and says whether that was anything. Where both know, `facts`
// wins.
bool learn(Facts& facts, const Facts& other);

}  // namespace satura
