#pragma once

#include <unordered_map>

#include "engine/exec/executable.hpp"
#include "engine/ir/interpreter.hpp"
#include "frontends/api/options.hpp"

namespace satura {

class StagedExecutable;

struct CompileOptions {
  Options optimization;
  bool optimize = true;    // false skips the algebra, and still lowers to the fast kernels
  bool gradients = false;  // of the first output, a scalar loss, with respect to each parameter
  int threads = 0;         // 0: the cores that the process may use
};

// A graph that is ready to run. It may be called from several threads at once, while no one changes its parameters.
class Program {
 public:
  struct Port {
    std::string name;
    Type type;
    Tensor fallback;  // of an input that has a default
  };
  struct Parameter {
    std::string name;
    Shape shape;
    size_t offset;  // in parameter_values(), and in Call::gradient_values()
    size_t size;
  };

  // The shape of every input must be static: see `with_shapes` and `specialize`. Parameters must be float32.
  explicit Program(Graph graph, const CompileOptions& options = {});

  std::span<const Port> inputs() const { return inputs_; }
  // A size that depends on the values of a call is unknown here, and known in Call::outputs.
  std::span<const Port> outputs() const { return outputs_; }

  // In the order declared.
  std::span<const Parameter> parameters() const { return parameters_; }
  // Throws Error if there is none.
  const Parameter& parameter(std::string_view name) const;
  // All parameters in their packed order, with some padding. Each call reads them afresh, so update them in place.
  std::span<float> parameter_values() { return parameter_values_.mutable_values<float>(); }
  std::span<float> values(const Parameter& p) { return parameter_values().subspan(p.offset, p.size); }

  // One whole call, for convenience: it allocates. Use a Call in a loop.
  std::vector<Tensor> operator()(const Feeds& feeds) const;

 private:
  friend class Call;
  Graph lay_out_parameters(const Graph& graph);

  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Parameter> parameters_;
  std::unordered_map<std::string, size_t> parameter_numbers_;
  std::vector<size_t> packed_offsets_;
  std::vector<Shape> packed_shapes_;
  Tensor parameter_values_;
  bool has_gradients_;
  std::optional<Executable> executable_;
  std::shared_ptr<const StagedExecutable> staged_;  // in its place, where a shape depends on values
};

// The inputs, outputs and scratch memory for calling a Program again and again, on one thread at a time.
class Call {
 public:
  // The program must outlive the call, and stay where it is.
  explicit Call(const Program& program);

  // Each keeps the tensors, and converts one whose type is not the input's. They throw Error for a wrong name or shape.
  void set_input(size_t index, const Tensor& value);
  void set_inputs(const Feeds& feeds);
  // With no check and no copy: dense elements of the port's type, which must stay valid while the call runs.
  // Only an output of a static type can be pointed.
  void point_input(size_t index, const void* elements) { arguments_[index] = elements; }
  void point_output(size_t index, void* elements) { results_[index] = elements; }

  // Allocates nothing, unless a shape depends on values. Throws Error if an input is not set.
  void run();
  std::vector<KernelProfile> profile(double seconds);

  // The next run overwrites these.
  std::span<const Tensor> outputs() const { return outputs_; }
  // Laid out like Program::parameter_values(), so that a step of training is one loop.
  std::span<const float> gradient_values() const { return gradient_values_.values<float>(); }
  std::span<const float> gradient(const Program::Parameter& p) const {
    return gradient_values().subspan(p.offset, p.size);
  }
  // A copy of every parameter's gradient, flattened, in the order declared.
  Tensor declared_gradients() const;

 private:
  void require_inputs() const;
  void run_stages(std::vector<KernelProfile>* profiles, double seconds);

  const Program* program_;
  std::optional<Workspace> workspace_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  Tensor gradient_values_;
  std::vector<const void*> arguments_;
  std::vector<void*> results_;
};

// `value` in the type of the input `name`: float64 becomes float32, and integers change width if they fit.
// Throws Error where that would lose more than rounding.
Tensor converted_input(const Tensor& value, DType dtype, std::string_view name);

}  // namespace satura
