// Slice and Pad, which move the borders of a tensor.
#include <array>

#include "engine/ir/dims.hpp"
#include "engine/ir/limits.hpp"
#include "engine/ir/operators/support.hpp"

namespace satura::table {
namespace {

// What a Slice says of one axis. Each may be a symbol, unless the operand that it comes from is known.
struct Cut {
  int64_t start;
  int64_t end;
  int64_t step;
};

// A bound as a position from `least` up to `size + least`. Negative ones count from the end.
Dim clamped_bound(Dim bound, Dim size, Dim least) {
  const Dim most = dims::add(size, least);
  if (!is_symbol(bound) && bound >= limits::kTensorElements) return most;
  if (!is_symbol(bound) && bound <= -limits::kTensorElements) return least;
  const std::optional<bool> from_end = dims::less(bound, 0);
  if (!from_end) return kUnknownDim;
  return *from_end ? dims::max(dims::add(bound, size), least) : dims::min(bound, most);
}

// The size that a cut leaves where the size or a bound is symbolic.
Dim symbolic_cut_size(Dim size, const Cut& cut) {
  if (is_symbol(cut.step)) return kUnknownDim;
  if (cut.step < 0)
    return cut.step == -1 && cut.start == -1 && clamped_bound(cut.end, size, -1) == -1 ? size : kUnknownDim;
  const Dim length = dims::subtract(clamped_bound(cut.end, size, 0), clamped_bound(cut.start, size, 0));
  return dims::ceil_divide(dims::max(length, 0), cut.step);
}

// ONNX Runtime takes the largest integer for "to the end", even where the step is negative.
bool ends_backwards_at_largest(const Shape& ends, const Shape& steps) {
  for (size_t i = 0; i < ends.size(); ++i) {
    if (!is_symbol(steps[i]) && steps[i] < 0 && (ends[i] == INT64_MAX || ends[i] == INT32_MAX)) return true;
  }
  return false;
}

// The one spelling of a range: its end is just past its last position.
Cut tight_cut(int64_t size, const SliceRange& range) {
  if (range.count == 0) return {0, 0, 1};
  if (range.count == 1) return {range.start, range.start + 1, 1};
  const int64_t end = range.start + (range.count - 1) * range.step + (range.step > 0 ? 1 : -1);
  return {range.start, end < 0 ? -size - 1 : end, range.step};
}

// Starts, ends, axes and steps, with the defaults of the last two; nothing if their length is unknown.
std::optional<std::array<Shape, 4>> slice_lists(OperandInfos operands) {
  std::array<Shape, 4> lists;
  for (size_t i = 0; i < lists.size(); ++i) {
    const Info* operand = operand_at(operands, i + 1);
    std::optional<Shape> list = known_ints(operand);
    if (operand == nullptr) list = i == 2 ? all_axes(lists[0].size()) : Shape(lists[0].size(), 1);
    if (!list) list = symbolic_ints(*operand);
    if (!list) return std::nullopt;
    lists[i] = *list;
    if (list->size() != lists[0].size()) {
      misuse("needs starts, ends, axes and steps of one shape, but got {} and {}", to_string(lists[0]),
             to_string(*list));
    }
  }
  if (contains(lists[3], 0)) misuse("needs steps other than 0");
  return lists;
}

void infer_slice(OperandInfos operands, Resolved& use) {
  for (const Info* list : operands.subspan(1)) require_int_list(list, "starts, ends, axes and steps");
  const Shape* from = shape_of(operands[0]);
  use.results[0].type = {operands[0]->type.dtype, same_rank(from)};
  const auto lists = slice_lists(operands);
  use.disputed = lists && ends_backwards_at_largest((*lists)[1], (*lists)[3]);
  if (from == nullptr || !lists || !is_static((*lists)[2])) return;
  const bool known =
      std::ranges::all_of(operands.subspan(1), [](const Info* list) { return list == nullptr || known_ints(list); });
  const Shape axes = normal_axes((*lists)[2], from->size());
  Shape& shape = use.results[0].type.shape.emplace(*from);
  std::array<Shape, 4> normal;
  for (const int64_t axis : sorted_axes(axes, shape.size())) {
    const auto i = std::find(axes.begin(), axes.end(), axis) - axes.begin();
    Cut cut{(*lists)[0][i], (*lists)[1][i], (*lists)[3][i]};
    if (!is_symbol(shape[axis]) && (known || is_static({cut.start, cut.end, cut.step}))) {
      const SliceRange range = slice_range(shape[axis], cut.start, cut.end, cut.step);
      cut = tight_cut(shape[axis], range);
      shape[axis] = range.count;
    } else {
      const bool false_symbol =
          (operands[1]->value && is_symbol(cut.start)) || (operands[2]->value && is_symbol(cut.end));
      shape[axis] = false_symbol ? kUnknownDim : symbolic_cut_size(shape[axis], cut);
    }
    const std::array entries{cut.start, cut.end, axis, cut.step};
    for (size_t list = 0; list < normal.size(); ++list) normal[list].push_back(entries[list]);
  }
  if (!known) return;
  for (size_t list = 0; list < normal.size(); ++list) set_operand(operands, use, list + 1, Tensor::ints(normal[list]));
}

void evaluate_slice(const Attributes&, Operands operands, Results results) {
  const auto ranges = slice_ranges(operands[0].shape(), operands[1], operands[2], operands[3], operands[4]);
  Layout source{strides_of(operands[0].shape())};
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    source.offset += ranges[axis].start * source.strides[axis];
    source.strides[axis] *= ranges[axis].step;
  }
  copy_block(results[0].shape(), operands[0], source, results[0]);
}

// Two entries for every axis, the beginnings first; nothing if the axes are unknown.
std::optional<Shape> full_pads(OperandInfos operands, size_t rank) {
  const Info* given_axes = operand_at(operands, 3);
  const std::optional<Shape> stated = given_axes != nullptr ? known_ints(given_axes) : all_axes(rank);
  if (!stated) return std::nullopt;
  const Shape axes = normal_axes(*stated, rank);
  const Shape pads = symbolic_ints(*operands[1]).value_or(unknown_dims(2 * axes.size()));
  if (pads.size() != 2 * axes.size()) {
    misuse("needs {} pads, two for each padded axis of its operand's shape, but got {}", 2 * axes.size(),
           to_string(pads));
  }
  Shape full(2 * rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    full[axes[i]] = pads[i];
    full[axes[i] + rank] = pads[i + axes.size()];
  }
  return full;
}

void infer_pad(OperandInfos operands, Resolved& use) {
  require_choice(use.attributes, "mode", {"constant", "reflect", "edge", "wrap"});
  require_int_list(operands[1], "pads");
  require_int_list(operand_at(operands, 3), "axes");
  const Shape* from = shape_of(operands[0]);
  Type& type = use.results[0].type;
  type = {common_type(std::array{operands[0], operand_at(operands, 2)}, Types::Any), same_rank(from)};
  if (use.attributes.text("mode") == "constant") {
    require_single(operand_at(operands, 2), "its value");
    set_scalar_operand(operands, use, 2, type.dtype, 0);
  } else {
    set_operand(operands, use, 2, {});
  }
  const std::optional<Shape> pads = from != nullptr ? full_pads(operands, from->size()) : std::nullopt;
  if (!pads) return;
  Shape& shape = type.shape.emplace(*from);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = dim_sum(shape[axis], dim_sum((*pads)[axis], (*pads)[axis + shape.size()]));
  }
  if (!is_static(*pads)) return;
  if (std::ranges::any_of(
          *pads, [](int64_t pad) { return pad > limits::kTensorElements || pad < -limits::kTensorElements; })) {
    misuse("has pads {}, beyond the limit of {} elements", to_string(*pads), limits::kTensorElements);
  }
  set_operand(operands, use, 1, Tensor::ints(*pads));
  set_operand(operands, use, 3, {});
}

// The position in [0, size) whose element `mode` repeats at `position`.
int64_t padding_source(std::string_view mode, int64_t position, int64_t size) {
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t period = mode == "wrap" ? size : 2 * (size - 1);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

// Fills the borders of one axis from its interior, [first, first + size).
void fill_borders(std::string_view mode, Tensor& padded, size_t axis, int64_t first, int64_t size) {
  const auto [outer, length, inner] = split_at(padded.shape(), axis);
  const Shape strides{length * inner, 1};
  for (int64_t position = 0; position < length; ++position) {
    const int64_t source = first + padding_source(mode, position - first, size);
    if (source != position)
      copy_block({outer, inner}, padded, {strides, source * inner}, padded, {strides, position * inner});
  }
}

// Negative pads crop first, so what they remove is never repeated.
void evaluate_pad(const Attributes& attributes, Operands operands, Results results) {
  Tensor& padded = results[0];
  if (padded.size() == 0) return;
  const std::string& mode = attributes.text("mode");
  const Shape pads = operands[1].to_ints();
  Shape kept = operands[0].shape();
  Layout source{strides_of(kept)};
  Layout target{strides_of(padded.shape())};
  if (mode == "constant") broadcast_into(operands[2], padded);
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    const int64_t cropped = std::max<int64_t>(-pads[axis], 0);
    kept[axis] += std::min<int64_t>(pads[axis + kept.size()], 0) - cropped;
    if (kept[axis] <= 0 && mode == "constant") return;
    if (kept[axis] <= 0)
      misuse("has nothing to repeat along axis {} of the shape {}", axis, to_string(operands[0].shape()));
    source.offset += cropped * source.strides[axis];
    target.offset += (pads[axis] + cropped) * target.strides[axis];
  }
  copy_block(kept, operands[0], source, padded, target);
  if (mode == "constant") return;
  for (size_t axis = 0; axis < kept.size(); ++axis)
    fill_borders(mode, padded, axis, std::max<int64_t>(pads[axis], 0), kept[axis]);
}

}  // namespace

std::vector<Operator> slicing_operators() {
  return {
      movement({.name = "Slice",
                .min_operands = 3,
                .max_operands = 5,
                .shape_operands = {1, 2, 3, 4},
                .infer = infer_slice,
                .evaluate = evaluate_slice,
                .copied_operands = 1}),
      movement({.name = "Pad",
                .min_operands = 2,
                .max_operands = 4,
                .attributes = {with_default("mode", "constant")},
                .shape_operands = {1, 3},
                .infer = infer_pad,
                .evaluate = evaluate_pad}),
  };
}

}  // namespace satura::table
