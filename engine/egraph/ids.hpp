#pragma once

#include <cstddef>
#include <cstdint>

namespace satura {

// Class and node ids count up from zero and are never reused, so they can index side vectors.
enum class ClassId : uint32_t {};
enum class NodeId : uint32_t {};
// An operator of the user's language. Any small numbers will do, and one operator may have several arities.
enum class OpId : uint32_t {};

inline constexpr ClassId kNoClass{UINT32_MAX};
inline constexpr NodeId kNoNode{UINT32_MAX};

constexpr size_t index_of(ClassId id) { return static_cast<size_t>(id); }
constexpr size_t index_of(NodeId id) { return static_cast<size_t>(id); }
constexpr size_t index_of(OpId id) { return static_cast<size_t>(id); }

}  // namespace satura
