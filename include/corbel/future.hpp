// A task with a result, joined by whoever holds its future.
#pragma once

#include <chrono>
#include <corbel/task.hpp>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

// On the heap, since a scope must not move.
template <class T>
struct future_state {
  explicit future_state(site where) noexcept : begun_at(where) {}

  corbel_scope task;
  result<T> returned;
  site begun_at;

  // For a task on another locale, whose result comes as bytes.
  std::vector<unsigned char> reply;
  T (*decode)(const std::vector<unsigned char>& bytes) = nullptr;
};

struct future_maker;

}  // namespace detail

template <class T>
class future;

// Begins a task that runs a copy of `function` on this locale.
template <class Function>
[[nodiscard]] future<std::invoke_result_t<std::decay_t<Function>&>> async(Function&& function,
                                                                          site where = std::source_location::current());

// Move-only. It may be handed to another task or thread, and used by one at a time. Its destructor joins the task, and
// drops a result or an exception that nobody asked for.
template <class T>
class future {
 public:
  future() noexcept = default;
  future(future&&) noexcept = default;
  future& operator=(future&& other) noexcept {
    future replaced(std::move(other));
    replaced.state_.swap(state_);
    return *this;
  }
  ~future() {
    if (state_) detail::join_and_drop_error(&state_->task, state_->begun_at);
  }

  // False once `get` was called or the future was moved from; all else then throws.
  [[nodiscard]] bool valid() const noexcept { return state_ != nullptr; }

  // Waits, then returns the task's result or throws its exception.
  T get(site where = std::source_location::current()) {
    require_valid();
    const std::unique_ptr<detail::future_state<T>> state = std::move(state_);
    detail::check(corbel_scope_join(&state->task, where.handle()));
    if (state->decode != nullptr) return state->decode(state->reply);
    return state->returned.take();
  }

  void wait(site where = std::source_location::current()) const { wait_at_most(CORBEL_FOREVER, where); }

  // Whether the task has ended. With no time to wait it yields once, so a loop that polls lets the task run.
  template <class Rep, class Period>
  bool wait_for(std::chrono::duration<Rep, Period> limit, site where = std::source_location::current()) const {
    return wait_at_most(detail::to_timeout(limit), where);
  }
  template <class Clock, class Duration>
  bool wait_until(std::chrono::time_point<Clock, Duration> limit, site where = std::source_location::current()) const {
    return wait_at_most(detail::to_timeout(limit), where);
  }

 private:
  friend struct detail::future_maker;

  void require_valid() const {
    if (!state_) detail::throw_error(CORBEL_BAD_STATE, "this future has no task: get was called, or it was moved from");
  }

  bool wait_at_most(corbel_timeout timeout, site where) const {
    require_valid();
    return corbel_scope_wait(&state_->task, timeout, where.handle()) != 0;
  }

  std::unique_ptr<detail::future_state<T>> state_;
};

namespace detail {

struct future_maker {
  // `begin(state)` begins the one task.
  template <class T, class Begin>
  static future<T> make(site where, Begin begin) {
    auto state = std::make_unique<future_state<T>>(where);
    check(corbel_scope_open(&state->task));
    future<T> made;
    made.state_ = std::move(state);
    begin(*made.state_);
    return made;
  }
};

}  // namespace detail

template <class Function>
future<std::invoke_result_t<std::decay_t<Function>&>> async(Function&& function, site where) {
  using T = std::invoke_result_t<std::decay_t<Function>&>;
  return detail::future_maker::make<T>(where, [&](detail::future_state<T>& state) {
    detail::begin_task(
        &state.task, [into = &state.returned, own = std::forward<Function>(function)]() mutable { into->fill(own); },
        where);
  });
}

}  // namespace v1
}  // namespace corbel
