#pragma once

#include <memory>
#include <optional>
#include <string>

#include <functional>
#include "engine/ir/graph.hpp"
#include "engine/ir/math_level.hpp"
#include "engine/ir/use_cache.hpp"

namespace satura {

// What an operator that is no primitive computes: a declaration in a rule file, a function of an ONNX model, or the
// bodies of an If. Types, values and work all follow from `body`, unless a subclass knows them better.
// A Meaning is owned by shared pointers, and a Graph or an OperatorSet that holds its operator shares it.
class Meaning : public std::enable_shared_from_this<Meaning> {
 public:
  Meaning() { entry.meaning = this; }
  Meaning(const Meaning&) = delete;
  Meaning& operator=(const Meaning&) = delete;
  virtual ~Meaning() = default;

  // One use in other operators, with an input for each of `operands` and an output for each result. Null if too
  // little is known of the operands. `attributes` are complete. Throws Error if the use is ill-formed.
  std::shared_ptr<const Graph> body(const Attributes& attributes, OperandInfos operands, size_t result_count) const;

  // As the functions of a primitive.
  virtual void infer(OperandInfos operands, Resolved& use) const;
  virtual bool can_evaluate(const Attributes& attributes, OperandInfos operands) const;
  virtual std::vector<Tensor> evaluate(const Attributes& attributes, OperandInfos operands, size_t result_count) const;
  virtual double flops(const Attributes& attributes, OperandInfos operands) const;

  // The declarations that a saved graph must carry for this operator, as rule text: those that it uses, and then its
  // own. None for a standard operator.
  virtual std::vector<std::string> declarations() const { return {}; }

  // The level from which the operator equals its body. Above `exact`, the reference evaluates the body in float64.
  virtual MathLevel level() const { return MathLevel::Exact; }

  Operator entry;

 protected:
  virtual std::optional<Graph> make_body(const Attributes& attributes, OperandInfos operands,
                                         size_t result_count) const = 0;
  // Whether the body may depend on the elements of a known operand.
  virtual bool reads_value(size_t index, const Info& operand) const;
  Outline outline(const Attributes& attributes, OperandInfos operands, size_t result_count) const;

 private:
  UseCache<std::shared_ptr<const Graph>> bodies_;
};

// What Meaning::declarations gives for its nodes, each once.
std::vector<std::string> declarations_of(const Graph& graph);
// Whether each node can be evaluated. A type that is not known yet will be by the time that the node runs.
bool can_evaluate(const Graph& graph);
// The arithmetic operations of the nodes whose shapes are static.
double graph_flops(const Graph& graph);

// Starts a body: adds an input for each operand, and returns what the body should read for each. That is a constant for
// an operand that is known, and kNoValue for an omitted one.
ValueIds add_operands(Graph& body, OperandInfos operands);

// Adds the nodes of `body` to `graph`, reading `operands` for its inputs. Returns what its outputs became.
// `add_node` stands in for Graph::add_like.
ValueIds splice(Graph& graph, const Graph& body, const ValueIds& operands,
                const std::function<ValueIds(const Node&, const ValueIds&)>& add_node = {});

}  // namespace satura
