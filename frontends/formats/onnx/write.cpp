#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "engine/ir/control_flow.hpp"
#include "engine/ir/limits.hpp"
#include "engine/ir/transform.hpp"
#include "frontends/formats/graph_file.hpp"
#include "frontends/formats/onnx/functions.hpp"
#include "frontends/formats/onnx/model.hpp"
#include "frontends/formats/onnx/opsets.hpp"
#include "frontends/formats/onnx/subgraphs.hpp"
#include "frontends/formats/onnx/weights.hpp"
#include "frontends/formats/onnx/write_nodes.hpp"

namespace satura {
namespace {

// The node as it came, or for one from a JSON graph as it would have.
onnx::NodeProto opaque_proto(const Node& node) {
  const Opaque& opaque = *node.opaque;
  onnx::NodeProto proto;
  if (opaque.onnx.empty()) {
    proto.set_op_type(opaque.op_type);
    if (!opaque.domain.empty()) proto.set_domain(opaque.domain);
    for (const auto& [name, value] : opaque.attributes) add_attribute(proto, name, value);
    for (const ValueId operand : node.operands) proto.add_input(operand == kNoValue ? "" : "?");
    for (size_t i = 0; i < node.results.size(); ++i) proto.add_output("?");
  } else if (!parse_message(opaque.onnx, proto)) {
    throw Error(fmt::format("the ONNX form of a {} node is damaged", opaque.op_type));
  }
  return proto;
}

template <class Names>
size_t count_present(const Names& names) {
  return std::count_if(names.begin(), names.end(), [](const std::string& name) { return !name.empty(); });
}

// Whether it holds of a node, be it in a body.
bool any_node(const Graph& graph, const std::function<bool(const Graph&, const Node&)>& holds) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    const ControlFlow* flow = control_flow_of(node.op);
    return flow == nullptr
               ? holds(graph, node)
               : std::ranges::any_of(flow->bodies(), [&](const Graph& body) { return any_node(body, holds); });
  });
}

// The meaning of such a node rests on the model's opsets and functions.
bool is_bound_to_origin(const Graph&, const Node& node) { return node.op == nullptr || is_local_function(*node.op); }

onnx::ModelProto frame_for(const Graph& graph, const OriginIndex& origin) {
  constexpr int64_t kIrVersionOfFunctions = 8;
  onnx::ModelProto frame = origin.frame();
  if (!any_node(graph, is_bound_to_origin)) frame.clear_functions();
  if (any_node(graph, [](const Graph&, const Node& node) { return node.op != nullptr && !is_standard(*node.op); })) {
    frame.set_ir_version(std::max(frame.ir_version(), kIrVersionOfFunctions));
  }
  return frame;
}

class OnnxWriter {
 public:
  // `graph` is spelled for `imports`.
  OnnxWriter(const Graph& graph, const OriginIndex& origin, const OpsetImports& imports)
      : graph_(graph),
        origin_(origin),
        opset_(imports.at("")),
        inner_names_(load_opaque_nodes()),
        names_(graph, inner_names_),
        split_{frame_for(graph, origin), {}, origin.had_external_data()},
        proto_(*split_.model.mutable_graph()),
        weights_(graph, origin, opset_, names_, split_),
        nodes_(split_.model, imports) {}

  SplitModel write() && {
    for (const Output& output : graph_.outputs()) output_names_.insert(output.name);
    write_inputs();
    for (const Node& node : graph_.nodes()) {
      try {
        node.opaque ? write_opaque(node) : write_table_node(node);
      } catch (const NeedsNewerOpset&) {
        throw;
      } catch (const Error& error) {
        throw error.at(describe(graph_, node));
      }
    }
    write_outputs();
    declare_old_weights();
    write_annotations();
    write_imports();
    return std::move(split_);
  }

 private:
  // Returns the names inside their subgraphs, sorted.
  std::vector<std::string> load_opaque_nodes() {
    std::vector<std::string> names;
    for (const Node& node : graph_.nodes()) {
      if (node.opaque) collect_inner_names(opaque_nodes_.emplace_back(opaque_proto(node)), names);
    }
    std::sort(names.begin(), names.end());
    return names;
  }

  std::string name_of(ValueId id) {
    return id != kNoValue && graph_[id].kind == ValueKind::Constant ? weights_.constant(id) : std::string(names_[id]);
  }

  void declare(onnx::ValueInfoProto& info, const std::string& name, const Type& type,
               const onnx::ValueInfoProto* earlier) const {
    if (earlier != nullptr) info = *earlier;
    info.set_name(name);
    complete_type(*info.mutable_type(), type, is_specialized_);
  }

  void write_inputs() {
    const auto is_narrowed = [&](ValueId id) {
      const onnx::ValueInfoProto* earlier = origin_.input(graph_[id].name);
      if (earlier == nullptr) return false;
      onnx::TypeProto now = earlier->type();
      complete_type(now, graph_.type(id), true);
      return type_from_proto(now) != type_from_proto(earlier->type());
    };
    is_specialized_ = std::any_of(graph_.inputs().begin(), graph_.inputs().end(), is_narrowed);
    // A parameter is written as an input with a default, which no other tool folds either.
    for (const auto& declared : {graph_.inputs(), graph_.parameters()}) {
      for (const ValueId id : declared) {
        const Value& input = graph_[id];
        declare(*proto_.add_input(), input.name, input.info.type, origin_.input(input.name));
        if (input.initial) {
          weights_.add_default(input.name, input.initial);
        } else {
          restore_foreign_default(input.name);
        }
      }
    }
  }

  void restore_foreign_default(const std::string& name) {
    if (const auto* weight = origin_.weight(name); weight && !can_hold(*weight)) *proto_.add_initializer() = *weight;
    for (const auto& sparse : origin_.graph().sparse_initializer()) {
      if (sparse.values().name() == name) *proto_.add_sparse_initializer() = sparse;
    }
  }

  // Called with its operands named already, since naming a constant may add a node.
  void append(onnx::NodeProto node) {
    if (!node.name().empty() && !node_names_.insert(node.name()).second) node.clear_name();
    domains_.insert(is_standard_domain(node.domain()) ? "" : node.domain());
    *proto_.add_node() = std::move(node);
  }

  void append_identity(const std::string& from, const std::string& to) {
    onnx::NodeProto node;
    node.set_op_type("Identity");
    node.add_input(from);
    node.add_output(to);
    append(std::move(node));
  }

  // Keeps what the model declared of a value that is still there. Runtimes need it after an operator that they lack.
  void declare_result(ValueId id, std::string_view earlier_name, bool is_needed) {
    const std::string name(names_[id]);
    const Type& type = graph_.type(id);
    const onnx::ValueInfoProto* earlier = origin_.result(earlier_name);
    if (earlier != nullptr && !agrees(type_from_proto(earlier->type()), type)) earlier = nullptr;
    if (output_names_.contains(name) || (earlier == nullptr && !(is_needed && type.dtype != DType::Unknown))) return;
    declare(*proto_.add_value_info(), name, type, earlier);
  }

  static bool agrees(const Type& a, const Type& b) {
    return (a.dtype == b.dtype || b.dtype == DType::Unknown) &&
           (!a.shape || !b.shape || compatible_shape(*a.shape, *b.shape));
  }

  void write_table_node(const Node& node) {
    onnx::NodeProto proto;
    const onnx::NodeProto* earlier = origin_.producer(graph_[node.results[0]].name);
    if (earlier != nullptr && earlier->op_type() == node.op->op_type()) proto = *earlier;
    proto.clear_domain();
    const auto constant = [&](const Tensor& tensor) { return weights_.constant(tensor); };
    nodes_.fill(proto, graph_, node,
                {[&](ValueId id) { return name_of(id); }, constant, [&] { return names_.fresh("t"); }, constant});
    for (const ValueId result : node.results) declare_result(result, graph_[result].name, !node.op->domain.empty());
    append(std::move(proto));
  }

  void write_opaque(const Node& node) {
    onnx::NodeProto proto = std::move(opaque_nodes_[next_opaque_++]);
    ValueIds operands = node.operands;
    operands.erase(std::remove(operands.begin(), operands.end(), kNoValue), operands.end());
    const std::vector<std::string>& captures = node.opaque->captures;
    if (count_present(proto.input()) + captures.size() != operands.size() ||
        count_present(proto.output()) != node.results.size()) {
      throw Error("its inputs and results are not as many as in its ONNX form");
    }
    if (node.opaque->domain == Opaque::kInitializerDomain && node.results.size() == 1) {
      return weights_.add_foreign(name_of(node.results[0]), proto);
    }

    auto operand = operands.begin();
    for (std::string& input : *proto.mutable_input()) {
      if (!input.empty()) input = name_of(*operand++);
    }
    std::map<std::string, std::string> new_names;
    for (const std::string& capture : captures) new_names[capture] = captured_name(*operand++, capture);
    for (const std::string& name : captures_of(proto)) {
      if (!new_names.contains(name))
        throw Error(fmt::format("a subgraph reads \"{}\", which it does not capture", name));
    }
    rename_captures(proto, new_names);
    auto result = node.results.begin();
    for (std::string& output : *proto.mutable_output()) {
      if (output.empty()) continue;
      declare_result(*result, output, true);
      output = name_of(*result++);
    }
    append(std::move(proto));
  }

  // An input keeps its name even if a subgraph has a value of that name, which would then hide it.
  std::string captured_name(ValueId id, const std::string& expected) {
    std::string name = name_of(id);
    if (name == expected || !std::binary_search(inner_names_.begin(), inner_names_.end(), name)) return name;
    std::string visible = names_.fresh(name);
    append_identity(name, visible);
    return visible;
  }

  void write_outputs() {
    for (const Output& alias : names_.aliases()) append_identity(name_of(alias.value), alias.name);
    for (const Output& output : graph_.outputs()) {
      name_of(output.value);  // writes a constant that nothing else reads
      declare(*proto_.add_output(), output.name, graph_.type(output.value), origin_.result(output.name));
    }
  }

  // Lists them among the inputs, in the order that the model had.
  void declare_old_weights() {
    if (weights_.to_declare().empty()) return;
    for (const auto& [name, type] : weights_.to_declare()) declare(*proto_.add_input(), name, type, nullptr);
    std::unordered_map<std::string_view, size_t> places;
    for (const auto& input : origin_.graph().input()) places.emplace(input.name(), places.size());
    const auto place = [&](const onnx::ValueInfoProto* input) {
      const auto found = places.find(input->name());
      return found != places.end() ? found->second : places.size();
    };
    auto& inputs = *proto_.mutable_input();
    std::stable_sort(inputs.pointer_begin(), inputs.pointer_end(),
                     [&](auto* a, auto* b) { return place(a) < place(b); });
  }

  // Keeps each annotation whose tensors are all still there.
  void write_annotations() {
    if (origin_.graph().quantization_annotation_size() == 0) return;
    std::unordered_set<std::string_view> defined;
    for (const auto& input : proto_.input()) defined.insert(input.name());
    for (const auto& weight : split_.weights) defined.insert(weight.header.name());
    for (const auto& node : proto_.node()) defined.insert(node.output().begin(), node.output().end());
    for (const auto& annotation : origin_.graph().quantization_annotation()) {
      const auto& parameters = annotation.quant_parameter_tensor_names();
      const auto is_defined = [&](const auto& parameter) { return defined.contains(parameter.value()); };
      if (defined.contains(annotation.tensor_name()) && std::all_of(parameters.begin(), parameters.end(), is_defined)) {
        *proto_.add_quantization_annotation() = annotation;
      }
    }
  }

  void write_imports() {
    onnx::ModelProto& model = split_.model;
    if (model.ir_version() < 3 && opset_ == 1) return;
    model.set_ir_version(std::max<int64_t>(model.ir_version(), 3));
    const auto& nodes = proto_.node();
    domains_.insert(nodes_.domains().begin(), nodes_.domains().end());
    if (model.opset_import_size() == 0 ||
        std::any_of(nodes.begin(), nodes.end(), [](const auto& node) { return node.domain().empty(); })) {
      domains_.insert("");
    }
    for (onnx::OperatorSetIdProto& import : *model.mutable_opset_import()) {
      if (is_standard_domain(import.domain())) import.set_version(opset_);
      domains_.erase(is_standard_domain(import.domain()) ? "" : import.domain());
    }
    for (const std::string& domain : domains_) {
      onnx::OperatorSetIdProto& import = *model.add_opset_import();
      import.set_domain(domain);
      import.set_version(domain.empty() ? opset_ : 1);
    }
  }

  const Graph& graph_;
  const OriginIndex& origin_;
  const int64_t opset_;
  std::vector<onnx::NodeProto> opaque_nodes_;  // in the graph's order
  const std::vector<std::string> inner_names_;
  ValueNames names_;
  SplitModel split_;
  onnx::GraphProto& proto_;
  WeightWriter weights_;
  NodeWriter nodes_;
  size_t next_opaque_ = 0;
  bool is_specialized_ = false;  // whether an input has sizes that the model left open
  std::unordered_set<std::string_view> output_names_;
  std::unordered_set<std::string> node_names_;
  std::set<std::string> domains_;
};

// At the opset that was read. Failing that at the next that will do, unless a node's meaning depends on it.
SplitModel model_of(const Graph& graph) {
  const OriginIndex origin(graph.origin.get());
  const int64_t first = graph.origin ? graph.origin->opset : kTableOpset;
  if (first < 1 || first > kNewestOpset)
    throw Error(fmt::format("opset {} is not one of 1 to {}", first, kNewestOpset));
  const bool is_bound = any_node(graph, is_bound_to_origin);
  OpsetImports imports = opset_imports(graph);
  for (int64_t& opset = imports[""];; ++opset) {
    try {
      const Graph spelled = without_dead_code(spelled_for(graph, imports).value_or(graph));
      const auto is_missing = [&](const Graph& own, const Node& node) {
        const auto infos = own.operand_infos(node.operands);
        return !can_spell(*node.op, node.attributes, {infos.data(), infos.size()}, node.results.size(), imports);
      };
      if (is_bound || opset == kNewestOpset || !any_node(spelled, is_missing))
        return OnnxWriter(spelled, origin, imports).write();
    } catch (const NeedsNewerOpset& error) {
      if (is_bound || opset >= kNewestOpset)
        throw Error(fmt::format("{}; convert the model to a newer opset", error.what()));
    }
  }
}

}  // namespace

void write_onnx(const Graph& graph, OutputFile& file) {
  SplitModel split = model_of(graph);
  if (split.came_with_external_data || split.byte_size() > limits::kFileBytes) store_external_data(split, file);
  stream_model(std::move(split), [&](std::string_view bytes) { file.write(bytes); });
}

std::string to_onnx_bytes(const Graph& graph) {
  SplitModel split = model_of(graph);
  std::string bytes;
  if (split.byte_size() <= limits::kFileBytes) bytes.reserve(split.byte_size());
  stream_model(std::move(split), [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace satura
