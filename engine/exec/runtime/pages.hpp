#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace satura::exec {

// Zeroed memory that begins on a cache line. A large block comes straight from the system, in huge pages where it
// has them; it counts against the process only once touched, and goes back at once when freed.
using Pages = std::shared_ptr<std::byte>;

// Throws Error if there is not enough.
Pages allocate_pages(size_t bytes);

// A copy of `code` that can run but no longer be written. Null if the system forbids that.
Pages executable_pages(std::span<const std::byte> code);

}  // namespace satura::exec
