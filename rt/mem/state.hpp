// Whether the heap is between `start` and `stop`. It opens before the job is running, for the other layers' sake.
#pragma once

#include <atomic>

namespace corbel::rt::mem {

// Release on opening and acquire on reading: a thread that finds the heap open sees its arenas and its limit.
extern constinit std::atomic<bool> heap_open;

inline bool heap_is_open() noexcept { return heap_open.load(std::memory_order_acquire); }

}  // namespace corbel::rt::mem
