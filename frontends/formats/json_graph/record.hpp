#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace satura {

enum class JsonKind : uint8_t { Null, Boolean, Integer, LargeInteger, Real, String, Array, Object };

// A JSON value in prefix order. An object's parts are keys and values in turn.
struct JsonToken {
  JsonKind kind;
  uint32_t length;  // of a string's text, or the number of tokens inside an array or an object
  uint64_t bits;    // of a number or a boolean, or where a string's text starts

  bool is_container() const { return kind >= JsonKind::Array; }
  const JsonToken* next() const { return this + 1 + (is_container() ? length : 0); }
};

// A view of part of a JsonRecord, or nothing. Asking it for another kind throws an Error that names its key.
class JsonValue {
 public:
  JsonValue() = default;
  JsonValue(const JsonToken* token, const char* text, std::string_view key) : token_(token), text_(text), key_(key) {}

  explicit operator bool() const { return token_ != nullptr; }
  bool is(JsonKind kind) const { return token_ != nullptr && token_->kind == kind; }
  const JsonToken& token() const { return *token_; }

  bool boolean() const;
  // Takes 2.0 for 2.
  int64_t integer() const;
  double real() const;
  std::string_view text() const;

  template <class Visit>
  void for_each_item(Visit&& visit) const {
    if (!is(JsonKind::Array)) refuse("a list");
    for (const JsonToken* item = token_ + 1; item != token_->next(); item = item->next()) visit({item, text_, key_});
  }
  template <class Visit>
  void for_each_member(Visit&& visit) const {
    if (!is(JsonKind::Object)) refuse("an object");
    for (const JsonToken* key = token_ + 1; key != token_->next(); key = (key + 1)->next()) {
      const std::string_view name(text_ + key->bits, key->length);
      visit(name, {key + 1, text_, name});
    }
  }
  // The members of an object under these keys; a null counts as absent. Refuses other keys, except comments.
  template <size_t N>
  std::array<JsonValue, N> fields(const std::string_view (&keys)[N]) const {
    std::array<JsonValue, N> values;
    find_fields(keys, values);
    return values;
  }

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  void find_fields(std::span<const std::string_view> keys, std::span<JsonValue> values) const;

  const JsonToken* token_ = nullptr;
  const char* text_ = nullptr;
  std::string_view key_;
};

// One element of a long list, such as a node. Its memory serves again for the next, so a million cost no allocation.
class JsonRecord {
 public:
  void add(JsonKind kind, uint64_t bits = 0) { tokens_.push_back({kind, 0, bits}); }
  void add_string(std::string_view value) {
    tokens_.push_back({JsonKind::String, static_cast<uint32_t>(value.size()), text_.size()});
    text_ += value;
  }
  void open(JsonKind kind) {
    open_.push_back(tokens_.size());
    add(kind);
  }
  void close() {
    tokens_[open_.back()].length = tokens_.size() - open_.back() - 1;
    open_.pop_back();
  }
  void clear() {
    tokens_.clear();
    text_.clear();
  }

  bool is_open() const { return !open_.empty(); }
  JsonValue value(std::string_view key) const { return {tokens_.data(), text_.data(), key}; }

 private:
  std::vector<JsonToken> tokens_;
  std::string text_;
  std::vector<size_t> open_;
};

// The position of `key` among `keys`; their number for a key that holds a comment. Throws Error, with a suggestion.
size_t index_of_key(std::string_view key, std::span<const std::string_view> keys);

}  // namespace satura
