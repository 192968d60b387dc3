// The timers that have each worker take samples of itself.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "rt/base/thread.hpp"

namespace corbel::rt::profile {

// On worker 0, after task::start and before any spawn. It costs nothing until sampling starts.
void prepare_sampling();

// Calls nest, and the outermost one sets the rate. Returns the time between ticks. Throws a failure.
std::chrono::nanoseconds start_sampling(unsigned hertz);
void stop_sampling() noexcept;

// While sampling. By worker: since when it is sampled; `never` if it has no thread yet.
std::vector<clock::time_point> sampled_since();

// While sampling: the ticks so far of each node of the tree, by its number. For a statement's nest, its runs.
std::vector<std::uint64_t> read_counts();

}  // namespace corbel::rt::profile
