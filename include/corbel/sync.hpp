// Synchronisation between the tasks of one locale, and the program's own threads. A task that waits frees its worker.
// Timed waits return whether they succeeded.
#pragma once

#include <corbel/abi/sync.h>

#include <chrono>
#include <concepts>
#include <corbel/detail/timeout.hpp>
#include <corbel/error.hpp>
#include <corbel/site.hpp>
#include <cstdint>
#include <mutex>

namespace corbel {
inline namespace v1 {
namespace detail {

// Waiters point at the object, so it stays where it is.
class pinned {
 public:
  constexpr pinned() noexcept = default;
  pinned(const pinned&) = delete;
  pinned& operator=(const pinned&) = delete;
  ~pinned() = default;
};

template <class Limit>
concept time_limit = requires(Limit limit) { detail::to_timeout(limit); };

inline std::uint64_t checked_count(std::int64_t count, std::int64_t least, const char* otherwise) {
  if (count < least) throw_error(CORBEL_BAD_ARGUMENT, otherwise);
  return static_cast<std::uint64_t>(count);
}

}  // namespace detail

// Works with std::lock_guard and its kin. Not recursive. Since those take the lock from inside the standard library, a
// task that waits for ever is shown at the line where the mutex was made.
class mutex : detail::pinned {
 public:
  constexpr mutex(std::source_location where = std::source_location::current()) noexcept : made_at_(where) {}

  void lock() noexcept { corbel_mutex_lock(&state_, CORBEL_FOREVER, site(made_at_).handle()); }
  bool try_lock() noexcept { return corbel_mutex_lock(&state_, 0, nullptr) != 0; }
  bool try_lock_for(detail::time_limit auto limit) noexcept {
    return corbel_mutex_lock(&state_, detail::to_timeout(limit), nullptr) != 0;
  }
  bool try_lock_until(detail::time_limit auto limit) noexcept { return try_lock_for(limit); }
  void unlock() noexcept { corbel_mutex_unlock(&state_); }

  corbel_mutex* handle() noexcept { return &state_; }

 private:
  corbel_mutex state_{};
  std::source_location made_at_;
};

// It has no spurious wake-ups, but what was awaited may have changed again by the time the lock is back.
class condition_variable : detail::pinned {
 public:
  void notify_one() noexcept { corbel_condition_notify_one(&state_); }
  void notify_all() noexcept { corbel_condition_notify_all(&state_); }

  void wait(std::unique_lock<mutex>& held, site where = std::source_location::current()) {
    wait_once(held, CORBEL_FOREVER, where);
  }
  bool wait_for(std::unique_lock<mutex>& held, detail::time_limit auto limit,
                site where = std::source_location::current()) {
    return wait_once(held, detail::to_timeout(limit), where);
  }
  bool wait_until(std::unique_lock<mutex>& held, detail::time_limit auto limit,
                  site where = std::source_location::current()) {
    return wait_for(held, limit, where);
  }

  template <std::predicate Predicate>
  void wait(std::unique_lock<mutex>& held, Predicate is_ready, site where = std::source_location::current()) {
    while (!is_ready()) wait(held, where);
  }
  template <std::predicate Predicate>
  bool wait_for(std::unique_lock<mutex>& held, detail::time_limit auto limit, Predicate is_ready,
                site where = std::source_location::current()) {
    for (const detail::countdown time(detail::to_timeout(limit)); !is_ready();) {
      const corbel_timeout left = time.left();
      if (left <= 0) return false;
      wait_once(held, left, where);
    }
    return true;
  }
  template <std::predicate Predicate>
  bool wait_until(std::unique_lock<mutex>& held, detail::time_limit auto limit, Predicate is_ready,
                  site where = std::source_location::current()) {
    return wait_for(held, limit, std::move(is_ready), where);
  }

 private:
  bool wait_once(std::unique_lock<mutex>& held, corbel_timeout timeout, site where) {
    if (!held.owns_lock()) detail::throw_error(CORBEL_BAD_STATE, "a wait on a condition variable needs its lock held");
    return corbel_condition_wait(&state_, held.mutex()->handle(), timeout, where.handle()) != 0;
  }

  corbel_condition state_{};
};

// Opens for good once it has been counted down that many times.
class latch : detail::pinned {
 public:
  explicit latch(std::integral auto count)
      : count_(detail::checked_count(static_cast<std::int64_t>(count), 0, "a latch cannot start below zero")) {}

  void count_down(std::int64_t times = 1) {
    corbel_counter_add(&state_, detail::checked_count(times, 0, "a latch cannot be counted up"));
  }
  [[nodiscard]] bool try_wait() const noexcept { return corbel_counter_wait(&state_, count_, 0, nullptr) != 0; }
  void wait(site where = std::source_location::current()) const noexcept {
    corbel_counter_wait(&state_, count_, CORBEL_FOREVER, where.handle());
  }
  bool wait_for(detail::time_limit auto limit, site where = std::source_location::current()) const noexcept {
    return corbel_counter_wait(&state_, count_, detail::to_timeout(limit), where.handle()) != 0;
  }
  void arrive_and_wait(site where = std::source_location::current()) {
    count_down();
    wait(where);
  }

 private:
  mutable corbel_counter state_{};
  std::uint64_t count_;
};

// Holds each task until that many have arrived, again and again. For locales, see team::barrier.
class barrier : detail::pinned {
 public:
  explicit barrier(std::integral auto tasks)
      : tasks_(detail::checked_count(static_cast<std::int64_t>(tasks), 1, "a barrier needs at least one task")) {}

  void arrive_and_wait(site where = std::source_location::current()) noexcept {
    corbel_task_barrier_wait(&state_, tasks_, CORBEL_FOREVER, where.handle());
  }
  // A task whose time runs out has not arrived.
  bool arrive_and_wait_for(detail::time_limit auto limit, site where = std::source_location::current()) noexcept {
    return corbel_task_barrier_wait(&state_, tasks_, detail::to_timeout(limit), where.handle()) != 0;
  }

 private:
  corbel_task_barrier state_{};
  std::uint64_t tasks_;
};

}  // namespace v1
}  // namespace corbel
