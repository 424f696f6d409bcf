#pragma once

#include <string>
#include <vector>

#include "engine/ir/graph.hpp"

// A short notation for uses of operators:
//
//   Softmax axis=0 | f[2] 0 0 -> f[2] 0.5 0.5
//
// An operand or result is a type letter, a shape and perhaps its elements. The letters are f (float32), i (int32),
// l (int64), b (bool), h (float16), d (float64), u (uint8), c (int8), w (uint32), q (uint64), g (bfloat16), n (int4), m
// (uint4) and ? (unknown). A name in a shape or among the elements is a symbol, [*] is an unknown rank, ".." counts up
// from 0, and "-" is an omitted operand.
namespace satura::testing {

struct Use {
  const Operator* op = nullptr;
  Attributes attributes;
  std::vector<std::optional<Info>> operands;
  std::vector<Info> results;

  std::vector<const Info*> infos() const;
  Resolved resolved() const;
  std::vector<Tensor> evaluated() const;
  // This use with the attributes and operands of its normal form.
  Use normalized() const;
};

Info parse_info(const std::string& text);
Use parse_use(const std::string& text);
inline Tensor tensor(const std::string& text) { return parse_info(text).value; }

std::string to_text(const Info& info);
// Without the results.
std::string to_text(const Use& use);

// Worked examples of every operator whose results are not random.
std::vector<std::string> examples();

}  // namespace satura::testing
