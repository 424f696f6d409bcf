#include "engine/exec/runtime/constants.hpp"

#include <map>

#include "engine/exec/plan/arena.hpp"
#include "engine/exec/plan/tiling.hpp"
#include "engine/exec/runtime/pages.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace satura::exec {
namespace {

// The C library keeps freed weights for reuse, but the packed ones live in pages of their own.
void return_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// Places the constants that calls read. Those still to be computed lie in one block, in the order of their use.
std::vector<bool> place_lasting(const Plan& plan, Constants& constants) {
  std::vector<bool> lasting(plan.buffers.size());
  std::vector<std::pair<BufferId, int64_t>> offsets;
  int64_t bytes = 0;
  for (const Step& step : plan.steps) {
    if (step.at_compile_time) continue;
    for_each_buffer(step, [&](BufferId id) {
      const Buffer& buffer = plan.buffers[id];
      if (lasting[id] || buffer.storage < Storage::Constant) return;
      lasting[id] = true;
      if (buffer.storage == Storage::Constant) {
        constants.owners.push_back(std::make_shared<Tensor>(buffer.value));
      } else {
        offsets.emplace_back(id, std::exchange(bytes, bytes + round_up(buffer.bytes, kAlignment)));
      }
    });
  }
  const Pages block = allocate_pages(bytes);
  for (const auto& [id, offset] : offsets) constants.addresses[id] = block.get() + offset;
  constants.owners.push_back(block);
  return lasting;
}

}  // namespace

Constants prepare_constants(Plan& plan, const Machine& machine) {
  Constants constants{std::vector<std::byte*>(plan.buffers.size())};
  for (size_t id = 0; id < plan.buffers.size(); ++id) {
    if (Tensor& value = plan.buffers[id].value) constants.addresses[id] = value.mutable_bytes();
  }
  const std::vector<bool> lasting = place_lasting(plan, constants);
  std::vector<const Step*> last_use(plan.buffers.size());
  for (const Step& step : plan.steps) for_each_buffer(step, [&](BufferId id) { last_use[id] = &step; });

  std::map<BufferId, Pages> passing;
  int64_t freed = 0;
  for (const Step& step : plan.steps) {
    if (!step.at_compile_time) continue;
    for_each_buffer(step, [&](BufferId id) {
      if (constants.addresses[id] == nullptr)
        constants.addresses[id] = (passing[id] = allocate_pages(plan.buffers[id].bytes)).get();
    });
    const Kernel kernel = std::visit(
        [&](const auto& work) {
          return make_kernel(work, step, {machine, nullptr});
        },
        step.work);
    const Pages scratch = allocate_pages(kernel.scratch_floats * sizeof(float));
    kernel.run({constants.addresses.data(), nullptr, reinterpret_cast<float*>(scratch.get())});
    for_each_buffer(step, [&](BufferId id) {
      if (lasting[id] || last_use[id] != &step) return;
      if (std::exchange(plan.buffers[id].value, {})) freed += plan.buffers[id].bytes;
      passing.erase(id);
      constants.addresses[id] = nullptr;
    });
    if (freed > (4 << 20)) {
      return_freed_memory();
      freed = 0;
    }
  }
  return constants;
}

}  // namespace satura::exec
