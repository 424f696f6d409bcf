#pragma once

#include <string>
#include <vector>

#include "rules/syntax/lexer.hpp"

namespace satura {

// An s-expression of a rule. It is at most limits::kNesting deep, so code may recurse over it.
struct SExpr {
  enum class Kind : uint8_t {
    Atom,
    String,
    Call,  // (items), with at least one item
    List,  // [items]
  };

  Kind kind = Kind::Atom;
  std::string text;
  std::vector<SExpr> items;
  bool repeated = false;  // followed by `...`
  Location location;

  bool is_atom(std::string_view name) const { return kind == Kind::Atom && text == name; }
  bool is_variable() const { return kind == Kind::Atom && text.size() > 1 && text[0] == '?'; }
  bool is_keyword() const { return kind == Kind::Atom && text.size() > 1 && text[0] == ':'; }
};

SExpr read_sexpr(Lexer& lexer);
std::string to_string(const SExpr& expression);

// A ground term of any depth, in postfix order: each symbol takes the `arity` terms before it as its operands.
struct TermSymbol {
  std::string text;
  uint32_t arity = 0;
};
using PostfixTerm = std::vector<TermSymbol>;

// The s-expressions of `text`, in which every atom is a plain symbol. Throws Error, with `file` in the message.
std::vector<PostfixTerm> parse_terms(std::string_view text, std::string file);

}  // namespace satura
