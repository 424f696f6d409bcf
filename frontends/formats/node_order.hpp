#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace satura {

// Whether a standard operator prints or draws random numbers. Dropout can only if it has its third operand.
bool may_have_side_effect(std::string_view op, size_t operand_count);

// Sorts a file's nodes, which are numbered in the order added, so that each comes after those that it reads.
class NodeOrder {
 public:
  // Throws Error beyond limits::kGraphNodes.
  void add_node(bool side_effect);
  // The node added last reads a result of `producer`.
  void add_read(uint32_t producer);

  // Side effects keep the file's order wherever their operands allow, and a sorted file stays as it is.
  // A cycle is an Error, which calls nodes by `name_of`.
  std::vector<uint32_t> sorted(const std::function<std::string(uint32_t)>& name_of) const;

 private:
  std::span<const uint32_t> reads_of(uint32_t node) const;
  std::string describe_cycle(const std::vector<uint32_t>& waiting,
                             const std::function<std::string(uint32_t)>& name_of) const;

  std::vector<size_t> starts_{0};  // of each node's part of reads_
  std::vector<uint32_t> reads_;
  std::vector<bool> side_effect_;
  bool is_sorted_ = true;
};

// Throws Error beyond limits::kGraphNodes.
void require_node_limit(size_t count);

}  // namespace satura
