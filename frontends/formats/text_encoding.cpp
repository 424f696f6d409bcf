#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "frontends/formats/files.hpp"

namespace satura {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  size_t width;
  bool big_endian;
  std::string_view mark;
};

// UTF-32 comes first, since its little-endian mark starts with UTF-16's.
constexpr WideEncoding kWideEncodings[] = {
    {4, false, "\xFF\xFE\0\0"sv}, {4, true, "\0\0\xFE\xFF"sv}, {2, false, "\xFF\xFE"}, {2, true, "\xFE\xFF"}};

constexpr bool is_code_point(uint32_t code) { return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF); }

void append_utf8(std::string& text, uint32_t code) {
  constexpr uint32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  const int tail = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  text += static_cast<char>(kLeads[tail] | code >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

uint32_t code_unit(std::string_view bytes, size_t at, const WideEncoding& encoding) {
  uint32_t unit = 0;
  for (size_t i = 0; i < encoding.width; ++i) {
    unit = unit << 8 | static_cast<uint8_t>(bytes[at + (encoding.big_endian ? i : encoding.width - 1 - i)]);
  }
  return unit;
}

// Every text format here starts with an ASCII character, whose zero bytes give away an unmarked encoding.
const WideEncoding* wide_encoding_of(std::string_view bytes) {
  for (const WideEncoding& encoding : kWideEncodings) {
    if (bytes.starts_with(encoding.mark)) return &encoding;
  }
  for (const WideEncoding& encoding : kWideEncodings) {
    if (bytes.size() < encoding.width) continue;
    if (const uint32_t first = code_unit(bytes, 0, encoding); first > 0 && first < 0x80) return &encoding;
  }
  return nullptr;
}

std::string from_wide(std::string_view bytes, const WideEncoding& encoding) {
  const size_t width = encoding.width;
  if (bytes.size() % width != 0) throw Error(fmt::format("the UTF-{} text ends in half a character", 8 * width));
  std::string text;
  text.reserve(bytes.size() / width);
  for (size_t at = 0; at < bytes.size(); at += width) {
    uint32_t code = code_unit(bytes, at, encoding);
    if (width == 2 && code >> 10 == 0x36 && at + 2 < bytes.size() && code_unit(bytes, at + 2, encoding) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (code_unit(bytes, at, encoding) & 0x3FF);
    }
    if (!is_code_point(code)) throw Error(fmt::format("byte {} is not valid UTF-{}", at, 8 * width));
    append_utf8(text, code);
  }
  return text;
}

std::string from_windows_1252(std::string_view bytes) {
  // Where it differs from Latin-1: the bytes 0x80 to 0x9F.
  constexpr std::u16string_view kHigh = u"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ";
  static_assert(kHigh.size() == 32);
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    append_utf8(text, byte >= 0x80 && byte < 0xA0 ? kHigh[byte - 0x80] : byte);
  }
  return text;
}

void require_text(std::string_view bytes) {
  if (bytes.starts_with("\x1F\x8B") || bytes.starts_with("PK\x03\x04")) {
    throw Error("this is a compressed archive, not text; unpack it first");
  }
  if (const size_t at = bytes.find('\0'); at != std::string_view::npos) {
    throw Error(fmt::format("this is not a text file: byte {} is zero", at));
  }
}

void unify_line_ends(std::string& text) {
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (size_t at = kept; at < text.size(); ++at) {
    if (text[at] != '\r') {
      text[kept++] = text[at];
    } else if (text[at + 1] != '\n') {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

// The length of the UTF-8 sequence of several bytes that starts `text`; 0 if there is none.
size_t sequence_length(std::string_view text) {
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7F >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  return code >= kLeast[length] && is_code_point(code) ? length : 0;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    uint64_t word = ~uint64_t{0};
    if (text.size() >= sizeof word) std::memcpy(&word, text.data(), sizeof word);
    size_t length = sizeof word;
    if ((word & 0x8080808080808080) != 0) length = (text[0] & 0x80) == 0 ? 1 : sequence_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string decode_text(std::string bytes) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (const WideEncoding* encoding = wide_encoding_of(bytes)) bytes = from_wide(bytes, *encoding);
  require_text(bytes);
  size_t start = 0;
  while (bytes.compare(start, kMark.size(), kMark) == 0) start += kMark.size();
  bytes.erase(0, start);
  if (bytes.ends_with('\x1A')) bytes.pop_back();  // the end-of-file mark that Windows' `copy` appends
  if (!is_utf8(bytes)) bytes = from_windows_1252(bytes);
  unify_line_ends(bytes);
  return bytes;
}

}  // namespace satura
