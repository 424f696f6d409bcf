#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/exec/fused/program.hpp"

namespace satura::exec {

// The signature of generated code. There is at least one row.
using LoopFunction = void (*)(const Cursor* streams, int64_t rows, int64_t columns);

struct LoopShape {
  int64_t columns;         // of a typical call; any number works
  bool streaming = false;  // stores bypass the caches, and must be aligned to a vector
};

// Collects the x86 machine code of fused loops as plain bytes that run at any address.
class CodeBuffer {
 public:
  // `lanes` selects AVX-512 (16) or AVX2 (8). For any other, and on other processors, nothing is generated.
  explicit CodeBuffer(int lanes) : lanes_(lanes) {}

  // The offset of a LoopFunction for `routine`, unless it needs the interpreter. Equal routines share their code.
  std::optional<size_t> add(const Routine& routine, LoopShape shape);
  const std::vector<std::byte>& bytes() const { return bytes_; }

 private:
  int lanes_;
  std::vector<std::byte> bytes_;
  std::unordered_map<std::string, size_t> offsets_;
};

}  // namespace satura::exec
