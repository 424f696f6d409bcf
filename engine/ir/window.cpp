#include "engine/ir/window.hpp"

#include <algorithm>

#include "engine/ir/dims.hpp"
#include "engine/ir/misuse.hpp"

namespace satura {
namespace {

// Keeps the products of an attribute and a size from overflowing.
constexpr int64_t kLargestWindowAttribute = int64_t{1} << 26;

enum class AutoPad : uint8_t { NotSet, Valid, SameUpper, SameLower };

AutoPad auto_pad_of(const Attributes& attributes) {
  if (attributes.find("auto_pad") == nullptr) return AutoPad::NotSet;
  const std::string& name = attributes.text("auto_pad");
  if (name == "NOTSET" || name.empty()) return AutoPad::NotSet;
  if (name == "VALID") return AutoPad::Valid;
  if (name == "SAME_UPPER") return AutoPad::SameUpper;
  if (name == "SAME_LOWER") return AutoPad::SameLower;
  misuse("needs auto_pad to be NOTSET, VALID, SAME_UPPER or SAME_LOWER, but it is \"{}\"", name);
}

bool is_same(AutoPad mode) { return mode == AutoPad::SameUpper || mode == AutoPad::SameLower; }

// A list of `count` entries, each `least` or more, which is also their default.
Shape window_list(const Attributes& attributes, std::string_view name, size_t count, int64_t least) {
  if (attributes.find(name) == nullptr) return Shape(count, least);
  const Ints& list = attributes.ints(name);
  if (list.size() != count) {
    misuse("needs {} entries in {} for its input's shape, but has {}", count, name, to_string(list));
  }
  for (const int64_t entry : list) {
    if (entry < least) misuse("needs {} of {} or more, but has {}", name, least, entry);
    if (entry > kLargestWindowAttribute)
      misuse("has {} in {}, beyond the limit of {}", entry, name, kLargestWindowAttribute);
  }
  return list;
}

// All but `output`, as the attributes state it.
Window stated_window(const Attributes& attributes, const Shape& input) {
  if (input.size() < 3)
    misuse("needs an input of shape [N, C, ...] with a spatial axis, but it is {}", to_string(input));
  const size_t rank = input.size() - 2;
  const Shape pads =
      auto_pad_of(attributes) == AutoPad::NotSet ? window_list(attributes, "pads", 2 * rank, 0) : Shape(2 * rank, 0);
  return {.input = Shape(input.begin() + 2, input.end()),
          .kernel = window_list(attributes, "kernel_shape", rank, 1),
          .strides = window_list(attributes, "strides", rank, 1),
          .dilations = window_list(attributes, "dilations", rank, 1),
          .pads_begin = Shape(pads.begin(), pads.begin() + rank),
          .pads_end = Shape(pads.begin() + rank, pads.end())};
}

// A negative total, which only a ConvTranspose has, extends the end.
void share_padding(Window& window, size_t axis, Dim total, AutoPad mode) {
  if (is_symbol(total)) {
    window.pads_begin[axis] = window.pads_end[axis] = kUnknownDim;
    return;
  }
  window.pads_begin[axis] = std::max<int64_t>(mode == AutoPad::SameUpper ? total / 2 : total - total / 2, 0);
  window.pads_end[axis] = total - window.pads_begin[axis];
}

Dim same_padding(const Window& window, size_t axis) {
  const Dim size = window.input[axis];
  const int64_t stride = window.strides[axis];
  if (stride == 1 || window.extent(axis) == 1) return window.extent(axis) - 1;
  if (is_symbol(size)) return kUnknownDim;
  return std::max<int64_t>(window.extent(axis) - (size % stride == 0 ? stride : size % stride), 0);
}

Dim slid_size(const Window& window, size_t axis, bool ceil_mode) {
  const Dim size = window.input[axis];
  const int64_t stride = window.strides[axis];
  if (is_symbol(window.pads_begin[axis])) return dims::ceil_divide(size, stride);
  const int64_t growth = window.pads_begin[axis] + window.pads_end[axis] - window.extent(axis);
  if (is_symbol(size) && ceil_mode && stride > 1) return kUnknownDim;
  if (is_symbol(size)) {
    const Dim count = dims::floor_divide(dims::add(size, growth + stride), stride);
    return growth >= -1 ? count : dims::max(count, stride == 1 ? 0 : dims::min(size, 1));
  }
  const int64_t room = size + growth + (ceil_mode ? stride - 1 : 0);
  if (room < 0 && size == 0) return 0;
  if (room <= -stride) {
    misuse("needs a window that fits its padded input, but the spatial shape is {} and kernel_shape is {}",
           to_string(window.input), to_string(window.kernel));
  }
  const int64_t last = room / stride;
  const bool starts_in_padding = last * stride >= size + window.pads_begin[axis];
  return ceil_mode && starts_in_padding ? last : last + 1;
}

Dim spread_size(const Window& window, size_t axis) {
  const Dim size = window.input[axis];
  const int64_t growth = window.extent(axis) - window.pads_begin[axis] - window.pads_end[axis];
  if (is_symbol(size)) return dims::add(dims::multiply(dims::subtract(size, 1), window.strides[axis]), growth);
  const int64_t spread = (size - 1) * window.strides[axis] + growth;
  if (spread < 0) misuse("has pads that leave a negative size, for the spatial shape {}", to_string(window.input));
  return spread;
}

// The spatial part of output_shape, which some exporters write with N and C in front.
Shape stated_output(const Attributes& attributes, size_t rank) {
  Ints sizes = attributes.ints("output_shape");
  if (sizes.size() == rank + 2) sizes.erase(sizes.begin(), sizes.begin() + 2);
  return window_list({{"output_shape", sizes}}, "output_shape", rank, 0);
}

}  // namespace

Window window_of(const Attributes& attributes, const Shape& input) {
  Window window = stated_window(attributes, input);
  const AutoPad mode = auto_pad_of(attributes);
  const bool ceil_mode = attributes.find("ceil_mode") != nullptr && attributes.integer("ceil_mode") != 0;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    if (is_same(mode)) share_padding(window, axis, same_padding(window, axis), mode);
    window.output.push_back(slid_size(window, axis, ceil_mode));
  }
  return window;
}

bool is_disputed(const Attributes& attributes, const Window& window, bool is_pool) {
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim size = window.input[axis];
    const int64_t stride = window.strides[axis];
    const int64_t extent = window.extent(axis);
    if (is_same(auto_pad_of(attributes))) {
      const int64_t last_step = is_symbol(size) || size % stride == 0 ? stride : size % stride;
      if (extent + 1 < last_step || (is_pool && extent > window.kernel[axis])) return true;
    } else if (size > 0 && size + window.pads_begin[axis] + window.pads_end[axis] < extent) {
      if (attributes.find("ceil_mode") == nullptr || attributes.integer("ceil_mode") == 0) return true;
    }
  }
  return false;
}

Window transposed_window_of(const Attributes& attributes, const Shape& input) {
  Window window = stated_window(attributes, input);
  const AutoPad mode = auto_pad_of(attributes);
  const Shape extra = window_list(attributes, "output_padding", window.rank(), 0);
  const bool stated = attributes.find("output_shape") != nullptr;
  if (stated) window.output = stated_output(attributes, window.rank());
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim size = window.input[axis];
    const int64_t overhang = window.extent(axis) + extra[axis] - window.strides[axis];
    if (stated) {
      share_padding(window, axis,
                    is_symbol(size) ? kUnknownDim : size * window.strides[axis] + overhang - window.output[axis], mode);
    } else if (is_same(mode)) {
      share_padding(window, axis, std::max<int64_t>(overhang, 0), mode);
    }
    if (!is_symbol(window.pads_end[axis])) window.pads_end[axis] -= extra[axis];
    if (!stated) window.output.push_back(spread_size(window, axis));
  }
  return window;
}

}  // namespace satura
