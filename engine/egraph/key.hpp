#pragma once

// For the e-graph's own sources: how a node is hashed and compared.

#include <algorithm>

#include "engine/egraph/egraph.hpp"

namespace satura {

// A node to look for, with canonical children.
struct EGraph::Key {
  OpId op;
  uint32_t payload;
  ClassId pair[kInline];  // the children if they fit, padded as in NodeRecord
  uint32_t arity;
  uint32_t hash;
  bool unordered;
  const ClassId* wide;  // the children otherwise

  std::span<const ClassId> children() const { return {arity <= kInline ? pair : wide, arity}; }

  static uint32_t narrow_hash(OpId op, uint32_t payload, ClassId first, ClassId second, bool unordered) {
    const bool swap = unordered && second < first;
    return mix_hash(mix_hash(0, index_of(op), payload), index_of(swap ? second : first),
                    index_of(swap ? first : second));
  }

  static uint32_t wide_hash(OpId op, uint32_t payload, std::span<const ClassId> children) {
    uint64_t hash = mix_hash(0, index_of(op), payload);
    for (const ClassId child : children) hash = mix_hash(hash, index_of(child), 0);
    return hash;
  }
};

// A wide key points into `buffer`. Keys are set in place: copying one just after its fields were written stalls.
template <class Find>
[[gnu::always_inline]] inline void EGraph::set_key(Key& key, OpId op, uint32_t payload,
                                                   std::span<const ClassId> children, std::vector<ClassId>& buffer,
                                                   Find find) const {
  const size_t arity = children.size();
  const bool unordered = arity == 2 && is_commutative(op);
  ClassId first = kNoClass;
  ClassId second = kNoClass;
  if (arity <= kInline) [[likely]] {
    if (arity > 0) first = find(children[0]);
    if (arity > 1) second = find(children[1]);
    key.hash = Key::narrow_hash(op, payload, first, second, unordered);
  } else {
    buffer.resize(arity);
    std::transform(children.begin(), children.end(), buffer.begin(), find);
    key.hash = Key::wide_hash(op, payload, buffer);
  }
  key.op = op;
  key.payload = payload;
  key.pair[0] = first;
  key.pair[1] = second;
  key.arity = static_cast<uint32_t>(arity);
  key.unordered = unordered;
  key.wide = buffer.data();
}

[[gnu::always_inline]] inline void EGraph::set_canonical_key(Key& key, OpId op, uint32_t payload,
                                                             std::span<const ClassId> children) {
  set_key(key, op, payload, children, key_buffer_, [this](ClassId id) { return sets_.find_and_compress(id); });
}

// A live node is in the hashcons under its children as stored, stale or not.
inline uint32_t EGraph::stored_hash(const NodeRecord& node) const {
  if (node.arity > kInline) return Key::wide_hash(node.op, node.payload, children_of(node));
  return Key::narrow_hash(node.op, node.payload, node.children[0], node.children[1],
                          node.arity == 2 && is_commutative(node.op));
}

[[gnu::always_inline]] inline bool EGraph::has_key(NodeId id, const Key& key) const {
  const NodeRecord& node = record(id);
  if (node.op != key.op || node.payload != key.payload || node.arity != key.arity) return false;
  if (key.arity > kInline) return std::equal(key.wide, key.wide + key.arity, children_of(node).data());
  return (node.children[0] == key.pair[0] && node.children[1] == key.pair[1]) ||
         (key.unordered && node.children[0] == key.pair[1] && node.children[1] == key.pair[0]);
}

[[gnu::always_inline]] inline NodeId EGraph::probe(const Key& key) const {
  return hashcons_.find(key.hash, [&](NodeId id) { return has_key(id, key); });
}

// Returns the first node with this hash, or kNoNode.
[[gnu::always_inline]] inline NodeId EGraph::prefetch_likely_node(uint32_t hash) const {
  const NodeId node = hashcons_.likely(hash);
  if (node != kNoNode) __builtin_prefetch(&record(node));
  return node;
}

}  // namespace satura
