#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/ir/graph.hpp"
#include "frontends/formats/name_table.hpp"
#include "frontends/formats/onnx/protos.hpp"

namespace satura {

// The names of one graph that is being read: the model's, or a branch of an If that is being inlined.
class OnnxScope {
 public:
  static constexpr uint32_t kNoProducer = UINT32_MAX;

  struct Entry {
    ValueId value = kNoValue;         // once defined
    uint32_t producer = kNoProducer;  // an index among the graph's nodes
    bool is_read = false;
    const onnx::TypeProto* declared = nullptr;
  };

  OnnxScope(const onnx::GraphProto& proto, OnnxScope* outer);

  // Valid until the next call.
  Entry& operator[](std::string_view name);
  // These throw Error.
  void define(std::string_view name, ValueId value);
  // Looks in the outer scopes too.
  ValueId find(std::string_view name);

 private:
  OnnxScope* outer_;
  NameTable names_;
  std::vector<Entry> entries_;
};

}  // namespace satura
