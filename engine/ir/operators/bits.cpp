// Operators on the bits of each element.
#include <cstring>
#include <functional>

#include "engine/ir/operators/elementwise.hpp"

namespace satura::table {
namespace {

// Narrower integers are sign-extended, and wrap on the way back.
DType all_bits(DType) { return DType::UInt64; }

template <class Function>
void combine_bits(const Attributes&, Operands operands, Results results) {
  map_pairs<uint64_t, uint64_t>(operands[0], operands[1], results[0], Function{});
}

void invert_bits(const Attributes&, Operands operands, Results results) {
  std::ranges::transform(operands[0].values<uint64_t>(), results[0].mutable_values<uint64_t>().begin(),
                         std::bit_not<>());
}

template <Evaluation kEvaluation>
void on_all_bits(const Attributes& attributes, Operands operands, Results results) {
  evaluate_widened(kEvaluation, all_bits, attributes, operands, results);
}

template <class Function>
Operator bitwise(std::string_view name) {
  return binary({.name = name,
                 .commutative = true,
                 .infer = infer_broadcast<Types::Integer>,
                 .evaluate = on_all_bits<combine_bits<Function>>,
                 .work = fixed_work<1>,
                 .accepts = any_stored_type,
                 .since = 18});
}

template <Types kAllowed>
void infer_shift(OperandInfos operands, Resolved& use) {
  require_choice(use.attributes, "direction", {"LEFT", "RIGHT"});
  infer_broadcast<kAllowed>(operands, use);
}

// A count that is negative, or no less than the type's width, shifts every bit out.
template <bool kSigned>
void shift_bits(const Attributes& attributes, Operands operands, Results results) {
  const bool left = attributes.text("direction") == "LEFT";
  map_pairs<uint64_t, uint64_t>(operands[0], operands[1], results[0], [&](uint64_t x, uint64_t count) -> uint64_t {
    if (kSigned && !left) return static_cast<int64_t>(x) >> std::min<uint64_t>(count, 63);
    if (count >= 64) return 0;
    return left ? x << count : x >> count;
  });
}

void evaluate_shift(const Attributes& attributes, Operands operands, Results results) {
  const Evaluation shift = is_unsigned(operands[0].dtype()) ? shift_bits<false> : shift_bits<true>;
  evaluate_widened(shift, all_bits, attributes, operands, results);
}

template <Types kAllowed>
Operator bit_shift(std::string_view name, int64_t opset) {
  return binary({.name = name,
                 .attributes = {required("direction", AttributeKind::String)},
                 .infer = infer_shift<kAllowed>,
                 .evaluate = evaluate_shift,
                 .work = fixed_work<1>,
                 .accepts = any_stored_type,
                 .since = opset});
}

void infer_bit_cast(OperandInfos operands, Resolved& use) {
  const DType from = operands[0]->type.dtype;
  const DType to = dtype_attribute(use.attributes, "to");
  if (is_stored(from) && is_stored(to) && bits_of(from) != bits_of(to)) {
    misuse("needs types of one width, but got {} and {}", to_string(from), to_string(to));
  }
  use.results[0].type = {to, operands[0]->type.shape};
}

void evaluate_bit_cast(const Attributes&, Operands operands, Results results) {
  // A bool must be 0 or 1.
  if (results[0].dtype() == DType::Bool) return convert_elements(operands[0], results[0]);
  std::memcpy(results[0].mutable_bytes(), operands[0].bytes(), operands[0].byte_size());
}

}  // namespace

std::vector<Operator> bit_operators() {
  return {
      bitwise<std::bit_and<>>("BitwiseAnd"),
      bitwise<std::bit_or<>>("BitwiseOr"),
      bitwise<std::bit_xor<>>("BitwiseXor"),
      {.name = "BitwiseNot",
       .family = Family::Elementwise,
       .infer = infer_like_first<Types::Integer>,
       .evaluate = on_all_bits<invert_bits>,
       .work = fixed_work<1>,
       .accepts = any_stored_type,
       .since = 18},
      bit_shift<Types::Unsigned>("BitShift", 11),
      bit_shift<Types::Integer>("BitShift-28", 28),
      discontinuous({.name = "BitCast",
                     .family = Family::Elementwise,
                     .attributes = {required("to", AttributeKind::Int)},
                     .infer = infer_bit_cast,
                     .evaluate = evaluate_bit_cast,
                     .accepts = converts_stored_types,
                     .since = 26}),
  };
}

}  // namespace satura::table
