#pragma once

#include <span>
#include <string_view>

#include "rules/language/datum.hpp"

namespace satura {

struct Arguments {
  const TensorEGraph& tensors;
  std::span<const Datum> data;  // none has failed

  const Datum& operator[](size_t index) const { return data[index]; }
  const Facts& facts(size_t index) const { return tensors.facts(data[index].term()); }
};

// A function that guards and right sides may call. docs/rule-language.md describes each.
struct Function {
  static constexpr size_t kMany = SIZE_MAX;

  std::string_view name;
  size_t min_arguments;
  size_t max_arguments;
  // Null for `and`, `or`, `if` and `or-else`, which the evaluator runs itself since they are lazy. An Error counts as a
  // failure.
  Datum (*call)(const Arguments&);
};

std::span<const Function> number_functions();
std::span<const Function> list_functions();
std::span<const Function> tensor_functions();

// Null if there is none.
const Function* find_function(std::string_view name);
std::vector<std::string_view> function_names();

}  // namespace satura
