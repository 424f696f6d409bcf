#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/ir/meaning.hpp"

namespace satura {

// An If, a Loop or a Scan with its bodies. Each set of bodies makes an operator of its own, with ONNX's name and
// attributes. A node's operands are ONNX's, omitted ones too, and then the outer values that the bodies read. Each body
// has ONNX's inputs, and then one for each of these captures.
class ControlFlow : public Meaning {
 public:
  enum class Kind : uint8_t { If, Loop, Scan };

  // An operand of which each trip reads a slice, or a result of which each trip writes one.
  struct Sequence {
    size_t axis = 0;
    bool reversed = false;
  };

  // What is known of one use. The operands of a Loop or a Scan, like the inputs of its body, are the trip count and the
  // condition of a Loop, the states, the scanned sequences and the captures. Its results are the states and the stacks.
  struct Instance {
    // The bodies for these operands: their inputs have types that hold on every trip, and they read a short capture
    // that is known as a constant. A branch is absent if it is never taken, or if it does not fit the operands.
    std::vector<std::optional<Graph>> bodies;
    std::vector<Info> results;
    bool side_effect = false;

    size_t states = 0;
    std::vector<Sequence> scanned;
    std::vector<Sequence> stacked;
    std::optional<int64_t> trips;
    bool tests_condition = false;  // whether the condition can end the Loop
    bool disputed = false;         // as in Resolved
    double expected_trips = 1;     // for prices
  };

  // Evaluates one of an Instance's bodies.
  using BodyEvaluator = std::function<std::vector<Tensor>(size_t body, std::span<const Tensor> inputs)>;

  // An If has two bodies, then and else. Throws Error.
  static std::shared_ptr<const ControlFlow> make(Kind kind, std::vector<Graph> bodies, size_t captures);

  Kind kind() const { return kind_; }
  std::span<const Graph> bodies() const { return graphs_; }
  size_t captures() const { return captures_; }
  // The places of the first state among the operands, and among the body's outputs.
  size_t first_state() const { return kind_ == Kind::Loop ? 2 : 0; }
  size_t first_next_state() const { return kind_ == Kind::Loop ? 1 : 0; }
  // Among the operands.
  size_t first_capture() const { return entry.max_operands - captures_; }

  // Throws Error if the use is ill-formed.
  std::shared_ptr<const Instance> instantiate(const Attributes& attributes, OperandInfos operands) const;
  // All the results, for operands that fit what `instance` was made for. Throws Error.
  std::vector<Tensor> run(const Instance& instance, std::span<const Tensor> operands,
                          const BodyEvaluator& evaluate_body) const;

  void infer(OperandInfos operands, Resolved& use) const override;
  bool can_evaluate(const Attributes& attributes, OperandInfos operands) const override;
  std::vector<Tensor> evaluate(const Attributes& attributes, OperandInfos operands, size_t result_count) const override;
  double flops(const Attributes& attributes, OperandInfos operands) const override;
  std::vector<std::string> declarations() const override;

 private:
  ControlFlow(Kind kind, std::vector<Graph> bodies, size_t captures);

  // The taken branch of an If whose condition is known, and otherwise nothing.
  std::optional<Graph> make_body(const Attributes& attributes, OperandInfos operands,
                                 size_t result_count) const override;

  Kind kind_;
  std::vector<Graph> graphs_;
  size_t captures_;
  UseCache<std::shared_ptr<const Instance>> instances_;
};

// Null for any other operator.
inline const ControlFlow* control_flow_of(const Operator* op) {
  return op != nullptr ? dynamic_cast<const ControlFlow*>(op->meaning) : nullptr;
}

}  // namespace satura
