#pragma once

#include "engine/exec/kernels/kernel.hpp"

namespace satura::exec {

// A program as generated code, or else for the interpreter.
class CompiledLoop {
 public:
  CompiledLoop() = default;
  CompiledLoop(const Program& program, const KernelContext& context, LoopShape shape);

  void operator()(const Frame& frame, const Cursor* streams, int64_t rows, int64_t columns) const {
    if (frame.code == nullptr || !code_offset_) return interpret_loop(routine_, streams, rows, columns);
    reinterpret_cast<LoopFunction>(frame.code + *code_offset_)(streams, rows, columns);
  }

 private:
  Routine routine_;
  std::optional<size_t> code_offset_;
};

// Runs a step's loop on blocks of its rows and columns. For a step without a loop it does nothing.
class LoopRunner {
 public:
  LoopRunner(const Step& step, const KernelContext& context, LoopShape shape);

  // `block` is the corner of what the head has just written.
  void operator()(const Frame& frame, Range rows, Range columns, Rows<float> block = {}) const {
    if (!streams_.empty() && rows.size() > 0 && columns.size() > 0) run(frame, rows, columns, block);
  }

 private:
  struct Source {
    Address address;
    int64_t column_step;  // these count bytes
    int64_t pitch;
  };

  void run(const Frame& frame, Range rows, Range columns, Rows<float> block) const;

  CompiledLoop loop_;
  std::vector<Source> streams_;
  Shape rows_;                        // nested, the innermost first
  std::vector<int64_t> outer_steps_;  // for each but the innermost of rows_, for each stream
};

}  // namespace satura::exec
