#pragma once

#include <string>

#include "engine/ir/graph.hpp"

// ONNX's own text parser and checker, behind a header that needs no protobuf. They know the opsets up to 17.
namespace satura::testing {

// The bytes of a model whose graph, and any functions after it, are in ONNX's text syntax. It may use the domain
// "acme". `more` is in protobuf's text format, and is merged into the ModelProto.
std::string onnx_model(int opset, const std::string& graph, const std::string& more = "", int ir_version = 8);
// In protobuf's text format, on one line.
std::string onnx_text(const std::string& bytes);
// As in "Mul Add".
std::string onnx_operators(const std::string& bytes);
// What the checker, with strict type and shape inference, holds against the model; empty if nothing.
std::string onnx_faults(const std::string& bytes);

// Whether ONNX has the operator at that opset, and with it the attribute if one is given.
bool onnx_defines(int opset, const std::string& op, const std::string& attribute = "");

// The same graph, to be written at another opset.
Graph at_opset(Graph graph, int opset);

}  // namespace satura::testing
