#include "engine/ir/operators/windows.hpp"

namespace satura::table {

std::vector<AttributeSpec> window_attributes(std::vector<AttributeSpec> own) {
  own.push_back(with_default("auto_pad", "NOTSET"));
  for (const std::string_view name : {"dilations", "pads", "strides"})
    own.push_back(omissible(name, AttributeKind::Ints));
  return own;
}

void state_window(const Window& window, Attributes& attributes) {
  attributes.set("strides", window.strides);
  attributes.set("dilations", window.dilations);
  Shape pads = window.pads_begin;
  pads.insert(pads.end(), window.pads_end.begin(), window.pads_end.end());
  if (!is_static(pads)) return attributes.erase("pads");
  attributes.set("pads", pads);
  attributes.set("auto_pad", "NOTSET");
  attributes.erase("output_shape");
}

Shape with_spatial(Dim batch, Dim channels, const Shape& spatial) {
  Shape shape = spatial;
  shape.insert(shape.begin(), {batch, channels});
  return shape;
}

int64_t volume(const Shape& shape) { return size_between(shape, 0, shape.size()); }

Shape window_corner(const Window& window, int64_t position) {
  Shape corner(window.rank());
  for (size_t axis = window.rank(); axis-- > 0; position /= window.output[axis]) {
    corner[axis] = position % window.output[axis] * window.strides[axis] - window.pads_begin[axis];
  }
  return corner;
}

std::vector<int64_t> tap_offsets(const Window& window, int64_t first, int64_t count) {
  const int64_t taps = element_count(window.kernel);
  std::vector<int64_t> offsets(count * taps);
  for (int64_t i = 0; i < count; ++i) {
    const Shape corner = window_corner(window, first + i);
    int64_t* const own = offsets.data() + i * taps;
    // Each axis spreads the offsets so far in place, so it works from the back.
    for (int64_t axis = 0, filled = 1; axis < std::ssize(corner); filled *= window.kernel[axis++]) {
      for (int64_t tap = filled * window.kernel[axis]; tap-- > 0;) {
        const int64_t outer = own[tap / window.kernel[axis]];
        const int64_t at = corner[axis] + tap % window.kernel[axis] * window.dilations[axis];
        own[tap] =
            outer == kInPadding || at < 0 || at >= window.input[axis] ? kInPadding : outer * window.input[axis] + at;
      }
    }
  }
  return offsets;
}

}  // namespace satura::table
