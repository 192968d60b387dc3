// What a higher layer may forbid the running code, and how that passes from a task to those that it begins.
#pragma once

#include <atomic>

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::task {

// A task's mark is a site, or `unmarked`. A scope takes that of the task that opens it, and gives it to its tasks.
constexpr telemetry::site_id unmarked = telemetry::unknown_site;

// Set for good by the first mark, so that a program without any pays one load. Relaxed: whoever has a mark set it, or
// was begun by a task that had.
[[gnu::visibility("hidden")]] extern constinit std::atomic<bool> marks_in_use;
inline bool may_be_marked() noexcept { return marks_in_use.load(std::memory_order_relaxed); }

telemetry::site_id running_mark() noexcept;

// Marks the calling task while it exists.
class marked_section {
 public:
  explicit marked_section(telemetry::site_id mark) noexcept;
  marked_section(const marked_section&) = delete;
  marked_section& operator=(const marked_section&) = delete;
  ~marked_section();

 private:
  telemetry::site_id before_;
};

// The site of the handler that this thread is running, or `unmarked`. A handler borrows the stack of whoever polls,
// which may be in the middle of a wait, so it cannot wait itself.
extern constinit thread_local telemetry::site_id running_handler;

[[noreturn]] void stop_for_wait_in_handler() noexcept;

inline void require_that_waiting_is_allowed() noexcept {
  if (running_handler != unmarked) [[unlikely]]
    stop_for_wait_in_handler();
}

}  // namespace corbel::rt::task
