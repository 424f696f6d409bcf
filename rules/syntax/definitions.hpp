#pragma once

#include <map>
#include <string>

#include "rules/syntax/rule_file.hpp"

namespace satura {

// Variables by name, and what to put in their place.
using Substitution = std::map<std::string, SExpr>;

// The `define`s in force. They are macros: a use is replaced by the body before anything is compiled.
class Definitions {
 public:
  // Replaces an earlier definition of the name. Throws Error.
  void add(const Definition& definition);
  // With the variables replaced and every definition expanded. Throws Error.
  SExpr expand(const SExpr& expression, const Substitution& substitution = {}) const;
  std::vector<std::string_view> names() const;

 private:
  SExpr expand(const SExpr& expression, const Substitution& substitution, size_t depth, size_t& budget) const;

  std::map<std::string, Definition> definitions_;
};

}  // namespace satura
