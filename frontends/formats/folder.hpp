#pragma once

#include <filesystem>
#include <optional>

namespace satura {

// Where a graph's side files are. A graph that came from memory has none.
using Folder = std::optional<std::filesystem::path>;

}  // namespace satura
