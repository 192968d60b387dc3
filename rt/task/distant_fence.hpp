// A fence that one thread puts into all the others, so that those can do without one on a hot path.
#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace corbel::rt::task {

// Once, before `fence_all_threads`. False if the kernel lacks the call, or forbids it.
inline bool prepare_to_fence_all_threads() noexcept {
  return ::syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

// When it returns true, each thread of the process has passed a full fence since the call began.
inline bool fence_all_threads() noexcept {
  return ::syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

}  // namespace corbel::rt::task
