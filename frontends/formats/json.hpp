#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

// Every JSON reader goes through here. Beyond strict JSON it takes `//`, `/* */` and `#` comments, a comma before a
// closing bracket, and bare NaN, Infinity and -Infinity. Errors start with "line L, column C", and the caller adds the
// file's name (see at_place). The text is UTF-8, as from read_text.
namespace satura {

// Receives the parts of a document in order. An Error thrown from here gets the line and column in front.
class JsonHandler {
 public:
  virtual ~JsonHandler() = default;

  virtual void null() = 0;
  virtual void boolean(bool value) = 0;
  virtual void integer(int64_t value) = 0;
  // From 2^63 to 2^64 - 1.
  virtual void large_integer(uint64_t value) { real(static_cast<double>(value)); }
  // Also for `-0`, so that its sign survives.
  virtual void real(double value) = 0;
  virtual void string(std::string_view value) = 0;
  virtual void begin_object() = 0;
  virtual void key(std::string_view name) = 0;
  virtual void end_object() = 0;
  virtual void begin_array() = 0;
  virtual void end_array() = 0;
};

// Streams the document, with no memory beyond the text's.
void read_json(std::string text, JsonHandler& handler);
// The whole document as a tree. Refuses a key that an object has twice.
nlohmann::json parse_json(std::string text);

// Appends `value`, which is UTF-8, in quotes and with JSON's escapes.
void append_json_string(std::string& text, std::string_view value);

}  // namespace satura
