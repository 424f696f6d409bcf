#pragma once

#include <memory>
#include <vector>

#include "engine/ir/meaning.hpp"

namespace satura {

// An If, a Loop or a Scan with its bodies. Each set of bodies makes an operator of its own, with ONNX's name and
// attributes. A node's operands are ONNX's, omitted ones too, and then the outer values that the bodies read. Each body
// has ONNX's inputs, and then one for each of these captures.
class ControlFlow : public Meaning {
 public:
  enum class Kind : uint8_t { If, Loop, Scan };

  // An If has two bodies, then and else. Throws Error.
  static std::shared_ptr<const ControlFlow> make(Kind kind, std::vector<Graph> bodies, size_t captures);

  Kind kind() const { return kind_; }
  std::span<const Graph> bodies() const { return bodies_; }
  size_t captures() const { return captures_; }

 protected:
  ControlFlow(Kind kind, std::vector<Graph> bodies, size_t captures)
      : kind_(kind), bodies_(std::move(bodies)), captures_(captures) {}

 private:
  Kind kind_;
  std::vector<Graph> bodies_;
  size_t captures_;
};

// Null for any other operator.
inline const ControlFlow* control_flow_of(const Operator* op) {
  return op != nullptr ? dynamic_cast<const ControlFlow*>(op->meaning) : nullptr;
}

}  // namespace satura
