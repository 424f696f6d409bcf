#pragma once

#include "engine/ir/graph.hpp"
#include "frontends/formats/output_file.hpp"

namespace satura {

// Large constants go to side files. Throws Error.
void write_json_graph(const Graph& graph, OutputFile& file);

}  // namespace satura
