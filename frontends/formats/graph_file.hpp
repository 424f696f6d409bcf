#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/ir/graph.hpp"
#include "frontends/formats/folder.hpp"

// Graphs as JSON (docs/graph-format.md) and as ONNX (docs/onnx.md). Everything here throws Error.
namespace satura {

// By the extension, .json or .onnx, and otherwise by the content. Errors start with the path.
Graph load_graph(const std::filesystem::path& path);
// Its nodes may also be of these operators, such as those that a rule file declares.
Graph load_graph(const std::filesystem::path& path, const OperatorSet& operators);
// By the extension. Large constants may go to side files. A failure leaves the earlier output whole.
void save_graph(const Graph& graph, const std::filesystem::path& path);
// Throws what save_graph would for this extension, so that a command can refuse before it does its work.
void require_graph_extension(const std::filesystem::path& path);

// `text` is in any encoding that decode_text takes.
Graph parse_json_graph(std::string text, const Folder& folder = {});
Graph parse_json_graph(std::string text, const Folder& folder, const OperatorSet& operators);
Graph parse_onnx(std::string_view bytes, const Folder& folder = {});
Graph parse_onnx(std::string_view bytes, const Folder& folder, const OperatorSet& operators);
// These need no side files.
std::string to_json_text(const Graph& graph);
std::string to_onnx_bytes(const Graph& graph);

}  // namespace satura
