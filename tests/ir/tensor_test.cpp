#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "engine/ir/error.hpp"
#include "tests/ir/notation.hpp"

namespace satura::testing {
namespace {

Tensor short_float(DType dtype, uint16_t bits) {
  Tensor value(dtype, {});
  std::memcpy(value.mutable_bytes(), &bits, sizeof bits);
  return value;
}

TEST_CASE("16-bit floats round to nearest, ties to even") {
  for (const auto& [dtype, infinity] : {std::pair{DType::Float16, 0x7c00}, std::pair{DType::BFloat16, 0x7f80}}) {
    int faults = 0;
    for (int bits = 0; bits + 1 < infinity; bits += 3) {
      const Tensor low = short_float(dtype, bits);
      const Tensor high = short_float(dtype, bits + 1);
      const double tie = (low.number(0) + high.number(0)) / 2;
      faults += low.cast(DType::Float32).cast(dtype) != low;
      faults += Tensor::filled(dtype, {}, tie) != (bits % 2 == 0 ? low : high);
      faults += Tensor::filled(dtype, {}, std::nextafter(tie, 0)) != low;
      faults += Tensor::filled(dtype, {}, std::nextafter(tie, HUGE_VAL)) != high;
    }
    CHECK(faults == 0);
    CHECK(Tensor::filled(dtype, {}, 1e39) == short_float(dtype, infinity));
    CHECK(Tensor::filled(dtype, {}, -0.0) == short_float(dtype, 0x8000));
    CHECK(std::isnan(Tensor::filled(dtype, {}, NAN).number(0)));
  }
  CHECK(tensor("h[4] 65519 65520 -inf 6e-8").cast(DType::Float32) == tensor("f[4] 65504 inf -inf 0x1p-24"));
  CHECK(short_float(DType::Float16, 0x3c00).number(0) == 1);
  CHECK(short_float(DType::BFloat16, 0xc020).number(0) == -2.5);
}

TEST_CASE("floats become integers within their limits") {
  CHECK(tensor("f[3] 1e19 -1e19 nan").cast(DType::Int64).to_ints() == Shape{INT64_MAX, INT64_MIN, 0});
  CHECK(tensor("d[3] -1 254.9 300").cast(DType::UInt8) == tensor("u[3] 0 254 255"));
}

TEST_CASE("tensors compare and hash by type, shape and bits") {
  for (const char* other : {"f[3] -0 nan 1", "f[1,3] 0 nan 1", "d[3] 0 nan 1", "f[3] 0 nan 2", "f[3] nan 0 1"}) {
    CHECK(tensor(other) != tensor("f[3] 0 nan 1"));
    CHECK(tensor(other).hash() != tensor("f[3] 0 nan 1").hash());
    CHECK(tensor(other).clone() == tensor(other));
    CHECK(tensor(other).clone().hash() == tensor(other).hash());
  }
}

TEST_CASE("a reshaped tensor outlives its source") {
  Tensor view = Tensor::scalar(7.0F);
  for (int i = 0; i < 200'000; ++i) view = view.reshaped(Shape(i % 2 + 1, 1));
  CHECK(view.number(0) == 7);
  CHECK_THROWS_AS(view.reshaped({2}), Error);
}

TEST_CASE("sizes beyond the limit are refused, even beside a 0") {
  CHECK_THROWS_WITH_AS(Tensor(DType::Float32, {int64_t{1} << 40, int64_t{1} << 40, 0}), doctest::Contains("limit"),
                       Error);
  CHECK_THROWS_AS(Tensor(DType::Float32, {-1}), Error);
  CHECK_THROWS_AS(Tensor(DType::String, {1}), Error);
}

TEST_CASE("symbols have identities and names") {
  CHECK(same_dim(named_dim("batch"), named_dim("batch")));
  CHECK_FALSE(same_dim(kUnknownDim, kUnknownDim));
  CHECK(anonymous_dim(0) != kUnknownDim);
  CHECK(dim_name(anonymous_dim(0)).empty());
  CHECK(to_string(Shape{named_dim("batch"), 3, kUnknownDim}) == "[batch, 3, ?]");
}

TEST_CASE("4-bit elements lie two to a byte, the first in the low half") {
  const Tensor packed = tensor("n[3] 1 -2 -8");
  REQUIRE(packed.byte_size() == 2);
  CHECK(std::to_integer<int>(packed.bytes()[0]) == 0xe1);
  CHECK(std::to_integer<int>(packed.bytes()[1]) == 0x08);
  CHECK(to_string(packed) == "int4[3] {1, -2, -8}");
  CHECK(parse_dtype("uint4") == DType::UInt4);
  CHECK_THROWS_AS(parse_dtype(""), Error);
}

TEST_CASE("types, tensors and attributes read as text") {
  CHECK(parse_dtype(to_string(DType::BFloat16)) == DType::BFloat16);
  CHECK_THROWS_WITH_AS(parse_dtype("flaot32"), doctest::Contains("did you mean \"float32\""), Error);
  CHECK(to_string(tensor("f[2,2] 0.1 2 3 4"), 2) == "float32[2, 2] {0.1, 2, ...}");
  CHECK(to_string(Attributes{{"perm", Ints{1, 0}}, {"axis", 1}, {"mode", "edge"}}) ==
        ":axis 1 :mode \"edge\" :perm [1 0]");
}

TEST_CASE("attributes compare by bits, in any order") {
  const Attributes given{{"b", NAN}, {"a", 0.0F}};
  CHECK(given == Attributes{{"a", 0.0F}, {"b", NAN}});
  CHECK(given.hash() == Attributes{{"a", 0.0F}, {"b", NAN}}.hash());
  CHECK(given != Attributes{{"a", -0.0F}, {"b", NAN}});
  CHECK_THROWS_AS(given.integer("a"), Error);
}

}  // namespace
}  // namespace satura::testing
