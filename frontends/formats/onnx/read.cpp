#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <unordered_map>

#include "engine/ir/limits.hpp"
#include "frontends/formats/graph_file.hpp"
#include "frontends/formats/node_order.hpp"
#include "frontends/formats/onnx/functions.hpp"
#include "frontends/formats/onnx/model.hpp"
#include "frontends/formats/onnx/opsets.hpp"
#include "frontends/formats/onnx/origin.hpp"
#include "frontends/formats/onnx/scope.hpp"
#include "frontends/formats/onnx/storage.hpp"
#include "frontends/formats/onnx/subgraphs.hpp"
#include "frontends/formats/stored_tensor.hpp"

namespace satura {
namespace {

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
  OnnxReader(onnx::ModelProto& model, const OperatorSet& operators) : model_(model), imports_(imports_of(model)) {
    graph_.operators = operators;
  }

  Graph read(const Folder& folder) && {
    const bool had_external_data = load_external_data(model_, folder);
    onnx::GraphProto& proto = *model_.mutable_graph();
    graph_.reserve(proto.input_size() + proto.initializer_size() + 2 * static_cast<size_t>(proto.node_size()),
                   proto.node_size());
    OnnxScope scope(proto, nullptr);
    add_inputs(proto, scope);
    add_onnx_nodes(graph_, proto, scope, model_vocabulary(model_, imports_, graph_.operators));
    for (const auto& output : proto.output()) {
      graph_.add_output(output.name(), at_place("outputs", [&] { return scope.find(output.name()); }));
    }
    graph_.origin = std::make_shared<const Origin>(make_origin(model_, imports_.at(""), had_external_data));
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

  onnx::ModelProto& model_;
  const OpsetImports imports_;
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
