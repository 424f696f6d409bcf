#pragma once

#include "extract/cost_model.hpp"
#include "extract/kernel_timer.hpp"

namespace satura {

// Microseconds on this machine, on one thread, from timing each distinct kernel once. What cannot be timed costs what
// `simd` predicts. The times are kept in the file `cache` (see timing_cache_path), unless that is empty.
CostModelPtr measured_model(std::filesystem::path cache = {}, const TimingLimits& limits = {});

}  // namespace satura
