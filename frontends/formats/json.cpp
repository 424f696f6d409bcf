#include "frontends/formats/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>
#include <vector>

#include "engine/ir/error.hpp"
#include "engine/ir/limits.hpp"

namespace satura {
namespace {

// A number that JSON cannot spell. It stands in the text as a 0 at `offset`.
struct NonFinite {
  size_t offset;
  double value;
};

// Columns count characters, not bytes.
std::string place_in(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return fmt::format("line {}, column {}", 1 + std::count(before.begin(), before.end(), '\n'),
                     1 + std::count_if(line.begin(), line.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

// Overwrites what strict JSON lacks in place, so that lines and columns stay as they were.
class Tidier {
 public:
  explicit Tidier(std::string& text) : text_(text) {}

  std::vector<NonFinite> run() && {
    size_t last = 0;         // the latest token's last character
    size_t before_last = 0;  // and that of the token before it
    for (size_t at = 0; at < text_.size(); ++at) {
      switch (text_[at]) {
        case ' ':
        case '\n':
        case '\r':
        case '\t': continue;
        case '"': at = closing_quote(at); break;
        case '#':
        case '/':
          if (blank_comment(at)) continue;
          break;
        case ']':
        case '}':
          if (text_[last] == ',' && std::strchr("[{,:", text_[before_last]) == nullptr) text_[last] = ' ';
          break;
        case 'N':
        case 'n':
        case 'I':
        case 'i': replace_non_finite(at); break;
        default: break;
      }
      before_last = std::exchange(last, at);
    }
    return std::move(non_finite_);
  }

 private:
  size_t closing_quote(size_t at) const {
    for (++at; at < text_.size() && text_[at] != '"'; ++at) {
      if (text_[at] == '\\') ++at;
    }
    return at;
  }

  bool blank_comment(size_t start) {
    size_t end = 0;
    if (text_[start] == '#' || text_[start + 1] == '/') {
      end = std::min(text_.find('\n', start), text_.size());
    } else if (text_[start + 1] == '*') {
      end = text_.find("*/", start + 2);
      if (end == std::string::npos) throw Error("this comment is never closed").at(place_in(text_, start));
      end += 2;
    } else {
      return false;
    }
    std::replace_if(
        text_.data() + start, text_.data() + end, [](char c) { return c != '\n'; }, ' ');
    return true;
  }

  void replace_non_finite(size_t at) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr std::pair<std::string_view, double> kWords[] = {
        {"NaN", std::numeric_limits<double>::quiet_NaN()}, {"Infinity", kInfinity}, {"Inf", kInfinity}};
    const bool negative = at > 0 && text_[at - 1] == '-';
    const size_t start = negative ? at - 1 : at;
    if (start > 0 && std::strchr("[,: \t\r\n", text_[start - 1]) == nullptr) return;
    for (const auto& [word, value] : kWords) {
      if (!equal_ignoring_case(std::string_view(text_).substr(at, word.size()), word)) continue;
      std::fill(text_.data() + start, text_.data() + at + word.size(), ' ');
      text_[start] = '0';
      non_finite_.push_back({start, negative ? -value : value});
      return;
    }
  }

  std::string& text_;
  std::vector<NonFinite> non_finite_;
};

// Lets the receiver of SAX events see how far the parser has read, which nlohmann/json tells only of its own errors.
struct SharedCursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  const char** at;

  char operator*() const { return **at; }
  SharedCursor& operator++() {
    ++*at;
    return *this;
  }
  bool operator==(const SharedCursor& other) const { return *at == *other.at; }
};

// The cause in one of nlohmann/json's messages, without its error number, its place, and the token, which may be huge.
std::string syntax_cause(std::string_view message) {
  const size_t dash = message.find(" - ");
  message.remove_prefix(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2);
  std::string cause(message.substr(0, std::min<size_t>(message.find("; last read"), 200)));
  if (cause.starts_with("unexpected end")) return "the text ends too early; is the file cut short?";
  if (cause == "invalid literal") return "this is not JSON; names and strings need straight double quotes";
  return cause;
}

// nlohmann/json's SAX interface, in front of a JsonHandler.
class SaxAdapter {
 public:
  SaxAdapter(std::string& text, JsonHandler& handler)
      : text_(text), handler_(handler), non_finite_(Tidier(text).run()), cursor_(text.data()) {}

  void run() {
    if (text_.find_first_not_of(" \t\r\n") == std::string_view::npos) throw Error("the file is empty");
    const char* end = text_.data() + text_.size();
    try {
      nlohmann::json::sax_parse(SharedCursor{&cursor_}, SharedCursor{&end}, this);
    } catch (const Error& error) {
      throw error.at(place_in(text_, std::max<size_t>(offset(), 1) - 1));
    }
  }

  bool null() { return handler_.null(), true; }
  bool boolean(bool value) { return handler_.boolean(value), true; }
  // Only numbers with a minus sign come here.
  bool number_integer(int64_t value) { return value == 0 ? handler_.real(-0.0) : handler_.integer(value), true; }
  bool number_unsigned(uint64_t value) {
    if (next_ < non_finite_.size() && non_finite_[next_].offset + 1 < offset()) {
      handler_.real(non_finite_[next_++].value);
    } else if (value > std::numeric_limits<int64_t>::max()) {
      handler_.large_integer(value);
    } else {
      handler_.integer(static_cast<int64_t>(value));
    }
    return true;
  }
  bool number_float(double value, const std::string&) { return handler_.real(value), true; }
  bool string(const std::string& value) { return handler_.string(value), true; }
  bool binary(const nlohmann::json::binary_t&) { return false; }
  bool start_object(size_t) { return descend(), handler_.begin_object(), true; }
  bool key(const std::string& name) { return handler_.key(name), true; }
  bool end_object() { return --depth_, handler_.end_object(), true; }
  bool start_array(size_t) { return descend(), handler_.begin_array(), true; }
  bool end_array() { return --depth_, handler_.end_array(), true; }
  bool parse_error(size_t, const std::string&, const std::exception& error) { throw Error(syntax_cause(error.what())); }

 private:
  size_t offset() const { return cursor_ - text_.data(); }
  void descend() {
    if (++depth_ > limits::kNesting) throw Error(fmt::format("nested deeper than the limit of {}", limits::kNesting));
  }

  std::string_view text_;
  JsonHandler& handler_;
  std::vector<NonFinite> non_finite_;
  const char* cursor_;
  size_t next_ = 0;  // in non_finite_
  size_t depth_ = 0;
};

class TreeBuilder final : public JsonHandler {
 public:
  explicit TreeBuilder(nlohmann::json& root) : slot_(&root) {}

  void null() override { add(nullptr); }
  void boolean(bool value) override { add(value); }
  void integer(int64_t value) override { add(value); }
  void large_integer(uint64_t value) override { add(value); }
  void real(double value) override { add(value); }
  void string(std::string_view value) override { add(value); }
  void begin_object() override { open_.push_back(&add(nlohmann::json::object())); }
  void key(std::string_view name) override {
    const auto [entry, is_new] = open_.back()->get_ref<nlohmann::json::object_t&>().emplace(name, nullptr);
    if (!is_new) throw Error(fmt::format("the key \"{}\" appears twice", name));
    slot_ = &entry->second;
  }
  void end_object() override { open_.pop_back(); }
  void begin_array() override { open_.push_back(&add(nlohmann::json::array())); }
  void end_array() override { open_.pop_back(); }

 private:
  nlohmann::json& add(nlohmann::json value) {
    if (!open_.empty() && open_.back()->is_array()) return open_.back()->emplace_back(std::move(value));
    return *slot_ = std::move(value);
  }

  nlohmann::json* slot_;  // for the next value outside an array
  std::vector<nlohmann::json*> open_;
};

}  // namespace

void read_json(std::string text, JsonHandler& handler) { SaxAdapter(text, handler).run(); }

nlohmann::json parse_json(std::string text) {
  nlohmann::json root;
  TreeBuilder builder(root);
  read_json(std::move(text), builder);
  return root;
}

void append_json_string(std::string& text, std::string_view value) {
  text += '"';
  for (const char c : value) {
    if (c == '"' || c == '\\') text += '\\';
    if (static_cast<uint8_t>(c) < ' ') {
      text += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      text += c;
    }
  }
  text += '"';
}

}  // namespace satura
