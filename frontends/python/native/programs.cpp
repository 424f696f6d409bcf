#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "engine/ir/transform.hpp"
#include "frontends/python/native/arrays.hpp"
#include "frontends/python/native/costs.hpp"
#include "frontends/python/native/parameters.hpp"
#include "frontends/python/native/watch.hpp"

namespace satura::python {
namespace {

// A graph that is compiled for inputs like the given ones. It runs on any that fit, straight from their memory.
class Specialization {
 public:
  Specialization(const Graph& graph, const nb::dict& inputs, const Options& optimization, nb::handle cost,
                 bool optimize, bool gradients, int threads, nb::handle progress) {
    CompileOptions options{optimization, optimize, gradients, threads};
    options.optimization.cost_model = cost_model_of(cost);
    const Graph specialized = specialize(graph, note_inputs(graph, inputs));
    program_ = Watch::over(progress, [&] { return std::make_unique<Program>(specialized, options); });
    for (const Program::Port& port : program_->outputs()) {
      outputs_.push_back(port.type.is_static() ? std::optional(ArrayMaker(port.type.dtype, *port.type.shape))
                                               : std::nullopt);
    }
  }

  nb::ndarray<nb::numpy, float> parameter_values() {
    const std::span<float> values = program_->parameter_values();
    return {values.data(), {values.size()}};
  }

  std::vector<size_t> parameter_offsets() const {
    std::vector<size_t> offsets;
    for (const Program::Parameter& parameter : program_->parameters()) offsets.push_back(parameter.offset);
    return offsets;
  }

  // Must come before the first call. The caller keeps `values` alive.
  void share_parameters(nb::handle values, const std::vector<int64_t>& offsets) {
    const Buffer buffer(values);
    const std::span shared(static_cast<float*>(buffer.data()), static_cast<size_t>(buffer.shape()[0]));
    parameters_.emplace(*program_, shared, offsets);
  }

  // These three return the outputs, or None if the inputs do not fit.
  nb::object run(nb::handle inputs) {
    return run_then(inputs, [](const Call&) {});
  }
  nb::object differentiate(nb::handle inputs, nb::handle gradients) {
    const Buffer target(gradients);
    return run_then(inputs,
                    [&](const Call& call) { parameters_->copy_gradients(call, static_cast<float*>(target.data())); });
  }
  nb::object step(nb::handle inputs, float learning_rate) {
    return run_then(inputs, [&](const Call& call) { parameters_->descend(call, learning_rate); });
  }

 private:
  struct FedInput {
    size_t index;
    nb::object name;
    DType dtype;
    Shape shape;
    Tensor value;  // of an input that decides a shape

    bool accepts(const Buffer& buffer) const {
      return buffer.dtype() == dtype && std::ranges::equal(buffer.shape(), shape) &&
             (!value || std::memcmp(buffer.data(), value.bytes(), value.byte_size()) == 0);
    }
  };

  // In the feeds, an input that decides no shape is zeros, whose pages are never touched.
  Feeds note_inputs(const Graph& graph, const nb::dict& inputs) {
    const std::vector<ValueId> deciding = shape_deciding_inputs(graph);
    Feeds feeds;
    for (size_t index = 0; index < graph.inputs().size(); ++index) {
      const ValueId id = graph.inputs()[index];
      const nb::object name = nb::cast(graph[id].name);
      if (!inputs.contains(name)) continue;
      const nb::object array = inputs[name];
      const Buffer buffer(array);
      const Shape shape(buffer.shape().begin(), buffer.shape().end());
      const Tensor value = std::ranges::count(deciding, id) > 0 ? tensor_of(array) : Tensor();
      inputs_.push_back({index, name, buffer.dtype(), shape, value});
      feeds.emplace(graph[id].name, value ? value : Tensor(buffer.dtype(), shape));
    }
    return feeds;
  }

  template <class Afterwards>
  nb::object run_then(nb::handle inputs, Afterwards afterwards) {
    if (!PyDict_CheckExact(inputs.ptr()) || PyDict_Size(inputs.ptr()) != std::ssize(inputs_)) return nb::none();
    SmallVector<Buffer, 6> buffers;
    for (const FedInput& input : inputs_) {
      PyObject* const array = PyDict_GetItem(inputs.ptr(), input.name.ptr());
      if (array == nullptr || !input.accepts(buffers.emplace_back(array))) return nb::none();
    }
    std::unique_ptr<Call> call = take_call();
    for (size_t i = 0; i < inputs_.size(); ++i) call->point_input(inputs_[i].index, buffers[i].data());
    nb::list outputs;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const nb::object array = outputs_[i] ? (*outputs_[i])() : nb::none();
      if (outputs_[i]) call->point_output(i, Buffer(array).data());
      outputs.append(array);
    }
    {
      const nb::gil_scoped_release release;
      parameters_->refresh();
      call->run();
      afterwards(*call);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!outputs_[i]) outputs[i] = array_of(call->outputs()[i]);
    }
    idle_calls_.push_back(std::move(call));
    return outputs;
  }

  std::unique_ptr<Call> take_call() {
    if (idle_calls_.empty()) return std::make_unique<Call>(*program_);
    std::unique_ptr<Call> call = std::move(idle_calls_.back());
    idle_calls_.pop_back();
    return call;
  }

  std::unique_ptr<Program> program_;
  std::vector<FedInput> inputs_;
  std::vector<std::optional<ArrayMaker>> outputs_;  // none where the shape depends on values
  std::optional<SharedParameters> parameters_;
  std::vector<std::unique_ptr<Call>> idle_calls_;  // guarded by the GIL; as many as calls have overlapped
};

}  // namespace

void bind_programs(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Specialization>(module, "Specialization")
      .def(nb::init<const Graph&, const nb::dict&, const Options&, nb::handle, bool, bool, int, nb::handle>(),
           "graph"_a, "inputs"_a, "options"_a, "cost"_a, "optimize"_a, "gradients"_a, "threads"_a, "progress"_a.none())
      .def("parameter_values", &Specialization::parameter_values, nb::rv_policy::reference_internal)
      .def("parameter_offsets", &Specialization::parameter_offsets)
      .def("share_parameters", &Specialization::share_parameters)
      .def("run", &Specialization::run, nb::arg().none())
      .def("differentiate", &Specialization::differentiate, nb::arg().none(), nb::arg())
      .def("step", &Specialization::step, nb::arg().none(), nb::arg());
  module.def("converted_input", [](nb::handle array, std::string_view dtype, std::string_view name) {
    return array_of(converted_input(tensor_of(array), parse_dtype(dtype), name));
  });
}

}  // namespace satura::python
