#include "engine/ir/dims.hpp"
#include "engine/ir/error.hpp"
#include "engine/ir/random.hpp"
#include "tests/ir/notation.hpp"
#include "tests/support/property.hpp"

namespace satura::testing {
namespace {

TEST_CASE("inference says what holds on every run, and no more") {
  for (const char* text : {
           "Add | f[N,N] | f[4,N] -> f[4,N]",
           "Add | ?[*] | f[2] -> f[*]",
           "Less | ?[2] | ?[2] -> b[2]",
           "MatMul | f[B,S,8] | f[8,4] -> f[B,S,4]",
           "Gemm | ?[*] | f[8,4] -> f[?,4]",
           "Conv | ?[*] | f[8,3,3] -> f[?,8,?]",
           "Concat axis=0 | f[N,?] | f[2,M] | f[*] -> f[?,M]",
           "Transpose perm=[1,0] | f[*] -> f[?,?]",
           "Squeeze | f[N,1] -> f[*]",
           "ReduceSum | f[1,3] | l[1] -> f[1,?]",
           "ReduceSum keepdims=0 | f[*] -> f[]",
           "Shape | f[N,3] -> l[2] N 3",
           "Shape start=1 | f[N,3] -> l[1] 3",
           "Size | f[N,1] -> l[] N",
           "Gather | l[2] N 3 | l[] 1 -> l[] 3",
           "Gather | l[2] N 3 | l[] 0 -> l[] N",
           "Slice | l[3] N M 3 | l[1] 0 | l[1] -1 -> l[2] N M",
           "Concat axis=0 | l[1] | l[1] 4 -> l[2] ? 4",
           "Cast to=6 | l[2] N 3 -> i[2] N 3",
           "Cast to=9 | l[2] N 3 -> b[2] ? 1",
           "Equal | l[4] N N ? 3 | l[4] -1 2 -1 3 -> b[4] 0 ? ? 1",
           "Where | b[2] 0 1 | l[] 1 | l[2] N M -> l[2] N 1",
           "Reshape | f[B,S,12] | l[4] B S -1 4 -> f[B,S,3,4]",
           "Reshape | f[B,S,12] | l[3] -1 B 12 -> f[S,B,12]",
           "Reshape | f[?,3,4] | l[2] 0 -1 -> f[?,12]",
           "Reshape | f[?,3,4] | l[2] ? -1 -> f[?,?]",
           "Expand | f[1,S] | l[3] B 4 1 -> f[B,4,S]",
           "ConstantOfShape | l[2] B 2 -> f[B,2]",
           "Range | l[] 0 | l[] S | l[] 1 -> l[S]",
           "Slice | f[N] | l[1] 0 | l[1] 9223372036854775807 -> f[N]",
           "Relu | f[65] .. -> f[65]",
       }) {
    const Use use = parse_use(text);
    CAPTURE(to_text(use));
    CHECK(to_text(use.resolved().results[0]) == to_text(use.results[0]));
  }
}

TEST_CASE("the first S rows of a table are not S rows, but broadcast with them to S") {
  const Info rows = parse_use("Slice | f[512,8] | l[1] 0 | l[1] S").resolved().results[0];
  CHECK(to_text(rows) == "float32[min(S, 512), 8]");
  Use sum = parse_use("Add | f[B,S,8] | f[]");
  sum.operands[1] = rows;
  CHECK(to_text(sum.resolved().results[0]) == "float32[B, S, 8]");
}

TEST_CASE("equal uses have one normal form") {
  const std::pair<const char*, const char*> forms[] = {
      {"Softmax | f[2,3]", "Softmax axis=1 | f[2,3]"},
      {"LeakyRelu alpha=1 | f[2]", "LeakyRelu alpha=1.0 | f[2]"},
      {"Transpose | f[2,3]", "Transpose perm=[1,0] | f[2,3]"},
      {"Conv auto_pad=SAME_UPPER | f[1,1,W] | f[1,1,4]",
       "Conv auto_pad=NOTSET dilations=[1] group=1 kernel_shape=[4] pads=[1,2] strides=[1] | f[1,1,W] | f[1,1,4]"},
      {"Conv auto_pad=SAME_UPPER strides=[2] | f[1,1,W] | f[1,1,4]",
       "Conv auto_pad=SAME_UPPER dilations=[1] group=1 kernel_shape=[4] strides=[2] | f[1,1,W] | f[1,1,4]"},
      {"ConvTranspose output_shape=[3] | f[1,1,2] | f[1,1,3]",
       "ConvTranspose auto_pad=NOTSET dilations=[1] group=1 kernel_shape=[3] output_padding=[0] pads=[1,0] strides=[1] "
       "| f[1,1,2] | f[1,1,3]"},
      {"ReduceSum | f[2,3]", "ReduceSum keepdims=1 noop_with_empty_axes=0 | f[2,3] | l[2] 0 1"},
      {"ReduceMax noop_with_empty_axes=1 | f[2,3] | i[2] -1 0",
       "ReduceMax keepdims=1 noop_with_empty_axes=0 | f[2,3] | l[2] 0 1"},
      {"ReduceSum | f[]", "ReduceSum keepdims=1 noop_with_empty_axes=1 | f[] | l[0]"},
      {"Squeeze | f[1,2,1]", "Squeeze | f[1,2,1] | l[2] 0 2"},
      {"Unsqueeze | f[N] | l[2] -1 0", "Unsqueeze | f[N] | l[2] 0 2"},
      {"Reshape allowzero=1 | f[2,3] | l[1] -1", "Reshape allowzero=0 | f[2,3] | l[1] 6"},
      {"Reshape | f[0,3] | l[2] 0 3", "Reshape allowzero=1 | f[0,3] | l[2] 0 3"},
      {"Slice | f[4,N] | i[2] -2 -3 | i[2] 99 99 | i[2] 1 0",
       "Slice | f[4,N] | l[2] 1 -2 | l[2] 4 99 | l[2] 0 1 | l[2] 1 1"},
      {"Pad | f[2,3] | l[2] 1 2 | - | l[1] -1", "Pad mode=constant | f[2,3] | l[4] 0 1 0 2 | f[] 0"},
      {"Clip | f[2] | f[1] 0", "Clip | f[2] | f[] 0 | f[] inf"},
      {"Clip | i[2]", "Clip | i[2] | i[] -2147483648 | i[] 2147483647"},
      {"Split num_outputs=2 | f[3] -> f[2] | f[1]", "Split axis=0 | f[3] | l[2] 2 1"},
      {"Cast to=1 saturate=0 round_mode=down | i[2]", "Cast to=1 saturate=1 | i[2]"},
  };
  for (const auto& [given, normal] : forms) CHECK(to_text(parse_use(given).normalized()) == to_text(parse_use(normal)));
}

TEST_CASE("errors name the operator and the cause") {
  const std::pair<const char*, const char*> faults[] = {
      {"MatMul | f[4,3] | f[2,2]", "MatMul needs equal inner sizes, but the shapes are [4, 3] and [2, 2]"},
      {"Tahn | f[]", R"(unknown operator "Tahn"; did you mean "Tanh"?)"},
      {"Transpose prem=[0] | f[2]", R"(Transpose has no attribute "prem"; did you mean "perm"?)"},
      {"Softmax axis=last | f[2]", R"("axis" to be an integer)"},
      {"Concat | f[2]", R"(needs the attribute "axis")"},
      {"Add | f[2]", "Add takes 2 operands, but has 1"},
      {"Add | - | f[2]", "operand 1, which is omitted"},
      {"Add | f[2] | l[2]", "float32 and int64"},
      {"Add | f[2] | f[3]", "cannot broadcast the shapes [2] and [3]"},
      {"Exp | i[2]", "float type"},
      {"BitShift direction=LEFT | i[2] | i[2]", "unsigned type"},
      {"BitCast to=7 | f[2]", "types of one width"},
      {"Transpose perm=[0,0] | f[2,2]", "axis 0 twice"},
      {"Reshape | f[2,3] | l[2] 4 -1", "cannot turn the shape [2, 3] into [4, -1]"},
      {"Conv | f[1,3,8] | f[4,2,3]", "channels that agree"},
      {"Expand | f[1] | l[2] 4294967296 4294967296", "limit"},
      {"Tile | f[4] | l[1] 4611686018427387904", "limit"},
      {"Range | f[] 0 | f[] inf | f[] 1", "limit"},
  };
  for (const auto& fault : faults)
    CHECK_THROWS_WITH_AS(parse_use(fault.first).resolved(), doctest::Contains(fault.second), Error);
}

// Changes examples at random: into their neighbours, and into what a graph might know of them.
class Variation {
 public:
  static constexpr int64_t kSizes = 200;  // those that get symbols

  explicit Variation(uint64_t seed) : random_(seed) {}

  Use neighbour(Use use) {
    for (const auto& [name, value] : Attributes(use.attributes)) {
      if (one_in(4)) use.attributes.set(name, changed(value));
    }
    for (std::optional<Info>& operand : use.operands) {
      if (operand && one_in(3)) operand = info_of(changed(operand->value));
    }
    return use;
  }

  Use blurred(Use use) {
    for (std::optional<Info>& operand : use.operands) {
      if (operand && !one_in(3)) operand = blurred(*operand);
    }
    return use;
  }

  // The one symbol for a size, so that claims can be checked.
  static Dim symbol_for(int64_t size) { return anonymous_dim(size); }

 private:
  bool one_in(uint64_t chances) { return random_.bits() % chances == 0; }
  int64_t small() { return static_cast<int64_t>(random_.bits() % 8) - 3; }
  int64_t small_or_extreme() { return !one_in(20) ? small() : one_in(2) ? INT64_MAX : INT64_MIN; }

  Shape changed(Shape list, int64_t least) {
    if (one_in(6)) list.push_back(1);
    if (one_in(6) && !list.empty()) list.pop_back();
    for (int64_t& entry : list) entry = one_in(3) ? std::max(small(), least) : entry;
    return list;
  }

  Attribute changed(const Attribute& value) {
    if (const auto* list = std::get_if<Ints>(&value)) return changed(*list, -1);
    return std::holds_alternative<int64_t>(value) ? small_or_extreme() : value;
  }

  Tensor changed(const Tensor& value) {
    const Shape shape = one_in(2) ? changed(value.shape(), 0) : value.shape();
    std::vector<int64_t> elements(element_count(shape));
    for (int64_t& element : elements) element = small_or_extreme();
    return Tensor::of(shape, elements).cast(value.dtype());
  }

  Info blurred(const Info& exact) {
    Info info{{one_in(8) ? DType::Unknown : exact.type.dtype}};
    if (one_in(8)) return info;
    if (info.type.dtype == DType::Int64 && exact.value.rank() <= 1 && one_in(2)) {
      Shape dims = exact.value.to_ints();
      for (Dim& dim : dims)
        dim = one_in(2) ? dim : dim > 0 && dim < kSizes && !one_in(4) ? symbol_for(dim) : kUnknownDim;
      if (!is_static(dims)) return {exact.type, {}, std::make_shared<const Shape>(dims)};
    }
    for (Dim& dim : info.type.shape.emplace(exact.value.shape()))
      dim = one_in(2) ? dim : one_in(4) ? kUnknownDim : symbol_for(dim);
    return info;
  }

  RandomStream random_;
};

bool allows(Dim claim, int64_t size) {
  const auto size_for = [](Dim variable) {
    for (int64_t own = 0; own < Variation::kSizes; ++own) {
      if (Variation::symbol_for(own) == variable) return own;
    }
    return kUnknownDim;
  };
  return claim == kUnknownDim || dims::substitute(claim, size_for) == size;
}

bool allows(const Shape& claimed, const Shape& actual) {
  return std::equal(claimed.begin(), claimed.end(), actual.begin(), actual.end(),
                    [](Dim claim, int64_t size) { return allows(claim, size); });
}

bool allows(const Info& claimed, const Tensor& actual) {
  return (claimed.type.dtype == DType::Unknown || claimed.type.dtype == actual.dtype()) &&
         (!claimed.type.shape || allows(*claimed.type.shape, actual.shape())) &&
         (!claimed.value || claimed.value == actual) && (!claimed.dims || allows(*claimed.dims, actual.to_ints()));
}

// Nothing if the use is ill-formed, random or large.
std::optional<std::vector<Tensor>> try_evaluation(const Use& use) {
  try {
    const Resolved resolved = use.resolved();
    // A Concat also takes empty operands of other shapes, which no inference can foresee.
    const auto is_empty = [](const Info* info) { return info != nullptr && info->value.size() == 0; };
    if (use.op->name == "Concat" && std::ranges::any_of(use.infos(), is_empty)) return std::nullopt;
    if (resolved.side_effect || element_count(resolved.results[0].type.shape.value_or(Shape())) > 10000)
      return std::nullopt;
    return use.evaluated();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void require_agreement(const Use& exact, const std::vector<Tensor>& results, const Use& vague,
                       const Resolved& resolved) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (!allows(resolved.results[i], results[i])) throw Error("falsely claims " + to_text(resolved.results[i]));
  }
  Use normal = vague.normalized();
  const Resolved again = normal.resolved();
  if (!again.operands.empty() || again.attributes != resolved.attributes) throw Error("the normal form is unstable");
  for (size_t i = 0; i < normal.operands.size(); ++i) {
    const Info* operand = normal.infos()[i];
    if (operand != nullptr && !operand->value) normal.operands[i] = exact.operands[i];
  }
  if (normal.evaluated() != results) throw Error("the normal form has another meaning");
}

TEST_CASE("inference from partial knowledge agrees with evaluation, and its normal form is stable and means the same") {
  std::vector<Use> uses;
  for (const std::string& example : examples()) uses.push_back(parse_use(example));
  check_property(100, [&] {
    Variation variation(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()));
    for (const Use& example : uses) {
      const Use exact = variation.neighbour(example);
      const auto results = try_evaluation(exact);
      const Use vague = variation.blurred(exact);
      try {
        const Resolved resolved = vague.resolved();
        if (results) require_agreement(exact, *results, vague, resolved);
      } catch (const Error& error) {
        if (results) RC_FAIL(error.what() + (": " + to_text(exact)) + "\nknown as " + to_text(vague));
      }
    }
  });
}

}  // namespace
}  // namespace satura::testing
