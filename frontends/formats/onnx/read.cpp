#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <unordered_map>

#include "engine/ir/limits.hpp"
#include "frontends/formats/graph_file.hpp"
#include "frontends/formats/node_order.hpp"
#include "frontends/formats/onnx/model.hpp"
#include "frontends/formats/onnx/opsets.hpp"
#include "frontends/formats/onnx/origin.hpp"
#include "frontends/formats/onnx/scope.hpp"
#include "frontends/formats/onnx/storage.hpp"
#include "frontends/formats/onnx/subgraphs.hpp"
#include "frontends/formats/stored_tensor.hpp"

namespace satura {
namespace {

std::string onnx_node_name(const onnx::NodeProto& node) {
  return !node.name().empty() ? node.name() : node.output_size() > 0 ? node.output(0) : node.op_type();
}

// Metadata aside, a field newer than our schema may change what a node means, as `overload` does.
bool has_newer_fields(const onnx::NodeProto& node) {
  constexpr int kMetadataProps = 9;
  const auto& fields = node.unknown_fields();
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    const bool is_empty = field.type() == field.TYPE_LENGTH_DELIMITED && field.length_delimited().empty();
    if (field.number() != kMetadataProps && !is_empty) return true;
  }
  return false;
}

OpsetImports imports_of(const onnx::ModelProto& model) {
  OpsetImports imports = imports_from_proto(model.opset_import());
  if (!imports.contains("")) {
    const auto is_standard = [](const onnx::NodeProto& node) { return is_standard_domain(node.domain()); };
    if (model.ir_version() >= 3 && std::ranges::any_of(model.graph().node(), is_standard)) {
      throw Error("the model does not say its opset; is the file cut short?");
    }
    imports[""] = model.ir_version() < 3 ? 1 : kTableOpset;
  }
  const int64_t opset = imports[""];
  if (opset < 1) throw Error(fmt::format("there is no opset version {}", opset));
  if (opset <= kNewestOpset) return imports;
  throw Error(fmt::format("opset version {} is newer than this release, which reads up to {}; export at an older one",
                          opset, kNewestOpset));
}

class OnnxReader {
 public:
  OnnxReader(onnx::ModelProto& model, const OperatorSet& operators)
      : model_(model), imports_(imports_of(model)), opset_(imports_.at("")), random_(model, opset_) {
    graph_.operators = operators;
  }

  Graph read(const Folder& folder) && {
    const bool had_external_data = load_external_data(model_, folder);
    onnx::GraphProto& proto = *model_.mutable_graph();
    graph_.reserve(proto.input_size() + proto.initializer_size() + 2 * static_cast<size_t>(proto.node_size()),
                   proto.node_size());
    OnnxScope scope(proto, nullptr);
    add_inputs(proto, scope);
    add_body(proto, scope);
    for (const auto& output : proto.output()) {
      graph_.add_output(output.name(), at_place("outputs", [&] { return scope.find(output.name()); }));
    }
    graph_.origin = std::make_shared<const Origin>(make_origin(model_, opset_, had_external_data));
    return std::move(graph_);
  }

 private:
  void add_inputs(onnx::GraphProto& proto, OnnxScope& scope) {
    std::unordered_map<std::string_view, onnx::TensorProto*> weights;
    for (auto& weight : *proto.mutable_initializer()) weights.emplace(weight.name(), &weight);
    for (const auto& input : proto.input()) {
      const auto weight = weights.find(input.name());
      // Before IR version 4, every weight had to be listed as an input.
      if (weight != weights.end() && model_.ir_version() < 4) continue;
      at_place(fmt::format("input \"{}\"", input.name()), [&] {
        // A default that no Tensor can hold stays in the Origin.
        const Tensor fallback =
            weight != weights.end() && can_hold(*weight->second) ? take_tensor(*weight->second) : Tensor();
        scope.define(input.name(), graph_.add_input(input.name(), type_from_proto(input.type()), fallback));
      });
    }
  }

  bool is_input(OnnxScope& scope, const std::string& name) const {
    const ValueId value = scope[name].value;
    return value != kNoValue && graph_[value].kind == ValueKind::Input;
  }

  void add_weights(onnx::GraphProto& proto, OnnxScope& scope) {
    for (onnx::TensorProto& weight : *proto.mutable_initializer()) {
      const std::string name = weight.name();
      if (is_input(scope, name)) continue;
      at_place(fmt::format("weight \"{}\"", name), [&] {
        if (can_hold(weight)) return scope.define(name, graph_.add_constant(take_tensor(weight), name));
        onnx::AttributeProto holder;
        holder.mutable_t()->Swap(&weight);
        scope.define(name, add_foreign_weight(name, holder.t().data_type(), holder.t().dims(), holder));
      });
    }
    for (onnx::SparseTensorProto& weight : *proto.mutable_sparse_initializer()) {
      const std::string name = weight.values().name();
      if (is_input(scope, name)) continue;
      at_place(fmt::format("weight \"{}\"", name), [&] {
        onnx::AttributeProto holder;
        holder.mutable_sparse_tensor()->Swap(&weight);
        const onnx::SparseTensorProto& sparse = holder.sparse_tensor();
        scope.define(name, add_foreign_weight(name, sparse.values().data_type(), sparse.dims(), holder));
      });
    }
  }

  ValueId add_foreign_weight(const std::string& name, int data_type,
                             const google::protobuf::RepeatedField<int64_t>& dims, onnx::AttributeProto& holder) {
    const Type type{dtype_from_proto(data_type), Shape(dims.begin(), dims.end())};
    stored_size(type.dtype, *type.shape);
    onnx::NodeProto node;
    node.add_output(name);
    node.add_attribute()->Swap(&holder);
    Opaque opaque{std::string(Opaque::kInitializerDomain), "Initializer", {}, serialize_message(node), {}, {type}};
    const ValueId value = graph_.add_opaque(std::make_shared<const Opaque>(std::move(opaque)), {})[0];
    graph_.set_name(value, name);
    return value;
  }

  std::vector<uint32_t> node_order(onnx::GraphProto& proto, OnnxScope& scope) const {
    for (int index = 0; index < proto.node_size(); ++index) {
      for (const std::string& output : proto.node(index).output()) {
        OnnxScope::Entry& entry = scope[output];
        if (!output.empty() && entry.value == kNoValue && entry.producer == OnnxScope::kNoProducer)
          entry.producer = index;
      }
    }
    NodeOrder order;
    const auto add_read = [&](const std::string& name) {
      OnnxScope::Entry& entry = scope[name];
      entry.is_read = true;
      if (entry.producer != OnnxScope::kNoProducer) order.add_read(entry.producer);
    };
    for (onnx::NodeProto& node : *proto.mutable_node()) {
      order.add_node(node.output_size() == 0 || random_.contains(node));
      for (const std::string& input : node.input()) add_read(input);
      for (const std::string& capture : captures_of(node)) add_read(capture);
    }
    return order.sorted([&](uint32_t index) { return onnx_node_name(proto.node(static_cast<int>(index))); });
  }

  void add_body(onnx::GraphProto& proto, OnnxScope& scope) {
    add_weights(proto, scope);
    for (const uint32_t index : node_order(proto, scope)) {
      onnx::NodeProto& node = *proto.mutable_node(static_cast<int>(index));
      try {
        add_node(node, scope);
      } catch (const Error& error) {
        throw error.at(fmt::format("node \"{}\"", onnx_node_name(node)));
      }
    }
  }

  void add_node(onnx::NodeProto& node, OnnxScope& scope) {
    if (node.op_type().empty()) throw Error("it has no operator");
    const size_t first_new = graph_.values().size();
    ValueIds operands;
    for (const std::string& input : node.input()) operands.push_back(input.empty() ? kNoValue : scope.find(input));
    std::optional<ValueIds> results;
    std::string refusal;
    if (node.output_size() > 0 && !has_newer_fields(node)) {
      const bool is_onnx = is_standard_domain(node.domain());
      results = is_onnx && node.op_type() == "Constant" ? add_constant(node)
                : is_onnx && node.op_type() == "If"     ? add_taken_branch(node, operands, scope)
                                                        : add_table_node(node, operands, scope, refusal);
    }
    if (!results) results = add_opaque(node, operands, scope, refusal);
    for (int i = 0; i < std::min<int64_t>(node.output_size(), std::ssize(*results)); ++i) {
      if (node.output(i).empty()) continue;
      scope.define(node.output(i), (*results)[i]);
      if (index_of((*results)[i]) >= first_new) graph_.set_name((*results)[i], node.output(i));
    }
  }

  std::optional<ValueIds> add_constant(onnx::NodeProto& node) {
    if (node.input_size() != 0 || node.output_size() != 1) throw Error("Constant has no inputs and one result");
    if (node.attribute_size() == 1 && node.attribute(0).has_t() && can_hold(node.attribute(0).t())) {
      return ValueIds{graph_.add_constant(take_tensor(*node.mutable_attribute(0)->mutable_t()))};
    }
    const std::optional<Attributes> attributes = attributes_of(node, operator_named("Constant"));
    if (!attributes || attributes->find("value_string") != nullptr) return std::nullopt;
    return ValueIds{graph_.add_constant(resolve(operator_named("Constant"), *attributes, {}).results[0].value)};
  }

  std::optional<ValueIds> add_taken_branch(onnx::NodeProto& node, const ValueIds& operands, OnnxScope& scope) {
    if (operands.size() != 1 || operands[0] == kNoValue) throw Error("If needs one operand, its condition");
    const Tensor condition = graph_[operands[0]].info.value;
    if (!condition || condition.size() != 1) return std::nullopt;
    const std::string_view name = condition.number(0) != 0 ? "then_branch" : "else_branch";
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.name() != name || attribute.g().output_size() != node.output_size()) continue;
      onnx::GraphProto& branch = *attribute.mutable_g();
      OnnxScope inner(branch, &scope);
      add_body(branch, inner);
      ValueIds results;
      for (const auto& output : branch.output()) results.push_back(inner.find(output.name()));
      return results;
    }
    throw Error(fmt::format("If needs a {} with {} outputs", name, node.output_size()));
  }

  std::optional<ValueIds> add_table_node(const onnx::NodeProto& node, const ValueIds& operands, OnnxScope& scope,
                                         std::string& refusal) {
    const std::string_view domain = is_standard_domain(node.domain()) ? "" : std::string_view(node.domain());
    const auto import = imports_.find(domain);
    const int64_t opset = import != imports_.end() ? import->second : 1;
    const Operator* op = graph_.operators.find(domain, node.op_type(), opset);
    if (op == nullptr) return std::nullopt;
    std::optional<Attributes> attributes = attributes_of(node, *op);
    if (!attributes) return std::nullopt;
    int count = node.output_size();
    // For these two, the number of results has a meaning of its own.
    if (!op->keeps_results && op->name != "Split" && op->name != "BatchNormalization") {
      while (count > 1 && (node.output(count - 1).empty() || !scope[node.output(count - 1)].is_read)) --count;
    }
    try {
      return add_from_opset(graph_, opset, {op, operands, std::move(*attributes), static_cast<size_t>(count)});
    } catch (const Error& error) {
      if (is_known_in_full(op->name)) throw;
      refusal = error.what();
      return std::nullopt;
    }
  }

  // Omitted operands and results are kept in the NodeProto alone.
  ValueIds add_opaque(onnx::NodeProto& node, ValueIds operands, OnnxScope& scope, const std::string& refusal) {
    Opaque opaque{node.domain(), node.op_type(), {}, serialize_message(node), captures_of(node), {}, refusal};
    operands.erase(std::remove(operands.begin(), operands.end(), kNoValue), operands.end());
    for (const std::string& capture : opaque.captures) operands.push_back(scope.find(capture));
    for (const std::string& output : node.output()) {
      const onnx::TypeProto* declared = scope[output].declared;
      if (!output.empty()) opaque.result_types.push_back(declared != nullptr ? type_from_proto(*declared) : Type());
    }
    const bool side_effect = opaque.result_types.empty() || random_.contains(node);
    ValueIds results = graph_.add_opaque(std::make_shared<const Opaque>(std::move(opaque)), operands, side_effect);
    for (int i = 0; i < node.output_size(); ++i) {
      if (node.output(i).empty()) results.insert(results.begin() + i, kNoValue);
    }
    return results;
  }

  onnx::ModelProto& model_;
  const OpsetImports imports_;
  const int64_t opset_;
  const RandomNodes random_;
  Graph graph_;
};

// protobuf is not written to have exceptions pass through it.
class FileSource final : public google::protobuf::io::CopyingInputStream {
 public:
  explicit FileSource(InputFile& file) : file_(file) {}

  int Read(void* buffer, int size) override {
    try {
      return static_cast<int>(file_.read(buffer, size));
    } catch (const Error& error) {
      failure = error.what();
      return -1;
    }
  }

  std::string failure;

 private:
  InputFile& file_;
};

Graph graph_from_model(onnx::ModelProto& model, bool parsed, const Folder& folder, const OperatorSet& operators) {
  if (!parsed) {
    throw Error(
        fmt::format("this is not a whole ONNX model: the file is cut short, damaged, of another format, or "
                    "nested beyond the limit of {} subgraphs",
                    limits::kNesting));
  }
  if (model.ByteSizeLong() == 0) throw Error("the file is empty");
  if (!model.has_graph()) throw Error("this is not a whole ONNX model: it has no graph");
  if (model.training_info_size() > 0) throw Error("models with training_info are not supported; export for inference");
  return OnnxReader(model, operators).read(folder);
}

}  // namespace

Graph read_onnx(InputFile& file, const Folder& folder, const OperatorSet& operators) {
  constexpr int kBlock = 1 << 18;
  file.require_size_limit();
  FileSource source(file);
  google::protobuf::io::CopyingInputStreamAdaptor blocks(&source, kBlock);
  google::protobuf::io::CodedInputStream stream(&blocks);
  onnx::ModelProto model;
  const bool parsed = parse_message(stream, model);
  if (!source.failure.empty()) throw Error(source.failure);
  return graph_from_model(model, parsed, folder, operators);
}

Graph parse_onnx(std::string_view bytes, const Folder& folder) { return parse_onnx(bytes, folder, {}); }

Graph parse_onnx(std::string_view bytes, const Folder& folder, const OperatorSet& operators) {
  onnx::ModelProto model;
  const bool parsed = parse_message(bytes, model);
  return graph_from_model(model, parsed, folder, operators);
}

}  // namespace satura
