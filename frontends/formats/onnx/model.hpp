#pragma once

#include "engine/ir/graph.hpp"
#include "frontends/formats/files.hpp"
#include "frontends/formats/input_file.hpp"
#include "frontends/formats/output_file.hpp"

// The rest of this folder includes protobuf; this header does not. All throw Error.
namespace satura {

Graph read_onnx(InputFile& file, const Folder& folder, const OperatorSet& operators);
// The function of this name in the model that `graph` came from, for a call with such attributes. Null if there is
// none.
std::shared_ptr<const Meaning> find_local_function(const Graph& graph, std::string_view name,
                                                   const Attributes& attributes);
// Weights go to a side file if the model came with one, or would pass protobuf's limit of 2 GB.
void write_onnx(const Graph& graph, OutputFile& file);

}  // namespace satura
