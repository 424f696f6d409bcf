// Each kernel against the reference interpreter, on odd shapes.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "engine/ir/sampling.hpp"
#include "tests/exec/support.hpp"

namespace satura::testing {
namespace {

#define CHECK_RUNS(sketch, ...) CHECK_EQ(disagreement((sketch).with_outputs({__VA_ARGS__})), "")

TEST_CASE("matrix products of every tile shape") {
  Sketch g;
  ValueIds outputs;
  for (const Dim rows : {1, 2, 3, 4, 5, 7, 8, 13, 61}) {
    for (const Dim columns : {1, 5, 16, 24, 47, 64, 150}) {
      const ValueId a = g.input({rows, 19});
      outputs.push_back(g("MatMul", {a, g.weights({19, columns})}));
      outputs.push_back(g("MatMul", {a, g.input({19, columns})}));
    }
  }
  CHECK_RUNS(g, outputs);
}

TEST_CASE("a deep product is summed in blocks, and clamped only at the end") {
  Sketch g;
  const ValueId x = g.input({9, 1300});
  CHECK_RUNS(g, g("Relu", {g("MatMul", {x, g.weights({1300, 70})})}),
             g("Tanh", {g("Mul", {g("MatMul", {x, g.input({1300, 32})}), g.number(0.01F)})}));
}

TEST_CASE("batched, broadcast and vector operands") {
  const std::pair<Shape, Shape> cases[] = {{{2, 3, 5, 7}, {2, 3, 7, 18}},
                                           {{2, 1, 5, 7}, {3, 7, 16}},
                                           {{5, 7}, {4, 7, 9}},
                                           {{3, 5, 7}, {1, 1, 7, 9}},
                                           {{301}, {301}},
                                           {{70}, {3, 70, 21}},
                                           {{3, 21, 170}, {170}},
                                           {{4, 9, 1}, {4, 1, 33}},
                                           {{6, 1, 9}, {9, 20}},
                                           {{1}, {1}},
                                           {{3, 0}, {0, 4}},
                                           {{0, 3}, {3, 4}}};
  Sketch g;
  ValueIds outputs;
  for (const auto& [a, b] : cases) {
    outputs.push_back(g("MatMul", {g.input(a), g.input(b)}));
    outputs.push_back(g("Neg", {g("MatMul", {g.input(a), g.weights(b)})}));
    outputs.push_back(g("MatMul", {g.weights(a), g.input(b)}));
  }
  CHECK_RUNS(g, outputs);
}

TEST_CASE("Gemm with each flag") {
  Sketch g;
  ValueIds outputs;
  for (const Dim rows : {1, 11, 180}) {
    for (const int flags : {0, 1, 2, 3}) {
      const ValueId a = g.input(flags % 2 == 1 ? Shape{97, rows} : Shape{rows, 97});
      const ValueId b = g.input(flags / 2 == 1 ? Shape{67, 97} : Shape{97, 67});
      outputs.push_back(g("Gemm", {a, b, g.input(flags == 0 ? Shape{rows, 1} : Shape{67})},
                          {{"transA", flags % 2}, {"transB", flags / 2}, {"alpha", 0.5F}, {"beta", 2.0F}}));
    }
  }
  CHECK_RUNS(g, outputs);
}

TEST_CASE("Gemm does not read its bias when beta is 0") {
  Sketch g;
  const ValueId x = g.input({3, 3});
  CHECK_RUNS(g, g("Gemm", {x, x, g.number(NAN)}, {{"beta", 0.0F}}),
             g("Gemm", {x, x, g.number(NAN)}, {{"alpha", 2.0F}, {"beta", 0.0F}}));
}

TEST_CASE("direct, grouped and depthwise convolutions") {
  Sketch g;
  ValueIds outputs;
  for (const auto& [channels, filters, groups] :
       {std::array<Dim, 3>{3, 20, 1}, {10, 1, 1}, {12, 18, 3}, {5, 10, 5}, {83, 83, 83}}) {
    const ValueId x = g.input({2, channels, 9, 12});
    for (const auto& [kernel, stride] : {std::array<Dim, 2>{1, 1}, {1, 2}, {3, 1}, {3, 2}, {5, 1}, {5, 2}, {7, 1}}) {
      outputs.push_back(g("Relu", {g.conv(x, filters, kernel, stride, groups)}));
    }
    outputs.push_back(g("Abs", {g("Conv", {x, g.input({filters, channels / groups, 2, 3})},
                                  {{"group", groups}, {"dilations", Ints{3, 2}}, {"pads", Ints{0, 5, 2, 1}}})}));
  }
  outputs.push_back(g("Conv", {g.input({1, 9, 21}), g.weights({7, 9, 4})}, {{"pads", Ints{1, 2}}}));
  outputs.push_back(g("Conv", {g.input({1, 9, 21}), g.weights({9, 1, 4})}, {{"group", 9}}));
  outputs.push_back(g("Conv", {g.input({2, 2, 4, 5, 6}), g.weights({3, 2, 2, 3, 2})}));
  CHECK_RUNS(g, outputs);
}

TEST_CASE("transposed convolutions") {
  Sketch g;
  const ValueId x = g.input({2, 6, 4, 5});
  CHECK_RUNS(g, g("ConvTranspose", {x, g.weights({6, 5, 3, 3}), g.weights({5})}),
             g("ConvTranspose", {x, g.input({6, 2, 2, 3})},
               {{"group", 3}, {"strides", Ints{2, 3}}, {"pads", Ints{1, 3, 0, 2}}}),
             g("ConvTranspose", {x, g.weights({6, 1, 2, 2})},
               {{"strides", Ints{3, 2}}, {"output_padding", Ints{2, 1}}, {"dilations", Ints{2, 1}}}));
}

TEST_CASE("pools, alone and after a convolution") {
  Sketch g;
  ValueIds outputs;
  const ValueId x = g.input({2, 3, 21, 37});
  for (const char* pool : {"MaxPool", "AveragePool"}) {
    for (const int variant : {0, 1, 2, 3}) {
      Attributes attributes{{"kernel_shape", Ints{3, 2 + variant / 2}},
                            {"strides", Ints{1 + variant, 2}},
                            {"pads", Ints{1, 0, variant % 2, 1}},
                            {"ceil_mode", variant % 2},
                            {"dilations", Ints{1 + variant / 3, 1}}};
      if (pool[0] == 'A') attributes.set("count_include_pad", variant / 2);
      outputs.push_back(g(pool, {x}, attributes));
      outputs.push_back(g(pool, {g("Abs", {g.conv(x, 21, 3)})}, attributes));
    }
    outputs.push_back(g(pool, {g.input({1, 70, 19})}, {{"kernel_shape", Ints{4}}}));
    outputs.push_back(
        g(pool, {g.input({1, 3, 5, 6, 7})}, {{"kernel_shape", Ints{2, 3, 2}}, {"pads", Ints{1, 1, 0, 0, 1, 1}}}));
  }
  CHECK_RUNS(g, outputs);
}

TEST_CASE("reductions over any axes, in any layout") {
  Sketch g;
  ValueIds outputs;
  // Off centre, so that no sum cancels.
  const ValueId plain = g("Add", {g.input({3, 1, 5, 19}), g.number(0.25F)});
  for (const ValueId x : {plain, g("Transpose", {plain}, {{"perm", Ints{1, 3, 0, 2}}})}) {
    for (const Shape& axes : {Shape{0}, Shape{1}, Shape{3}, Shape{0, 3}, Shape{1, 2}, Shape{0, 1, 2, 3}}) {
      for (const char* op : {"ReduceSum", "ReduceMean", "ReduceSumSquare", "ReduceProd", "ReduceMax", "ReduceMin",
                             "ReduceL1", "ReduceL2", "ReduceLogSumExp"}) {
        outputs.push_back(g(op, {x, g.ints(axes)}, {{"keepdims", axes[0] % 2}}));
      }
      outputs.push_back(g(axes.size() == 1 ? "ArgMax" : "ArgMin", {x}, {{"axis", axes.back()}}));
    }
    outputs.push_back(g("GlobalAveragePool", {x}));
  }
  const ValueId large = g("Abs", {g.input({600, 70})});
  outputs.insert(outputs.end(), {g("ReduceSum", {large}), g("ReduceMean", {large, g.ints({0})})});
  CHECK_RUNS(g, outputs);
}

TEST_CASE("normalizations") {
  Sketch g;
  const ValueId x = g.input({2, 7, 5, 83});
  const ValueId variance = g("Abs", {g.weights({7})});
  ValueIds outputs = g.graph.add_node(operator_named("LayerNormalization"), {x, g.weights({5, 83})}, {{"axis", 2}}, 3);
  outputs.insert(outputs.end(),
                 {g("LayerNormalization", {x, g.input({83}), g.weights({83})}),
                  g("BatchNormalization", {x, g.weights({7}), g.weights({7}), g.weights({7}), variance}),
                  g("InstanceNormalization", {x, g.weights({7}), g.weights({7})}),
                  g("LRN", {x}, {{"size", 4}, {"alpha", 0.3F}}), g("LRN", {x}, {{"size", 99}, {"beta", 0.6F}})});
  for (const int axis : {0, 1, 3}) {
    for (const char* op : {"Softmax", "LogSoftmax"}) outputs.push_back(g(op, {x}, {{"axis", axis}}));
  }
  CHECK_RUNS(g, outputs);
}

TEST_CASE("moving elements of each type") {
  for (const DType dtype : {DType::Float32, DType::Int64, DType::Int32, DType::Bool}) {
    Sketch g;
    const ValueId x = g.input({3, 37, 42}, dtype);
    const ValueId flipped = g("Transpose", {x}, {{"perm", Ints{0, 2, 1}}});
    ValueIds outputs = g.graph.add_node(operator_named("Split"), {x, g.ints({30, 7})}, {{"axis", 1}}, 2);
    outputs.insert(outputs.end(),
                   {x, x, flipped, g("Transpose", {x}), g("Reshape", {flipped, g.ints({-1, 7})}),
                    g("Slice", {x, g.ints({-1, 3}), g.ints({-99, 40}), g.ints({1, 2}), g.ints({-2, 3})}),
                    g("Concat", {x, g.input({3, 0, 42}, dtype), x}, {{"axis", 1}}), g("Array", {flipped, flipped}),
                    g("Tile", {flipped, g.ints({2, 1, 3})}), g("Expand", {g.input({5, 1}, dtype), g.ints({2, 5, 19})}),
                    g("Gather", {flipped, g.ints({5, -1, 0})}, {{"axis", 1}}), g("Gather", {x, g.ints({-2})}),
                    g("Gather", {x, g.input({2, 3}, DType::Int32)}, {{"axis", 2}}), g("Index", {x}, {{"index", 2}}),
                    g("Trilu", {x, g.input({}, DType::Int64)}), g("Trilu", {flipped}, {{"upper", 0}}),
                    g("Pad", {x, g.ints({1, -2, 3, 0, 4, -1})})});
    for (const char* mode : {"reflect", "edge", "wrap"}) {
      outputs.push_back(g("Pad", {x, g.ints({2, 0, 3, 1, 0, 5})}, {{"mode", mode}}));
    }
    for (const int to : {1, 6, 7, 9, 10}) outputs.push_back(g("Cast", {flipped}, {{"to", to}}));
    CHECK_EQ(disagreement(g.with_outputs(outputs), {}, 0), "");
  }
}

TEST_CASE("integer arithmetic wraps, and reads any view") {
  for (const DType dtype : {DType::Int64, DType::Int32}) {
    Sketch g;
    const ValueId x = g.input({2, 5, 3}, dtype);
    const ValueId y = g("Transpose", {g.input({3, 1, 2}, dtype)});
    const ValueId reversed = g("Slice", {x, g.ints({-1}), g.ints({-9}), g.ints({1}), g.ints({-1})});
    const ValueId one = g.input({}, dtype);
    const ValueId largest = g.graph.add_constant(Tensor::filled(dtype, {3}, INFINITY));
    ValueIds outputs = {g("Neg", {reversed}), g("Max", {one, y, x}), g("Clip", {x, g.input({1}, dtype)}),
                        g("Clip", {reversed, one, g.input({}, dtype)}),
                        g("Where", {g.input({5, 1}, DType::Bool), y, reversed})};
    for (const char* op :
         {"Add", "Sub", "Mul", "Max", "Min", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}) {
      outputs.insert(outputs.end(), {g(op, {reversed, y}), g(op, {one, one}), g(op, {x, largest})});
    }
    const Graph graph = g.with_outputs(outputs);
    Feeds feeds = sample_feeds(graph, 1);
    int64_t drawn = 0;
    for (auto& [name, tensor] : feeds) {
      if (tensor.dtype() == DType::Bool) continue;
      std::vector<int64_t> values(tensor.size());
      for (int64_t& value : values) value = ++drawn * 7 % 11 - 5;
      tensor = Tensor::of(tensor.shape(), values).cast(dtype);
    }
    CHECK(execute(graph, feeds) == interpret(graph, feeds));
    CHECK(kernel_kinds(graph).find("reference") == std::string::npos);
  }
}

TEST_CASE("NaN and infinities pass through kernels") {
  Sketch g;
  const ValueId x = g.input({1, 6, 4, 21});
  Feeds feeds = sample_feeds(g.graph, 3);
  const std::span<float> values = feeds.at("x0").mutable_values<float>();
  std::fill_n(values.begin(), 21, -INFINITY);
  values[30] = values[167] = NAN;
  values[200] = INFINITY;
  values[300] = -INFINITY;
  ValueIds outputs = {g("MaxPool", {x}, {{"kernel_shape", Ints{2, 3}}}),
                      g("Relu", {g.conv(x, 6, 3, 1, 6)}),
                      g("Clip", {g("MatMul", {x, g.weights({21, 5})}), g.number(0), g.number(6)}),
                      g("ArgMax", {x}, {{"axis", 3}}),
                      g("Softmax", {x}),
                      g("LogSoftmax", {x})};
  for (const char* op : {"ReduceMax", "ReduceMin", "ReduceLogSumExp"}) {
    for (const Dim axis : {1, 3}) outputs.push_back(g(op, {x, g.ints({axis})}));
  }
  CHECK_EQ(disagreement(g.with_outputs(outputs), feeds), "");
}

}  // namespace
}  // namespace satura::testing
