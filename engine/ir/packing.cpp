#include "engine/ir/packing.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_set>

#include "engine/ir/copier.hpp"

namespace satura {
namespace {

// A "bundle" is a parameter, or an Array of bundles.
class ParameterPacker {
 public:
  explicit ParameterPacker(const Graph& graph)
      : graph_(graph),
        copier_(graph, GraphCopier::kInputs),
        is_bundle_(graph.values().size()),
        places_(graph.values().size()) {
    for (const ValueId id : graph.parameters()) {
      is_bundle_[index_of(id)] = true;
      taken_names_.insert(graph[id].name);
    }
    for (const ValueId id : graph.inputs()) taken_names_.insert(graph[id].name);
    for (const Node& node : graph.nodes()) {
      if (!node.is("Array") || node.side_effect) continue;
      is_bundle_[index_of(node.results[0])] =
          std::all_of(node.operands.begin(), node.operands.end(), [&](ValueId id) { return is_bundle(id); });
    }
  }

  PackedGraph pack() {
    const std::vector<ValueId> bundles = bundles_in_use();
    for (const ValueId bundle : bundles) house(bundle);
    for (const ValueId id : graph_.parameters()) house(id);
    for (const ValueId bundle : bundles) {
      if (!copier_.has(bundle)) copier_.replace(bundle, gather(bundle));
    }
    for (const Node& node : graph_.nodes()) {
      if (!makes_bundle(node)) copier_.copy(node);
    }
    PackedGraph packed{copier_.finish()};
    for (const ValueId id : graph_.parameters()) packed.places.push_back(*places_[index_of(id)]);
    return packed;
  }

 private:
  bool is_bundle(ValueId id) const { return id != kNoValue && is_bundle_[index_of(id)]; }
  bool makes_bundle(const Node& node) const { return node.is("Array") && is_bundle(node.results[0]); }
  const Shape& shape(ValueId id) const { return *graph_.type(id).shape; }

  // Matrices come first, since they gain most from being stored as they are read. Then short vectors, such as a layer's
  // biases, before long ones, such as all the weights of an L2 term.
  std::vector<ValueId> bundles_in_use() const {
    std::vector<ValueId> used;
    for (const Node& node : graph_.nodes()) {
      if (!makes_bundle(node)) used.insert(used.end(), node.operands.begin(), node.operands.end());
    }
    for (const Output& output : graph_.outputs()) used.push_back(output.value);
    std::erase_if(used, [&](ValueId id) { return !is_bundle(id); });
    const auto precedence = [&](ValueId id) {
      return std::tuple(-std::ssize(shape(id)),
                        shape(id).size() > 1 ? -element_count(shape(id)) : element_count(shape(id)), id);
    };
    std::sort(used.begin(), used.end(), [&](ValueId a, ValueId b) { return precedence(a) < precedence(b); });
    used.erase(std::unique(used.begin(), used.end()), used.end());
    return used;
  }

  std::vector<ValueId> parameters_in(ValueId bundle) const {
    std::vector<ValueId> parameters;
    for (std::vector<ValueId> pending = {bundle}; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      const Node* array = graph_.producer(id);
      if (array == nullptr) parameters.push_back(id);
      if (array != nullptr) pending.insert(pending.end(), array->operands.rbegin(), array->operands.rend());
    }
    return parameters;
  }

  std::string fresh_name(std::string name) {
    while (!taken_names_.insert(name).second) name += '_';
    return name;
  }

  // Gives a home to those of the bundle's parameters that have none. If that is all of them, the home is the bundle.
  void house(ValueId bundle) {
    const auto home = static_cast<uint32_t>(copier_.target().parameters().size());
    std::vector<ValueId> homeless;
    int64_t size = 0;
    for (const ValueId id : parameters_in(bundle)) {
      if (places_[index_of(id)]) continue;
      places_[index_of(id)] = {home, size};
      size += graph_[id].initial.size();
      homeless.push_back(id);
    }
    if (homeless.empty()) return;
    const bool whole = size == element_count(shape(bundle));
    Tensor initial(graph_.type(bundle).dtype, whole ? shape(bundle) : Shape{size});
    std::byte* next = initial.mutable_bytes();
    for (const ValueId id : homeless)
      next = std::copy_n(graph_[id].initial.bytes(), graph_[id].initial.byte_size(), next);
    const std::string name = homeless[0] == bundle ? graph_[bundle].name : fresh_name("packed_" + std::to_string(home));
    const ValueId packed = copier_.target().add_parameter(name, std::move(initial));
    if (whole) copier_.replace(bundle, packed);
  }

  ValueId gather(ValueId bundle) {
    Graph& target = copier_.target();
    const auto ints = [&](const Shape& values) { return target.add_constant(Tensor::ints(values)); };
    std::map<uint32_t, int64_t> starts;  // of the homes that it reads, laid end to end
    ValueIds homes;
    int64_t total = 0;
    std::vector<int64_t> indices;
    for (const ValueId id : parameters_in(bundle)) {
      const auto [home, offset] = *places_[index_of(id)];
      if (starts.emplace(home, total).second) {
        const ValueId packed = target.parameters()[home];
        const int64_t size = target[packed].initial.size();
        homes.push_back(target.add("Reshape", {packed, ints({size})}, {{"allowzero", int64_t{1}}}));
        total += size;
      }
      for (int64_t i = 0; i < graph_[id].initial.size(); ++i) indices.push_back(starts[home] + offset + i);
    }
    const ValueId all = homes.size() == 1 ? homes[0] : target.add("Concat", homes, {{"axis", int64_t{0}}});
    return target.add("Gather", {all, target.add_constant(Tensor::of(shape(bundle), indices))});
  }

  const Graph& graph_;
  GraphCopier copier_;
  std::vector<bool> is_bundle_;
  std::vector<std::optional<PackedGraph::Place>> places_;
  std::unordered_set<std::string> taken_names_;
};

}  // namespace

PackedGraph pack_parameters(const Graph& graph) { return ParameterPacker(graph).pack(); }

}  // namespace satura
