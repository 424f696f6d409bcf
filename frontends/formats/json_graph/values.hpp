#pragma once

#include "engine/ir/operator.hpp"
#include "frontends/formats/files.hpp"
#include "frontends/formats/json_graph/record.hpp"

// The types, tensors and attributes in a JSON graph. Everything here throws Error.
namespace satura {

// Either part may be absent.
Type json_type(JsonValue dtype, JsonValue shape);

struct TensorFields {
  JsonValue dtype, shape, data, file;
};
Tensor json_tensor(const TensorFields& fields, const Folder& folder);
// From an object with those four keys, or from bare data. `usual_dtype` serves where it states none.
Tensor json_tensor(JsonValue value, JsonValue usual_dtype, const Folder& folder);
// A bare number. Refuses one that `dtype` cannot hold.
Tensor json_scalar(JsonValue number, DType dtype);

// Each has the kind that `op` declares for it, or without one the kind that it looks like.
Attributes json_attributes(JsonValue object, const Operator* op, const Folder& folder);

}  // namespace satura
