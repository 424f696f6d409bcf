#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>

#include "engine/ir/error.hpp"
#include "engine/ir/graph.hpp"

// The expression throws an Error whose message holds `words`.
#define CHECK_REFUSED(expression, words) CHECK_THROWS_WITH_AS(expression, doctest::Contains(words), satura::Error)

namespace satura::testing {

// A folder that lasts for one test. Its name has a space and an accent, as users' do.
class TestFolder {
 public:
  TestFolder() {
    std::string name = std::filesystem::temp_directory_path() / "satura é XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  TestFolder(const TestFolder&) = delete;
  TestFolder& operator=(const TestFolder&) = delete;
  ~TestFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  std::set<std::string> names() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) names.insert(entry.path().filename());
    return names;
  }

 private:
  std::filesystem::path path_;
};

// As in "Mul Add".
inline std::string operators_of(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes()) text.append(text.empty() ? "" : " ").append(node.op_name());
  return text;
}

inline Tensor floats(const std::vector<float>& values) { return Tensor::of<float>({std::ssize(values)}, values); }

// start, start + 1, ...
inline Tensor counting(const Shape& shape, float start = 0) {
  Tensor tensor(DType::Float32, shape);
  for (float& element : tensor.mutable_values<float>()) element = start++;
  return tensor;
}

// y = x + w, with a weight large enough for a side file.
inline Graph graph_with_weight(float start) {
  Graph graph;
  const ValueId x = graph.add_input("x", {DType::Float32, Shape{5000}});
  graph.add_output("y", graph.add("Add", {x, graph.add_constant(counting({5000}, start), "w")}));
  return graph;
}

inline Tensor weight_of(const Graph& graph) { return graph[graph.nodes().back().operands[1]].info.value; }

}  // namespace satura::testing
