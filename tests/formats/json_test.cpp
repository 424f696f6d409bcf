#include "frontends/formats/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "frontends/formats/base64.hpp"
#include "tests/formats/helpers.hpp"

namespace satura::testing {

TEST_CASE("JSON may have comments and trailing commas") {
  CHECK(parse_json("// a \"quote\n{\"a\": [1, /* ] */ 2, ], # more\n \"b//\": \"#\\\" NaN,]\",}").dump() ==
        R"({"a":[1,2],"b//":"#\" NaN,]"})");
  for (const char* text : {"[,]", "[1,,]", "{,}", "{\"a\":,}", "[1] 2", "[1 / 2]", "[NaNa]", "[1NaN]"}) {
    CHECK_REFUSED(parse_json(text), "line 1");
  }
}

TEST_CASE("JSON numbers keep their place, sign and width") {
  const nlohmann::json list = parse_json("[0,NaN,0, -Infinity,Infinity,-0,9007199254740993,18446744073709551615]");
  CHECK(list.size() == 8);
  CHECK(list[0].get<int>() == 0);
  CHECK(std::isnan(list[1].get<double>()));
  CHECK(list[2].get<int>() == 0);
  CHECK(list[3].get<double>() == -HUGE_VAL);
  CHECK(list[4].get<double>() == HUGE_VAL);
  CHECK(std::signbit(list[5].get<double>()));
  CHECK(list[6].get<int64_t>() == 9007199254740993);
  CHECK(list[7].get<uint64_t>() == UINT64_MAX);
}

TEST_CASE("broken JSON is refused with its place") {
  CHECK_REFUSED(parse_json(" \n// nothing\n"), "empty");
  CHECK_REFUSED(parse_json("{\n \"é\": 'x'}"), "line 2, column 7: this is not JSON");
  CHECK_REFUSED(parse_json("{\"a\": [1, "), "cut short");
  CHECK_REFUSED(parse_json("[1,\n/* open"), "line 2, column 1: this comment is never closed");
  CHECK_REFUSED(parse_json(R"({"a": 1, "a": 2})"), "\"a\" appears twice");
  CHECK_REFUSED(parse_json(std::string(100'000, '[')), "limit of 256");
}

TEST_CASE("strings and bytes survive JSON's spellings") {
  std::string text;
  append_json_string(text, "a\"\\\n\x01é");
  CHECK(parse_json(text).get<std::string>() == "a\"\\\n\x01é");
  CHECK(to_base64("Satur") == "U2F0dXI=");
  std::string bytes;
  for (int i = 0; i < 256; ++i) {
    CHECK(from_base64(to_base64(bytes)) == bytes);
    bytes += static_cast<char>(255 - i);
  }
  CHECK_REFUSED(from_base64("a b"), "base64");
}

}  // namespace satura::testing
