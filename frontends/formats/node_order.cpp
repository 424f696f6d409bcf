#include "frontends/formats/node_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <queue>

#include "engine/ir/error.hpp"
#include "engine/ir/limits.hpp"

namespace satura {

bool may_have_side_effect(std::string_view op, size_t operand_count) {
  return op.starts_with("Random") || op == "Print" || op == "Bernoulli" || op == "Multinomial" ||
         (op == "Dropout" && operand_count > 2);
}

void require_node_limit(size_t count) {
  if (count > limits::kGraphNodes) throw Error(fmt::format("more nodes than the limit of {}", limits::kGraphNodes));
}

void NodeOrder::add_node(bool side_effect) {
  side_effect_.push_back(side_effect);
  starts_.push_back(reads_.size());
  require_node_limit(side_effect_.size());
}

void NodeOrder::add_read(uint32_t producer) {
  reads_.push_back(producer);
  ++starts_.back();
  is_sorted_ = is_sorted_ && producer + 1 < side_effect_.size();
}

std::span<const uint32_t> NodeOrder::reads_of(uint32_t node) const {
  return std::span(reads_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
}

std::vector<uint32_t> NodeOrder::sorted(const std::function<std::string(uint32_t)>& name_of) const {
  const auto count = static_cast<uint32_t>(side_effect_.size());
  std::vector<uint32_t> order(is_sorted_ ? count : 0);
  std::iota(order.begin(), order.end(), 0);
  if (is_sorted_) return order;

  std::vector<size_t> reader_starts(count + 1);
  for (const uint32_t producer : reads_) ++reader_starts[producer];
  std::partial_sum(reader_starts.begin(), reader_starts.end(), reader_starts.begin());
  std::vector<uint32_t> readers(reads_.size());
  std::vector<uint32_t> waiting(count);
  // A side effect goes only when nothing else can, so the earliest in the file has had every chance to be ready.
  std::priority_queue<std::pair<bool, uint32_t>, std::vector<std::pair<bool, uint32_t>>, std::greater<>> ready;
  for (uint32_t node = 0; node < count; ++node) {
    for (const uint32_t producer : reads_of(node)) readers[--reader_starts[producer]] = node;
    waiting[node] = reads_of(node).size();
    if (waiting[node] == 0) ready.emplace(side_effect_[node], node);
  }
  while (!ready.empty()) {
    const uint32_t node = order.emplace_back(ready.top().second);
    ready.pop();
    for (size_t i = reader_starts[node]; i < reader_starts[node + 1]; ++i) {
      if (--waiting[readers[i]] == 0) ready.emplace(side_effect_[readers[i]], readers[i]);
    }
  }
  if (order.size() < count) throw Error(describe_cycle(waiting, name_of));
  return order;
}

std::string NodeOrder::describe_cycle(const std::vector<uint32_t>& waiting,
                                      const std::function<std::string(uint32_t)>& name_of) const {
  constexpr size_t kShown = 8;
  // A node that still waits reads another that does, so a walk along them comes round.
  const auto next = [&](uint32_t node) {
    const auto reads = reads_of(node);
    return *std::find_if(reads.begin(), reads.end(), [&](uint32_t producer) { return waiting[producer] > 0; });
  };
  uint32_t start = 0;
  while (waiting[start] == 0) ++start;
  for (std::vector<bool> seen(waiting.size()); !seen[start]; start = next(start)) seen[start] = true;

  std::string text = fmt::format("the nodes form a cycle: \"{}\" reads", name_of(start));
  uint32_t node = next(start);
  for (size_t shown = 1; node != start && shown < kShown; node = next(node), ++shown) {
    text += fmt::format(" \"{}\", which reads", name_of(node));
  }
  return text + fmt::format("{} \"{}\"", node == start ? "" : " others that read", name_of(start));
}

}  // namespace satura
