// Who this process is in its job, and how far along it is.
#pragma once

#include <corbel/abi/status.h>

#include <atomic>
#include <cstdint>

namespace corbel::rt {

constexpr int max_locales = 65536;
constexpr int max_workers = 1024;

//   fresh --corbel_init--> running --corbel_finalize, or a failed corbel_init--> stopped
//   The child of a fork is `forked`, unless its parent was still fresh.
enum class phase : std::uint8_t { fresh, running, stopped, forked };

struct process_state {
  // Written by corbel_init before it starts any thread.
  int locale = 0;
  int locales = 1;
  std::atomic<phase> now{phase::fresh};
};

extern constinit process_state process;

// Acquire: a thread of the program's own that sees `running` must also see all that corbel_init set up.
inline bool is_running() noexcept { return process.now.load(std::memory_order_acquire) == phase::running; }

// Relaxed: the child of a fork has one thread, which wrote the value itself.
inline bool is_forked() noexcept { return process.now.load(std::memory_order_relaxed) == phase::forked; }

// Fails with CORBEL_BAD_STATE and says why `call` cannot be made now.
corbel_status fail_not_running(const char* call) noexcept;

}  // namespace corbel::rt
