// How long the calling thread has computed, for work that must stay a small share of a core.
#pragma once

#include <chrono>
#include <ctime>

namespace corbel::rt {

inline std::chrono::nanoseconds own_processor_time() noexcept {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

}  // namespace corbel::rt
