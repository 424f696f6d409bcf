#include <doctest/doctest.h>

#include <set>

#include "engine/ir/error.hpp"
#include "engine/ir/random.hpp"
#include "engine/ir/sampling.hpp"
#include "tests/ir/notation.hpp"

namespace satura::testing {
namespace {

// Floats may differ by the rounding of the digits in an example, but not in the sign of a zero.
bool matches(const Tensor& got, const Tensor& want) {
  const Discrepancy found = discrepancy({&got, 1}, {&want, 1});
  return found.same_bits || (found.largest > 0 && found.relative < 2e-7);
}

double mean_of(const Tensor& values) { return evaluate(operator_named("ReduceMean"), {}, {&values, 1})[0].number(0); }

TEST_CASE("worked examples evaluate to their results, and small ones fold") {
  for (const std::string& example : examples()) {
    CAPTURE(example);
    const Use use = parse_use(example);
    const std::vector<Tensor> results = use.evaluated();
    const Resolved resolved = use.resolved();
    CHECK(can_evaluate(*use.op, resolved.attributes, use.infos()));
    for (size_t i = 0; i < results.size(); ++i) {
      CHECK_MESSAGE(matches(results[i], use.results[i].value), to_string(results[i]));
      CHECK(resolved.results[i].value == (resolved.disputed || !use.op->folds ? Tensor() : results[i]));
    }
  }
}

// tests/python/test_declared_operators.py compares the other operators with ONNX Runtime.
TEST_CASE("every primitive without a side effect has a worked example") {
  std::set<std::string_view> covered{"Print", "Bernoulli"};
  for (const std::string& example : examples()) covered.insert(parse_use(example).op->name);
  for (const Operator& op : primitive_operators()) {
    CHECK_MESSAGE((covered.contains(op.name) || op.name.starts_with("Random")), std::string(op.name));
  }
}

TEST_CASE("operators marked commutative commute") {
  for (const std::string& example : examples()) {
    Use use = parse_use(example);
    if (!use.op->commutative) continue;
    const std::vector<Tensor> straight = use.evaluated();
    std::swap(use.operands[0], use.operands[1]);
    CHECK_MESSAGE(discrepancy(use.evaluated(), straight).same_bits, example);
  }
}

TEST_CASE("a failing evaluation is an error when run, and leaves the value unknown when resolved") {
  for (const char* text :
       {"Div | i[] 1 | i[] 0", "Mod | l[] 1 | l[] 0", "Pow | i[] 0 | i[] -1", "Gather | l[2] 1 2 | l[] 2",
        "GatherElements | f[2] 1 2 | l[1] -3", "ScatterND | f[2] 1 2 | l[1,1] 2 | f[1] 0", "ArgMax | f[0]",
        "ReduceMean | i[0]", "Pad mode=edge | f[0] | l[2] 1 1", "Div | u[] 1 | u[] 0", "Equal | n[] 1 | n[] 1"}) {
    const Use use = parse_use(text);
    CAPTURE(to_text(use));
    CHECK_THROWS_AS(use.evaluated(), Error);
    CHECK_FALSE(use.resolved().results[0].value);
  }
}

TEST_CASE("products and convolutions are right across their blocks") {
  const Tensor product = parse_use("MatMul | f[2,3] .. | f[3,37] ..").evaluated()[0];
  for (int column = 0; column < 37; ++column) CHECK(product.number(37 + column) == 12 * column + 14 * 37);
  const Tensor convolved = parse_use("Conv | f[1,1,150] .. | f[1,1,2] 1 2").evaluated()[0];
  for (int i = 0; i < 149; ++i) CHECK(convolved.number(i) == 3 * i + 2);
  const Tensor spread = parse_use("ConvTranspose | f[1,1,150] .. | f[1,1,2] 1 2").evaluated()[0];
  for (int i = 1; i < 150; ++i) CHECK(spread.number(i) == 3 * i - 2);
}

TEST_CASE("a view shares its operand's elements") {
  const Use use = parse_use("Flatten | f[2,3,4] ..");
  CHECK(use.evaluated()[0].bytes() == use.infos()[0]->value.bytes());
}

TEST_CASE("random operators follow their distributions, and differ from call to call until restarted") {
  const Use normal = parse_use("RandomNormal shape=[10000] mean=3 scale=2 seed=1");
  restart_random_streams();
  const Tensor first = normal.evaluated()[0];
  CHECK(mean_of(first) == doctest::Approx(3).epsilon(0.03));
  CHECK(mean_of(evaluate(operator_named("Mul"), {}, std::vector{first, first})[0]) ==
        doctest::Approx(13).epsilon(0.03));
  CHECK(normal.evaluated()[0] != first);
  restart_random_streams();
  CHECK(normal.evaluated()[0] == first);
  CHECK(mean_of(parse_use("RandomUniformLike low=2 high=4 dtype=1 | l[10000] ..").evaluated()[0]) ==
        doctest::Approx(3).epsilon(0.02));
  CHECK(parse_use("Bernoulli dtype=9 | f[2] 0 1").evaluated()[0] == tensor("b[2] 0 1"));
}

TEST_CASE("Dropout in training scales what its mask keeps") {
  const std::vector<Tensor> results =
      parse_use("Dropout | f[4000] .. | f[] 0.75 | b[] 1 -> f[4000] | b[4000]").evaluated();
  CHECK(mean_of(results[1].cast(DType::Float32)) == doctest::Approx(0.25).epsilon(0.03));
  for (int i = 0; i < 100; ++i) CHECK(results[0].number(i) == 4 * i * results[1].number(i));
}

TEST_CASE("side effects are marked and never folded") {
  for (const char* text :
       {"Print | f[] 1", "RandomUniform shape=[1]", "RandomNormalLike | f[] 1", "Bernoulli | f[] 1",
        "Dropout | f[] 1 | - | b[] 1", "Dropout | f[] 1 | f[] 0.5 | b[]", "Dropout | f[] 1 | f[] | b[] 1"}) {
    const Resolved use = parse_use(text).resolved();
    CHECK_MESSAGE((use.side_effect && !use.results[0].value), std::string(text));
  }
  for (const char* text : {"Dropout | f[2] | f[]", "Dropout | f[2] | f[] | b[] 0", "Dropout | f[2] | f[] 0 | b[]"}) {
    CHECK_FALSE_MESSAGE(parse_use(text).resolved().side_effect, std::string(text));
  }
}

TEST_CASE("flops count a multiply-add as two") {
  const auto flops_of = [](const char* text) {
    const Use use = parse_use(text).normalized();
    return flops(*use.op, use.attributes, use.infos(), use.resolved().results[0].type.shape.value_or(Shape()));
  };
  CHECK(flops_of("MatMul | f[5,2,3] | f[3,7]") == 2 * 5 * 2 * 3 * 7);
  CHECK(flops_of("Gemm transA=1 | f[3,2] | f[3,7]") == 2 * 2 * 3 * 7);
  CHECK(flops_of("Conv group=2 | f[1,4,5,5] | f[6,2,3,3]") == 2 * 6 * 9 * 2 * 9);
  CHECK(flops_of("ConvTranspose strides=[2] | f[1,4,5] | f[4,2,2]") == 2 * 4 * 5 * 2 * 2);
  CHECK(flops_of("ReduceSum | f[4,5]") == 20);
  CHECK(flops_of("Sum | f[4] | f[4] | f[]") == 8);
  CHECK(flops_of("Transpose | f[4,5]") == 0);
}

}  // namespace
}  // namespace satura::testing
