#include "engine/egraph/egraph.hpp"

#include <stdexcept>
#include <utility>

#include "engine/egraph/key.hpp"
#include "engine/egraph/proofs.hpp"

namespace satura {

EGraph::EGraph(Analysis* analysis) : analysis_(analysis) {}
EGraph::EGraph(EGraph&&) noexcept = default;
EGraph& EGraph::operator=(EGraph&&) noexcept = default;
EGraph::~EGraph() = default;

void EGraph::declare_commutative(OpId op) {
  if (is_commutative(op)) return;
  if (std::any_of(nodes_.begin(), nodes_.end(), [op](const NodeRecord& node) { return node.op == op; })) {
    throw std::logic_error("an operator must be declared commutative before it is used");
  }
  commutative_.resize(std::max(commutative_.size(), index_of(op) + 1));
  commutative_[index_of(op)] = 1;
}

void EGraph::record_proofs() {
  if (!nodes_.empty()) throw std::logic_error("proofs must be recorded from the first node on");
  proofs_ = std::make_unique<Proofs>();
}

NodeId EGraph::lookup(OpId op, uint32_t payload, std::span<const ClassId> children) const {
  std::vector<ClassId> buffer;
  return probe(make_key(op, payload, children, buffer, [this](ClassId id) { return find(id); }));
}

NodeId EGraph::add_node(OpId op, uint32_t payload, std::span<const ClassId> children) {
  const Key key = canonical_key(op, payload, children);
  NodeId node = probe(key);
  if (node == kNoNode) node = found_class(key);
  if (proofs_) proofs_->trace(node);
  return node;
}

void EGraph::add_many(OpId op, uint32_t payload, size_t arity, std::span<const ClassId> children,
                      std::span<ClassId> classes) {
  const auto key_at = [&](size_t i) { return canonical_key(op, payload, children.subspan(i * arity, arity)); };
  if (arity > kInline) {
    for (size_t i = 0; i < classes.size(); ++i) add_one(key_at(i), classes[i]);
    return;
  }
  constexpr size_t kInFlight = 64;
  Key keys[kInFlight];
  for (size_t first = 0; first < classes.size(); first += kInFlight) {
    const size_t count = std::min(kInFlight, classes.size() - first);
    for (size_t i = 0; i < count; ++i) {
      keys[i] = key_at(first + i);
      hashcons_.prefetch(keys[i].hash);
    }
    const size_t absorbed = class_bound() - class_count_;
    for (size_t i = 0; i < count; ++i) {
      if (class_bound() - class_count_ != absorbed) keys[i] = key_at(first + i);
      add_one(keys[i], classes[first + i]);
    }
  }
}

[[gnu::always_inline]] inline void EGraph::add_one(const Key& key, ClassId& id) {
  NodeId node = probe(key);
  if (node == kNoNode) {
    // With no facts to make and no proof to record, the node needs no class of its own on the way.
    if (id != kNoClass && analysis_ == nullptr && !proofs_) {
      link(append(key, sets_.find_and_compress(id)), key);
      ++merge_count_;
      return;
    }
    node = found_class(key);
  }
  const ClassId owner = record(node).owner;
  if (id == kNoClass) {
    id = owner;
  } else if (id != owner && sets_.find_and_compress(id) != owner) {
    merge(id, owner);
  }
}

// Stores a node that nothing refers to yet.
NodeId EGraph::append(const Key& key, ClassId owner) {
  constexpr size_t kMaxArity = size_t{1} << 28;
  if (key.arity >= kMaxArity || std::max(nodes_.size(), uses_.size()) + key.arity >= kEnd / 2) {
    throw std::length_error("the e-graph has outgrown its 32-bit ids; set a lower node limit");
  }
  const auto node = static_cast<NodeId>(nodes_.size());
  const ClassId first = key.arity <= kInline ? key.pair[0] : static_cast<ClassId>(spilled_.size());
  if (key.arity > kInline) spilled_.insert(spilled_.end(), key.wide, key.wide + key.arity);
  nodes_.push_back({key.op, key.payload, {first, key.pair[1]}, key.arity, 0, owner, kNoNode, node});
  return node;
}

NodeId EGraph::found_class(const Key& key) {
  const auto id = static_cast<ClassId>(classes_.size());
  const NodeId node = append(key, id);
  classes_.emplace_back();
  sets_.add();
  if (analysis_ != nullptr) {
    try {
      analysis_->make(*this, id, node);
    } catch (...) {
      nodes_.pop_back();
      classes_.pop_back();
      sets_.remove_last();
      throw;
    }
    to_modify_.push_back(id);
  }
  ++class_count_;
  link(node, key);
  if (proofs_) proofs_->add_founder(node, key.children());
  return node;
}

// Enters a node in the hashcons, in its class, and among its children's parents.
void EGraph::link(NodeId node, const Key& key) {
  hashcons_.insert(key.hash, node);
  ++node_count_;
  ClassRecord& owner = classes_[index_of(record(node).owner)];
  ++owner.weight;
  splice(owner, node);
  for (const ClassId child : key.children()) {
    ClassRecord& used = classes_[index_of(child)];
    uses_.push_back({node, used.first_use});
    used.first_use = static_cast<uint32_t>(uses_.size() - 1);
    ++used.weight;
  }
}

// Appends the list of nodes that starts at `first` to the class's own.
void EGraph::splice(ClassRecord& owner, NodeId first) {
  if (owner.first_node == kNoNode) {
    owner.first_node = first;
    return;
  }
  NodeId& last = record(owner.first_node).previous;
  record(last).next = first;
  std::swap(last, record(first).previous);
}

EGraph::Changes EGraph::take_changes() {
  for (const NodeId node : changes_.nodes) record(node).flags &= ~kChanged;
  return std::exchange(changes_, {changes_.serial + 1, node_bound(), {}});
}

}  // namespace satura
