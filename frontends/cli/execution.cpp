#include "frontends/cli/execution.hpp"

#include "frontends/cli/terminal.hpp"
#include "frontends/formats/files.hpp"
#include "frontends/satura.hpp"

namespace satura::cli {

void ExecutionFlags::declare(Flags& flags, const std::string& input_help) {
  inputs.declare(flags, input_help);
  flags.toggle("--no-optimize", no_optimize, "Skip the rewriting, and still use the fast kernels");
  flags.toggle("--grad", gradients, "Also compute each parameter's gradient of the first output, a scalar loss");
  graph.declare(flags);
}

Program ExecutionFlags::compile(Graph loaded, const Feeds& feeds) const {
  const CompileOptions options{graph.options(loaded), !no_optimize, gradients,
                               static_cast<int>(graph.saturation.thread_count().value_or(0))};
  Program program = at_place(graph.path, [&] {
    loaded = specialize(loaded, feeds);
    return Program(std::move(loaded), options);
  });
  show_progress("");
  return program;
}

}  // namespace satura::cli
