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

  void set_hash() {
    uint64_t state = mix_hash(0, index_of(op), payload);
    if (arity <= kInline) [[likely]] {
      const bool swap = unordered && pair[1] < pair[0];
      state = mix_hash(state, index_of(swap ? pair[1] : pair[0]), index_of(swap ? pair[0] : pair[1]));
    } else {
      for (uint32_t i = 0; i < arity; ++i) state = mix_hash(state, index_of(wide[i]), i);
    }
    hash = static_cast<uint32_t>(state);
  }
};

// A wide key points into `buffer`. Keys are set in place: copying one just after its fields were written stalls.
template <class Find>
[[gnu::always_inline]] inline void EGraph::set_key(Key& key, OpId op, uint32_t payload,
                                                   std::span<const ClassId> children, std::vector<ClassId>& buffer,
                                                   Find find) const {
  key.op = op;
  key.payload = payload;
  key.arity = static_cast<uint32_t>(children.size());
  key.unordered = key.arity == 2 && is_commutative(op);
  if (key.arity <= kInline) [[likely]] {
    key.pair[0] = key.arity > 0 ? find(children[0]) : kNoClass;
    key.pair[1] = key.arity > 1 ? find(children[1]) : kNoClass;
    key.wide = nullptr;
  } else {
    buffer.resize(key.arity);
    std::transform(children.begin(), children.end(), buffer.begin(), find);
    key.pair[0] = key.pair[1] = kNoClass;
    key.wide = buffer.data();
  }
  key.set_hash();
}

[[gnu::always_inline]] inline void EGraph::set_canonical_key(Key& key, OpId op, uint32_t payload,
                                                             std::span<const ClassId> children) {
  set_key(key, op, payload, children, key_buffer_, [this](ClassId id) { return sets_.find_and_compress(id); });
}

// A live node is in the hashcons under its children as stored, stale or not.
inline uint32_t EGraph::stored_hash(const NodeRecord& node) const {
  Key key{node.op,
          node.payload,
          {node.children[0], node.children[1]},
          node.arity,
          0,
          node.arity == 2 && is_commutative(node.op),
          children_of(node).data()};
  key.set_hash();
  return key.hash;
}

[[gnu::always_inline]] inline NodeId EGraph::probe(const Key& key) const {
  return hashcons_.find(key.hash, [&](NodeId id) {
    const NodeRecord& node = record(id);
    if (node.op != key.op || node.payload != key.payload || node.arity != key.arity) return false;
    if (key.arity > kInline) return std::equal(key.wide, key.wide + key.arity, children_of(node).data());
    return (node.children[0] == key.pair[0] && node.children[1] == key.pair[1]) ||
           (key.unordered && node.children[0] == key.pair[1] && node.children[1] == key.pair[0]);
  });
}

// False if no node has this hash.
[[gnu::always_inline]] inline bool EGraph::prefetch_likely_node(uint32_t hash) const {
  const NodeId node = hashcons_.likely(hash);
  if (node != kNoNode) __builtin_prefetch(&record(node));
  return node != kNoNode;
}

}  // namespace satura
