#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "engine/ir/operator.hpp"

namespace satura {

// The operators that names can refer to: the standard ones, and those that were added. Copies are cheap.
class OperatorSet {
 public:
  // Ignores letter case. Null if there is no such operator.
  const Operator* find(std::string_view name) const;
  // Throws Error, with a suggestion.
  const Operator& operator[](std::string_view name) const;
  // What a node of an ONNX model means, where the model imports its domain at `opset`. Null if there is none.
  // Where an opset gave an operator a meaning of its own, this gives that: Gemm-29 or Softmax-1.
  const Operator* find(std::string_view domain, std::string_view op_type, int64_t opset) const;
  std::vector<std::string_view> names() const;

  // Adding an operator that is declared by the same text again changes nothing. Throws Error if its name is taken.
  void add(std::shared_ptr<const Meaning> meaning);
  void add(const OperatorSet& other);
  std::span<const std::shared_ptr<const Meaning>> added() const { return added_; }

 private:
  std::vector<std::shared_ptr<const Meaning>> added_;
};

// Whether it is one of `operators()`.
bool is_standard(const Operator& op);

// The operators that are written in C++, sorted by name.
std::span<const Operator> primitive_operators();

// The primitives and then the library's declarations. The rule language reads those, so `rules` defines this function:
// it is the one thing that the engine takes from a layer above it.
std::vector<Operator> standard_operator_table();

}  // namespace satura
