#include "engine/ir/positionwise.hpp"

#include <algorithm>
#include <map>

#include "engine/ir/dims.hpp"
#include "engine/ir/error.hpp"
#include "engine/ir/meaning.hpp"

namespace satura {
namespace {

using OperandAxes = std::optional<Shape>;

// One axis of the result of a use whose operands' ranks are known.
struct ResultAxis {
  const Attributes& attributes;
  OperandInfos operands;
  const Shape& result;
  int64_t axis;

  const Shape& shape(size_t operand) const { return *operands[operand]->type.shape; }
  int64_t rank(size_t operand) const { return std::ssize(shape(operand)); }
  std::optional<Shape> ints(size_t operand) const {
    const bool known = operand < operands.size() && operands[operand] != nullptr && operands[operand]->value;
    return known ? std::optional(operands[operand]->value.to_ints()) : std::nullopt;
  }
  Shape of_operand(size_t operand, int64_t own) const {
    Shape axes(operands.size(), kNoAxis);
    axes[operand] = own;
    return axes;
  }
  // The axis that broadcasts to this one, where `shift` more axes of the result precede the operand's first.
  int64_t broadcast_from(size_t operand, int64_t shift) const {
    const int64_t own = axis - shift;
    return own < 0 || (shape(operand)[own] == 1 && result[axis] != 1) ? kNoAxis : own;
  }
  int64_t broadcast_from(size_t operand) const { return broadcast_from(operand, std::ssize(result) - rank(operand)); }
  bool is_among(const Shape& axes) const {
    return std::ranges::count(axes, axis) + std::ranges::count(axes, axis - std::ssize(result)) > 0;
  }
};

OperandAxes elementwise_axes(const ResultAxis& use) {
  Shape axes;
  for (size_t i = 0; i < use.operands.size(); ++i) {
    axes.push_back(use.operands[i] != nullptr ? use.broadcast_from(i) : kNoAxis);
  }
  return axes;
}

// The axis stays whole if as many elements come before it and after it as did.
OperandAxes view_axes(const ResultAxis& use) {
  const auto before = [](const Shape& shape, int64_t axis) {
    return dims::product(Shape(shape.begin(), shape.begin() + axis));
  };
  const auto after = [](const Shape& shape, int64_t axis) {
    return dims::product(Shape(shape.begin() + axis + 1, shape.end()));
  };
  for (int64_t own = 0; own < use.rank(0); ++own) {
    if (same_dim(use.shape(0)[own], use.result[use.axis]) &&
        same_dim(before(use.shape(0), own), before(use.result, use.axis)) &&
        same_dim(after(use.shape(0), own), after(use.result, use.axis))) {
      return use.of_operand(0, own);
    }
  }
  return std::nullopt;
}

OperandAxes reduction_axes(const ResultAxis& use) {
  const OperandAxes reduced =
      use.attributes.find("axis") != nullptr ? Shape{use.attributes.integer("axis")} : use.ints(1);
  if (!reduced) return std::nullopt;
  if (use.rank(0) == std::ssize(use.result))
    return use.is_among(*reduced) ? OperandAxes() : use.of_operand(0, use.axis);
  int64_t own = use.axis;
  for (const int64_t gone : *reduced) own += gone <= own ? 1 : 0;
  return use.of_operand(0, own);
}

OperandAxes product_axes(const ResultAxis& use) {
  const int64_t rows = use.rank(0) > 1 ? 1 : 0;
  const int64_t batch = std::ssize(use.result) - rows - (use.rank(1) > 1 ? 1 : 0);
  if (use.axis >= batch + rows) return use.of_operand(1, use.rank(1) - 1);
  if (use.axis >= batch) return use.of_operand(0, use.rank(0) - 2);
  const auto of_batch = [&](size_t i) { return use.broadcast_from(i, batch - std::max<int64_t>(use.rank(i) - 2, 0)); };
  return Shape{of_batch(0), of_batch(1)};
}

// Those of the batch, and of a spatial axis on which a window is one pixel.
OperandAxes window_axes(const ResultAxis& use) {
  const auto is = [&](std::string_view name, int64_t place, int64_t wanted) {
    return use.attributes.find(name) != nullptr && use.attributes.ints(name)[place] == wanted;
  };
  const int64_t place = use.axis - 2;
  const bool is_pointwise = place >= 0 && is("kernel_shape", place, 1) && is("strides", place, 1) &&
                            is("pads", place, 0) && is("pads", place + use.rank(0) - 2, 0) &&
                            same_dim(use.shape(0)[use.axis], use.result[use.axis]);
  return use.axis == 0 || is_pointwise ? use.of_operand(0, use.axis) : OperandAxes();
}

OperandAxes pool_axes(const ResultAxis& use) { return use.axis == 1 ? use.of_operand(0, 1) : window_axes(use); }

template <int64_t kAxisOfFilters>
OperandAxes convolution_axes(const ResultAxis& use) {
  if (use.axis != 1) return window_axes(use);
  if (use.attributes.integer("group") != 1) return std::nullopt;
  Shape axes = use.of_operand(1, kAxisOfFilters);
  if (axes.size() > 2) axes[2] = 0;
  return axes;
}

OperandAxes gather_axes(const ResultAxis& use) {
  const int64_t into_indices = use.axis - use.attributes.integer("axis");
  if (into_indices < 0) return use.of_operand(0, use.axis);
  if (into_indices < use.rank(1)) return use.of_operand(1, into_indices);
  return use.of_operand(0, use.axis - use.rank(1) + 1);
}

template <size_t kOperand>
OperandAxes unless_listed(const ResultAxis& use) {
  const OperandAxes listed = use.ints(kOperand);
  return listed && !use.is_among(*listed) ? use.of_operand(0, use.axis) : OperandAxes();
}

OperandAxes pad_axes(const ResultAxis& use) {
  if (use.operands.size() > 3) return unless_listed<3>(use);
  const OperandAxes pads = use.ints(1);
  const bool stays = pads && (*pads)[use.axis] == 0 && (*pads)[use.axis + use.rank(0)] == 0;
  return stays ? use.of_operand(0, use.axis) : OperandAxes();
}

OperandAxes tile_axes(const ResultAxis& use) {
  const OperandAxes repeats = use.ints(1);
  return repeats && (*repeats)[use.axis] == 1 ? use.of_operand(0, use.axis) : OperandAxes();
}

OperandAxes concat_axes(const ResultAxis& use) {
  return use.axis != use.attributes.integer("axis") ? Shape(use.operands.size(), use.axis) : OperandAxes();
}

OperandAxes primitive_axes(const Operator& op, const ResultAxis& use) {
  static const std::map<std::string_view, OperandAxes (*)(const ResultAxis&)> by_name = {
      {"MatMul", product_axes},
      {"Conv", convolution_axes<0>},
      {"ConvTranspose", convolution_axes<1>},
      {"MaxPool", pool_axes},
      {"AveragePool", pool_axes},
      {"Gather", gather_axes},
      {"Slice", unless_listed<3>},
      {"CumSum", unless_listed<1>},
      {"Pad", pad_axes},
      {"Tile", tile_axes},
      {"Concat", concat_axes},
      {"Expand", [](const ResultAxis& at) -> OperandAxes { return at.of_operand(0, at.broadcast_from(0)); }},
      {"Transpose", [](const ResultAxis& at) -> OperandAxes { return Shape{at.attributes.ints("perm")[at.axis]}; }},
  };
  if (const auto found = by_name.find(op.name); found != by_name.end()) return found->second(use);
  if (op.family == Family::View) return view_axes(use);
  return op.family == Family::Reduction ? reduction_axes(use) : OperandAxes();
}

// Follows an axis back from the result of a body. Each value on the way is read along one axis, or else whole, and
// never in both ways. What is read whole must not depend on `size` either.
class BodyWalk {
 public:
  BodyWalk(const Graph& body, Dim size) : body_(body), size_(size), axes_(body.values().size()) {}

  OperandAxes input_axes(int64_t axis) {
    axes_[index_of(body_.outputs()[0].value)] = axis;
    for (auto node = body_.nodes().rbegin(); node != body_.nodes().rend(); ++node) {
      if (!pass_back(*node)) return std::nullopt;
    }
    Shape axes;
    for (const ValueId input : body_.inputs()) axes.push_back(axes_[index_of(input)].value_or(kNoAxis));
    return axes;
  }

 private:
  bool is_fixed(const Info& info) const {
    const auto varies = [&](Dim dim) {
      return dim == kUnknownDim || std::ranges::count(dims::variables(dim), size_) > 0;
    };
    return info.value || (info.dims && std::ranges::none_of(*info.dims, varies));
  }

  bool pass_back(const Node& node) {
    std::optional<int64_t> axis;
    for (const ValueId result : node.results) {
      if (result != kNoValue) axis = std::max(axis, axes_[index_of(result)]);
    }
    if (!axis) return true;
    if (node.op == nullptr || node.side_effect) return false;
    OperandAxes axes = Shape(node.operands.size(), kNoAxis);
    if (*axis != kNoAxis) {
      if (node.results.size() > 1 || !body_.type(node.results[0]).shape) return false;
      const Shape& shape = *body_.type(node.results[0]).shape;
      const auto infos = body_.operand_infos(node.operands);
      axes = operand_axes(*node.op, node.attributes, {infos.data(), infos.size()}, shape, *axis);
      // A value that is sized for the result, but made from no operand, is made whole.
      if (!axes) return node.op->name == "Range" && size_ == kUnknownDim;
      if (size_ != kUnknownDim && !has_size_only_at(shape, *axis)) return false;
    }
    const bool has_target = *axis != kNoAxis && (node.op->name == "Reshape" || node.op->name == "Expand");
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (node.operands[i] == kNoValue) continue;
      const Info& info = body_[node.operands[i]].info;
      if ((*axes)[i] == kNoAxis && (is_fixed(info) || (has_target && info.dims && i == 1))) continue;
      std::optional<int64_t>& own = axes_[index_of(node.operands[i])];
      if (own.value_or((*axes)[i]) != (*axes)[i]) return false;
      own = (*axes)[i];
    }
    return true;
  }

  bool has_size_only_at(Shape shape, int64_t axis) const {
    if (std::exchange(shape[axis], 1) != size_) return false;
    return is_fixed({.dims = std::make_shared<const Shape>(std::move(shape))});
  }

  const Graph& body_;
  Dim size_;
  std::vector<std::optional<int64_t>> axes_;  // by value; absent if nothing reads it
};

// The body is built for the sizes at hand, and may have used them as numbers. So the axes that it suggests are given a
// symbolic size, and must then show again.
OperandAxes body_axes(const Meaning& meaning, const ResultAxis& use) {
  const auto walk = [&](OperandInfos operands, Dim size) {
    const auto body = meaning.body(use.attributes, operands, 1);
    return body ? BodyWalk(*body, size).input_axes(use.axis) : std::nullopt;
  };
  const OperandAxes suggested = walk(use.operands, kUnknownDim);
  if (!suggested || std::ranges::count(*suggested, kNoAxis) == std::ssize(*suggested)) return std::nullopt;
  static const Dim size = named_dim(std::string_view("\0positions", 10));
  std::vector<Info> infos(use.operands.size());
  std::vector<const Info*> operands(use.operands.begin(), use.operands.end());
  for (size_t i = 0; i < operands.size(); ++i) {
    if ((*suggested)[i] == kNoAxis) continue;
    infos[i].type = operands[i]->type;
    (*infos[i].type.shape)[(*suggested)[i]] = size;
    operands[i] = &infos[i];
  }
  return walk(operands, size) == suggested ? suggested : std::nullopt;
}

}  // namespace

std::optional<Shape> operand_axes(const Operator& op, const Attributes& attributes, OperandInfos operands,
                                  const Shape& result, size_t axis) {
  const auto has_rank = [](const Info* operand) { return operand == nullptr || operand->type.shape; };
  if (operands.empty() || !std::ranges::all_of(operands, has_rank)) return std::nullopt;
  const ResultAxis use{attributes, operands, result, static_cast<int64_t>(axis)};
  if (op.family == Family::Elementwise) return elementwise_axes(use);
  if (op.meaning == nullptr) return primitive_axes(op, use);
  try {
    return body_axes(*op.meaning, use);
  } catch (const Error&) {  // the body needs the size as a number
    return std::nullopt;
  }
}

}  // namespace satura
