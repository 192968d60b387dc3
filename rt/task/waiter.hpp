// The one way in which a task blocks: it waits for a signal that another task or thread gives once.
#pragma once

#include <atomic>
#include <cstdint>

#include "rt/base/thread.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::task {

using telemetry::site_id;
struct carrier;

// What a join waits for.
inline constexpr char waits_for_tasks[] = "its tasks to end";

//   waiting --the task gives up its worker--> parked --signal--> signalled
//   waiting --signal--> signalled             parked --the deadline passes--> waiting
class waiter {
 public:
  // `what` completes "waits for ...". Null marks a wait of the runtime's own, which no report shows.
  waiter(const char* what, site_id site) noexcept : what_(what), site_(site) {}
  waiter(const waiter&) = delete;
  waiter& operator=(const waiter&) = delete;
  ~waiter() = default;

  // Spins while the worker has nothing else to do, then frees it. What preceded the signal is visible afterwards.
  void wait() noexcept { wait_until(never); }
  // False if the deadline came first. The waiter can then be waited on again.
  bool wait_until(clock::time_point deadline) noexcept;
  // As wait_until, for a caller that has done its spinning.
  bool park_until(clock::time_point deadline) noexcept;

  // From any thread, before or during the wait. The waiter may be gone before this returns.
  void signal() noexcept;

  // Acquire: pairs with the release in `signal`.
  [[nodiscard]] bool signalled() const noexcept { return state_.load(std::memory_order_acquire) == state::signalled; }

  // For the waiter's own worker, when the deadline has passed. False if a signal won the race.
  bool expire() noexcept;

  [[nodiscard]] const char* what() const noexcept { return what_; }
  [[nodiscard]] site_id site() const noexcept { return site_; }

 private:
  enum class state : std::uint8_t { waiting, parked, signalled };

  carrier* parked_ = nullptr;
  const char* what_;
  site_id site_;
  std::atomic<state> state_{state::waiting};
};

// The deadline that a C timeout stands for.
clock::time_point deadline_after(std::int64_t timeout) noexcept;

void yield_task() noexcept;
void sleep_until(clock::time_point deadline) noexcept;

}  // namespace corbel::rt::task
