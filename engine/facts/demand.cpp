// Which classes of the source are needed whole. A Slice or a Gather that moved into one would only add work.

#include <algorithm>
#include <map>

#include "engine/facts/tensor_egraph.hpp"
#include "engine/ir/positionwise.hpp"

namespace satura {
namespace {

// A bit for each axis.
using AxisSet = uint32_t;
constexpr AxisSet kAllAxes = ~AxisSet{0};
constexpr AxisSet only(int64_t axis) { return AxisSet{1} << axis; }

// What readers leave unread of a value.
struct Demand {
  AxisSet partial = 0;
  AxisSet widened = 0;  // of these, the axes on which a window has changed the range
};

// The demands of all the readers of one class.
class Readers {
 public:
  void add(Demand demand) {
    total_ = {total_.partial & demand.partial, total_.widened | demand.widened};
    ++count_;
  }
  void add_range(int64_t axis, int64_t start, int64_t end) { ranges_[axis].emplace_back(start, end); }

  // Readers with windows of their own would each compute their own part, and on a chain of such forks the parts would
  // multiply.
  Demand total(const std::optional<Shape>& shape) {
    if (count_ == 0) return {};
    if (count_ > 1) total_.partial &= ~total_.widened;
    if (!shape) return total_;
    for (auto& [axis, ranges] : ranges_) {
      std::ranges::sort(ranges);
      int64_t covered = 0;
      for (const auto& [start, end] : ranges) covered = start <= covered ? std::max(covered, end) : covered;
      if (covered == (*shape)[axis]) total_.partial &= ~only(axis);
    }
    AxisSet long_axes = 0;
    for (int64_t axis = 0; axis < std::ssize(*shape); ++axis) long_axes |= (*shape)[axis] != 1 ? only(axis) : 0;
    return {total_.partial & long_axes, total_.widened};
  }

 private:
  Demand total_{kAllAxes};
  size_t count_ = 0;
  std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>> ranges_;
};

// Where the use does not act position by position, some other rule may still take a part of it, so all is left open.
std::vector<Demand> demands_of(const Operator& op, const Attributes& attributes, OperandInfos operands,
                               const std::optional<Shape>& result, Demand demand) {
  const auto open = [&] {
    return std::vector<Demand>(operands.size(), {kAllAxes, demand.widened != 0 ? kAllAxes : 0});
  };
  std::vector<Demand> demands(operands.size());
  if (demand.partial == 0) return demands;
  if (!result) return open();
  for (int64_t axis = 0; axis < std::ssize(*result); ++axis) {
    if ((demand.partial & only(axis)) == 0) continue;
    const std::optional<Shape> axes = operand_axes(op, attributes, operands, *result, axis);
    if (!axes && attributes.find("kernel_shape") == nullptr) return open();
    if (!axes) {
      demands[0] = {demands[0].partial | only(axis), demands[0].widened | only(axis)};
      continue;
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      if ((*axes)[i] == kNoAxis) continue;
      demands[i].partial |= only((*axes)[i]);
      if ((demand.widened & only(axis)) != 0) demands[i].widened |= only((*axes)[i]);
    }
  }
  return demands;
}

// The axes on which a Slice or a Gather leaves something out.
AxisSet selected_axes(const Operator& op, const Attributes& attributes, OperandInfos operands, Readers& readers) {
  if (operands.empty() || operands[0] == nullptr || !operands[0]->type.shape) return 0;
  if (op.name == "Gather") return only(attributes.integer("axis"));
  const auto is_known = [](const Info* list) { return list != nullptr && list->value; };
  if (op.name != "Slice" || operands.size() < 4 || !is_known(operands[3])) return 0;
  const bool has_ranges = operands.size() == 5 && std::ranges::all_of(operands.subspan(1), is_known);
  const int64_t rank = std::ssize(*operands[0]->type.shape);
  AxisSet selected = 0;
  const Shape axes = operands[3]->value.to_ints();
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto entry = [&](size_t list) { return operands[list]->value.to_ints()[i]; };
    const int64_t axis = (axes[i] + rank) % rank;
    selected |= only(axis);
    if (has_ranges && entry(4) == 1) readers.add_range(axis, entry(1), entry(2));
  }
  return selected;
}

}  // namespace

void TensorEGraph::mark_whole_axes() {
  const auto selects = [&](NodeId node) {
    return op(node) != nullptr &&
           (op(node)->name == "Slice" || op(node)->name == "Gather" || op(node)->name == "Split");
  };
  bool has_selection = false;
  for (const NodeId node : egraph_.nodes()) has_selection |= selects(node);
  if (!has_selection) {
    for (ClassData& known : classes_) known.whole_axes = kAllAxes;
    return;
  }
  std::vector<Readers> readers(egraph_.class_bound());
  std::vector<size_t> results_read(egraph_.class_bound());
  for (const Root& root : roots_) readers[index_of(root.id)].add({});
  for (auto number = static_cast<uint32_t>(egraph_.node_bound()); number-- > 0;) {
    const NodeId node{number};
    const ClassId id = egraph_.class_of(node);
    const Demand demand = readers[index_of(id)].total(facts(id).type().shape);
    data(id).whole_axes = ~demand.partial;
    const auto children = egraph_.children(node);
    if (children.empty() || facts(id).is_constant() || facts(id).info.dims) continue;
    partly_read_count_ += demand.partial != 0 ? 1 : 0;
    Readers& of_first = readers[index_of(children[0])];
    const auto operands = operand_facts(node);
    const auto infos = infos_of({operands.data(), operands.size()});
    std::vector<Demand> demands(children.size());
    if (kind(node) == NodeKind::Result) {
      demands[0] = demand;
      ++results_read[index_of(children[0])];
    } else if (kind(node) == NodeKind::Tuple && selects(node)) {
      const AxisSet split = infos[0]->type.shape ? only(attributes(node).integer("axis")) : 0;
      demands[0] = {demand.partial | (results_read[index_of(id)] < result_count(node) ? split : 0), demand.widened};
    } else if (op(node) != nullptr) {
      demands = demands_of(*op(node), attributes(node), {infos.data(), infos.size()}, facts(id).type().shape, demand);
      demands[0].partial |= selected_axes(*op(node), attributes(node), {infos.data(), infos.size()}, of_first);
    }
    for (size_t i = 0; i < children.size(); ++i) readers[index_of(children[i])].add(demands[i]);
  }
}

}  // namespace satura
