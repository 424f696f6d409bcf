#pragma once

#include <optional>

#include "frontends/formats/onnx/opsets.hpp"

// Before opset 13, Softmax and its kin flatten everything from their axis on.
namespace satura {

bool flattens_from_axis(std::string_view op, int64_t opset);
// Whether every dimension after `axis`, which may be negative, is known to be 1. Then flattening changes nothing.
bool is_last_real_axis(const Type& type, int64_t axis);

// Adds the old operator's meaning: where need be as Flatten, the table's operator, and Reshape.
ValueId add_old_softmax(Graph& graph, const Operator& op, ValueId x, int64_t axis);
// The old operator that `node` is the last of those three for, if it is.
std::optional<Spelling> as_old_softmax(const Graph& graph, const Node& node, int64_t opset);

}  // namespace satura
