#pragma once

#include "engine/ir/graph.hpp"
#include "frontends/formats/onnx/protos.hpp"
#include "frontends/formats/onnx/scope.hpp"
#include "frontends/formats/onnx/subgraphs.hpp"

namespace satura {

// What the nodes of a model, or of one of its functions, can mean.
struct Vocabulary {
  OpsetImports imports;
  OperatorSet declared;
  std::map<std::string, std::shared_ptr<const Meaning>, std::less<>> functions;  // by function_name
  std::shared_ptr<const RandomNodes> random;
};

// Adds the weights and the nodes of `proto`, which gives up its tensors, and defines their names. Throws Error.
void add_onnx_nodes(Graph& graph, onnx::GraphProto& proto, OnnxScope& scope, const Vocabulary& vocabulary);

}  // namespace satura
