// The process's state, and the error for a call made at the wrong time.
#include "rt/base/process.hpp"

#include <fmt/core.h>

#include "rt/base/error.hpp"

namespace corbel::rt {

constinit process_state process;

corbel_status fail_not_running(const char* call) noexcept {
  const char* reason = "before Corbel was started\n  Make the call inside corbel::run, or after corbel_init.";
  // Relaxed: the value only picks the wording.
  const phase now = process.now.load(std::memory_order_relaxed);
  if (now == phase::stopped) reason = "after Corbel was stopped\n  A process runs one job, and starts it once.";
  if (now == phase::forked) reason = "in the child of a fork\n  A forked child may only exec or exit.";
  return guarded([&] { return fail(CORBEL_BAD_STATE, fmt::format("{} was called {}", call, reason)); });
}

}  // namespace corbel::rt
