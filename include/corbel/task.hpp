// Tasks on this locale, and the scopes that join them.
#pragma once

#include <corbel/abi/task.h>
#include <corbel/detail/timeout.hpp>
#include <corbel/error.hpp>
#include <corbel/site.hpp>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {

// -1 on a thread that is not a worker.
inline int this_worker() noexcept { return corbel_this_worker(); }
inline int num_workers() noexcept { return corbel_num_workers(); }

// Lets the worker's other tasks run, started or not.
inline void yield() noexcept { corbel_yield(); }

template <class Rep, class Period>
void sleep_for(std::chrono::duration<Rep, Period> duration) noexcept {
  corbel_sleep(detail::to_timeout(duration));
}

// Polls `is_ready` until it holds, and lets other tasks run in between. It notices within a millisecond.
template <std::predicate Predicate>
void wait_until(Predicate is_ready) {
  constexpr corbel_timeout yields = 2000;
  for (corbel_timeout round = 0; !is_ready(); ++round) {
    if (round < yields) {
      corbel_yield();
    } else {
      corbel_sleep(std::min<corbel_timeout>((round - yields + 1) * 10'000, 1'000'000));
    }
  }
}

namespace detail {

template <class Closure>
void begin_task(corbel_scope* into, Closure&& closure, site where) {
  using stored = std::decay_t<Closure>;
  if constexpr (std::is_trivially_copyable_v<stored> && alignof(stored) <= 16) {
    // Whole words are copied fastest.
    struct alignas(std::max<std::size_t>(8, alignof(stored))) padded {
      stored body;
    };
    const padded copy{std::forward<Closure>(closure)};
    const corbel_task_fn run = [](void* argument) { return invoke_body(static_cast<padded*>(argument)->body); };
    check(corbel_begin(into, run, &copy, sizeof copy, where.handle()));
  } else {
    auto boxed = std::make_unique<stored>(std::forward<Closure>(closure));
    void* const address = boxed.get();
    const corbel_task_fn run = [](void* argument) {
      return invoke_body([&] { (*std::unique_ptr<stored>(static_cast<stored*>(*static_cast<void**>(argument))))(); });
    };
    check(corbel_begin(into, run, static_cast<const void*>(&address), sizeof address, where.handle()));
    [[maybe_unused]] const stored* const owned_by_the_task = boxed.release();
  }
}

inline void join_and_drop_error(corbel_scope* tasks, site where) noexcept {
  if (corbel_scope_join(tasks, where.handle()) != CORBEL_OK) corbel_error_attach(nullptr, nullptr);
}

// Holds what a function returned, whether that is a value, a reference or nothing.
template <class T>
class result {
 public:
  template <class Function>
  void fill(Function& function) {
    if constexpr (std::is_void_v<T>) {
      function();
    } else if constexpr (std::is_reference_v<T>) {
      T referred = function();
      value_ = std::addressof(referred);
    } else {
      value_.emplace(function());
    }
  }

  T take() {
    if constexpr (std::is_reference_v<T>) {
      return static_cast<T>(*value_);
    } else if constexpr (!std::is_void_v<T>) {
      return std::move(*value_);  // NOLINT(bugprone-unchecked-optional-access): callers check the status of `fill`
    }
  }

 private:
  std::conditional_t<std::is_void_v<T> || std::is_reference_v<T>, std::remove_reference_t<T>*, std::optional<T>>
      value_{};
};

// Has a call such as corbel_blocking run `function`, and returns what that returned.
template <class Runner, class Function>
std::invoke_result_t<Function&> call_through(Runner runner, Function& function, site where) {
  result<std::invoke_result_t<Function&>> returned;
  auto call = [&] { returned.fill(function); };
  const corbel_task_fn run = [](void* argument) { return invoke_body(*static_cast<decltype(call)*>(argument)); };
  check(runner(run, &call, where.handle()));
  return returned.take();
}

}  // namespace detail

class scope;

// Runs `body(scope&)`, and returns when it and all the tasks begun in the scope have ended. Then it throws the body's
// exception, or else the first that a task threw.
template <class Body>
void sync(Body&& body, site where = std::source_location::current());

// The tasks of one `sync`. A task inside it may capture it by reference and begin more.
class scope {
 public:
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope() = default;

  // Begins a task that runs a copy of `closure` on any worker of this locale.
  template <class Closure>
    requires std::invocable<std::decay_t<Closure>&>
  void begin(Closure&& closure, site where = std::source_location::current()) {
    detail::begin_task(&state_, std::forward<Closure>(closure), where);
  }

  // Begins a task on `locale`, under the rules of `on`. Defined in <corbel/remote.hpp>.
  template <class Closure>
  void begin_on(int locale, const Closure& closure, site where = std::source_location::current());
  template <class Arguments, class Closure>
    requires requires(const Arguments& arguments) { arguments.items; }
  void begin_on(int locale, const Arguments& arguments, const Closure& closure,
                site where = std::source_location::current());

  // Makes `cancelled()` true in the scope's tasks, as an exception does. They all still run.
  void cancel() noexcept { corbel_scope_cancel(&state_); }

  corbel_scope* handle() noexcept { return &state_; }

 private:
  template <class Body>
  friend void sync(Body&& body, site where);

  scope() { detail::check(corbel_scope_open(&state_)); }

  corbel_scope state_;
};

template <class Body>
void sync(Body&& body, site where) {
  scope tasks;
  try {
    std::forward<Body>(body)(tasks);
  } catch (...) {
    tasks.cancel();
    detail::join_and_drop_error(tasks.handle(), where);
    throw;
  }
  detail::check(corbel_scope_join(tasks.handle(), where.handle()));
}

// Runs `function` on a spare thread and returns its result, while the worker runs other tasks. For system calls and
// libraries that block. errno comes back too.
template <std::invocable Function>
std::invoke_result_t<Function&> blocking(Function function, site where = std::source_location::current()) {
  return detail::call_through(corbel_blocking, function, where);
}

// Each task has its own T, made on its first use and destroyed when the task ends.
template <class T>
class task_local {
 public:
  task_local() noexcept = default;
  task_local(const task_local&) = delete;
  task_local& operator=(const task_local&) = delete;
  ~task_local() = default;

  T& operator*() const {
    if (void* const found = corbel_task_local_get(key_)) return *static_cast<T*>(found);
    auto made = std::make_unique<T>();
    detail::check(corbel_task_local_set(key_, made.get(), [](void* value) { delete static_cast<T*>(value); }));
    return *made.release();
  }
  T* operator->() const { return std::addressof(**this); }

 private:
  std::uint64_t key_ = corbel_task_local_key();
};

}  // namespace v1
}  // namespace corbel
