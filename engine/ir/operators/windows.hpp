#pragma once

#include "engine/ir/operators/support.hpp"
#include "engine/ir/window.hpp"

// What convolutions and pools share.
namespace satura::table {

inline constexpr int64_t kInPadding = -1;

// `own`, and the attributes that every window has.
std::vector<AttributeSpec> window_attributes(std::vector<AttributeSpec> own);
// Writes what `window` says into the attributes, as far as it is known.
void state_window(const Window& window, Attributes& attributes);
Shape with_spatial(Dim batch, Dim channels, const Shape& spatial);

// The product of all entries.
int64_t volume(const Shape& shape);
// Where the window at `position` of the output begins along each axis of the input.
Shape window_corner(const Window& window, int64_t position);
// For each tap of `count` windows from `first` on, its offset in a plane of the input, or kInPadding.
std::vector<int64_t> tap_offsets(const Window& window, int64_t first, int64_t count);

}  // namespace satura::table
