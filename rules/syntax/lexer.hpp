#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "engine/ir/error.hpp"

namespace satura {

struct Location {
  std::shared_ptr<const std::string> file;
  uint32_t line = 1;
  uint32_t column = 1;  // in characters
};

// As in `own.rules:7:19`.
std::string to_string(const Location& location);
Error error_at(const Location& location, std::string_view message);

struct Token {
  enum class Kind : uint8_t { Atom, String, Open, Close, OpenList, CloseList, Comma, End };

  Kind kind = Kind::End;
  std::string_view text;  // a String's is without its quotes
  uint32_t line = 1;
  uint32_t column = 1;
};

// Splits UTF-8 text into brackets, commas, "strings" and atoms. A `#` that starts a token starts a comment.
class Lexer {
 public:
  Lexer(std::string_view text, std::string file);

  const Token& peek() const { return next_; }
  Token take();
  Location locate(const Token& token) const { return {file_, token.line, token.column}; }

 private:
  size_t blank_length() const;
  void advance(size_t bytes);
  Token scan();

  std::string_view rest_;
  std::shared_ptr<const std::string> file_;
  uint32_t line_ = 1;
  uint32_t column_ = 1;
  Token next_;
};

}  // namespace satura
