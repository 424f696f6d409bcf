#include "engine/ir/dims.hpp"

#include <doctest/doctest.h>

#include "engine/ir/random.hpp"
#include "tests/ir/notation.hpp"

namespace satura::testing {
namespace {

const Dim kPast = named_dim("past");
const Dim kNew = named_dim("new");

TEST_CASE("equal dimensions have one form") {
  using namespace dims;
  CHECK(add(kPast, kNew) == add(kNew, kPast));
  CHECK(subtract(add(kPast, kNew), kPast) == kNew);
  CHECK(floor_divide(multiply(multiply(kPast, 12), kNew), 4) == multiply(multiply(3, kNew), kPast));
  CHECK(ceil_divide(kNew, 2) == floor_divide(add(kNew, 1), 2));
  CHECK(min(add(kPast, kNew), kNew) == kNew);
  CHECK(dims::broadcast(min(kNew, 512), kNew) == kNew);
  CHECK(less_equal(kPast, add(kPast, kNew)) == true);
  CHECK(equal(kPast, kNew) == std::nullopt);
  CHECK(add(kPast, kUnknownDim) == kUnknownDim);
}

TEST_CASE("inference gives sizes as expressions") {
  for (const auto& [use, result] : std::initializer_list<std::pair<const char*, const char*>>{
           {"Add | f[N,1] | f[M,K]", "float32[broadcast(M, N), K]"},
           {"Concat axis=0 | f[N,2] | f[3,2]", "float32[N + 3, 2]"},
           {"Conv pads=[1,0,1,0] | f[N,3,H,W] | f[8,3,3,3]", "float32[N, 8, H, max(W - 2, 0)]"},
           {"Mul | l[3] N N 3 | l[3] 1 2 2", "int64[3] [N, 2*N, 6]"},
           {"Reshape | f[B,S,12] | l[2] -1 12", "float32[B*S, 12]"},
           {"Range | l[] 1 | l[] S | l[] 1", "int64[max(S - 1, 0)]"}}) {
    CHECK(to_text(parse_use(std::string(use) + " -> f[*]").resolved().results[0]) == result);
  }
}

// An expression, and its value where past is `past` and new is `added`.
std::pair<Dim, int64_t> drawn_dim(RandomStream& random, int depth, int64_t past, int64_t added) {
  const auto number = static_cast<int64_t>(random.bits() % 9) - 2;
  const uint64_t kind = random.bits() % (depth == 0 ? 3 : 10);
  if (kind < 3)
    return kind == 0 ? std::pair(kPast, past) : kind == 1 ? std::pair(kNew, added) : std::pair(number, number);
  const auto [a, x] = drawn_dim(random, depth - 1, past, added);
  const auto [b, y] = drawn_dim(random, depth - 1, past, added);
  switch (kind) {
    case 3: return {dims::add(a, b), x + y};
    case 4: return {dims::subtract(a, b), x - y};
    case 5: return {dims::multiply(a, b), x * y};
    case 6: return {dims::min(a, b), std::min(x, y)};
    case 7: return {dims::max(a, b), std::max(x, y)};
    case 8: return y == 0 ? std::pair(a, x) : std::pair(dims::truncating_divide(a, b), x / y);
    default: return y <= 0 ? std::pair(a, x) : std::pair(dims::floor_divide(a, b), x / y - (x % y < 0 ? 1 : 0));
  }
}

TEST_CASE("the normal form of a dimension keeps its value, and comparisons hold") {
  RandomStream random(1);
  int known = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const auto past = static_cast<int64_t>(random.bits() % 7);
    const auto added = static_cast<int64_t>(random.bits() % 7);
    const auto [a, x] = drawn_dim(random, 3, past, added);
    const auto [b, y] = drawn_dim(random, 1, past, added);
    if (a == kUnknownDim) continue;
    ++known;
    const std::string both = dims::to_string(a) + " and " + dims::to_string(b);
    CAPTURE(both);
    REQUIRE(dims::substitute(a, [&](Dim variable) { return variable == kPast ? past : added; }) == x);
    REQUIRE(dims::less(a, b).value_or(x < y) == (x < y));
    REQUIRE(dims::equal(a, b).value_or(x == y) == (x == y));
  }
  CHECK(known > 4000);
}

}  // namespace
}  // namespace satura::testing
