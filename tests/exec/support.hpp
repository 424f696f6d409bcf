#pragma once

#include <functional>
#include <string>

#include "engine/exec/executable.hpp"
#include "engine/ir/interpreter.hpp"

namespace satura::testing {

// A graph with shorthands for tests.
struct Sketch {
  Graph graph;

  ValueId input(const Shape& shape, DType dtype = DType::Float32);
  // A constant of seeded normal values.
  ValueId weights(const Shape& shape);
  ValueId number(float value) { return graph.add_constant(Tensor::scalar(value)); }
  ValueId ints(const Shape& values) { return graph.add_constant(Tensor::ints(values)); }
  ValueId operator()(std::string_view op, ValueIds operands, Attributes attributes = {}) {
    return graph.add(op, std::move(operands), std::move(attributes));
  }
  // Keeps the size of the image, if the stride is 1 and the kernel odd.
  ValueId conv(ValueId x, Dim filters, Dim kernel, Dim stride = 1, Dim groups = 1);
  const Shape& shape(ValueId id) const { return *graph.type(id).shape; }
  Graph with_outputs(const ValueIds& outputs) const;
};

// An executable with the memory for its calls. Each buffer has its exact size, so the sanitizers see any overrun.
class Call {
 public:
  Call(const Executable& executable, const Graph& graph, const Feeds& feeds);

  const std::vector<Tensor>& operator()();

 private:
  const Executable& executable_;
  Workspace workspace_;
  std::vector<Tensor> results_;
  std::vector<const void*> arguments_;
  std::vector<void*> outputs_;
};

std::vector<Tensor> execute(const Graph& graph, const Feeds& feeds, const ExecOptions& options = {.threads = 1});

// Calls `body` under each SIMD target that the machine has, with the target's name.
void for_each_target(const std::function<void(const std::string&)>& body);

// Empty if the executor agrees with the reference interpreter: on each target, by generated code and interpreted,
// which must give the same bits, and on several threads. Otherwise it says where they differ.
std::string disagreement(const Graph& graph, Feeds feeds = {}, double tolerance = 2e-5);

// The first word of each kernel's name, as in "copy product".
std::string kernel_kinds(const Graph& graph, bool exact = false);

}  // namespace satura::testing
