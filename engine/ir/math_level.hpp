#pragma once

#include <cstdint>
#include <string_view>

namespace satura {

// What a rewrite may change. Each level admits those before it.
enum class MathLevel : uint8_t {
  Exact,   // nothing but a NaN's payload
  Finite,  // also the sign of a zero, and results that would have been NaN or infinite
  Real,    // also rounding
};

constexpr std::string_view to_string(MathLevel level) {
  return level == MathLevel::Exact ? "exact" : level == MathLevel::Finite ? "finite" : "real";
}

}  // namespace satura
