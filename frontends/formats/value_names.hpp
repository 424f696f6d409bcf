#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/ir/graph.hpp"
#include "frontends/formats/name_table.hpp"

namespace satura {

// A distinct name for each value that a writer writes: an input's own, else an output's, else the value's hint if that
// is free. Where an output's value has another name, the writer adds an Identity.
class ValueNames {
 public:
  // Only an input or a parameter may have one of the `reserved` names.
  // The outputs of a body go by their places, so they need no names of their own.
  explicit ValueNames(const Graph& graph, const std::vector<std::string>& reserved = {}, bool names_outputs = true);

  // Empty for kNoValue, and for a constant that nothing reads.
  std::string_view operator[](ValueId id) const {
    return id == kNoValue || names_[index_of(id)] == kUnnamed ? std::string_view() : table_[names_[index_of(id)]];
  }
  // The outputs that need an Identity, each once.
  const std::vector<Output>& aliases() const { return aliases_; }
  // A name that nothing else has. It ends the life of earlier views.
  std::string fresh(std::string_view stem);

 private:
  static constexpr uint32_t kUnnamed = UINT32_MAX;

  void name_outputs(const Graph& graph, size_t first_free);
  bool try_name(ValueId id, std::string_view name);

  NameTable table_;
  std::vector<uint32_t> names_;
  std::vector<Output> aliases_;
  size_t counter_ = 0;
};

}  // namespace satura
