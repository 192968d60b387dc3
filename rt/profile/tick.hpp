// What a sample records beside its stack and its statements.
#pragma once

#include <cstdint>

namespace corbel::rt::profile {

// The value of a node of kind `tick`.
struct tick_key {
  std::uint64_t transfer : 40;  // the latest `traffic_key`; only the stack says whether it is under way
  std::uint64_t transfer_is_remote : 1;
  std::uint64_t is_waiting : 1;     // spinning or parked
  std::uint64_t is_overlapped : 1;  // a blocked task's time, and not the worker's
  std::uint64_t is_idle : 1;
  std::uint64_t is_asleep : 1;  // in a sleep or poll of the system's
  std::uint64_t unused : 3;
  std::uint64_t worker : 16;
};
static_assert(sizeof(tick_key) == sizeof(std::uint64_t));

}  // namespace corbel::rt::profile
