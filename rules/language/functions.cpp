#include "rules/language/functions.hpp"

namespace satura {

const Function* find_function(std::string_view name) {
  for (const auto table : {number_functions(), list_functions(), tensor_functions()}) {
    for (const Function& function : table) {
      if (function.name == name) return &function;
    }
  }
  return nullptr;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const auto table : {number_functions(), list_functions(), tensor_functions()}) {
    for (const Function& function : table) names.push_back(function.name);
  }
  return names;
}

}  // namespace satura
