// Joining a scope.
#include "rt/task/scope.hpp"

#include "rt/base/process.hpp"
#include "rt/task/run.hpp"
#include "rt/task/schedule.hpp"

namespace corbel::rt::task {

void scope::finish_shared(std::int64_t tasks) noexcept {
  // Release: the tasks' writes reach the joiner. Acquire: the last one reads joiner_, and passes the others' writes on.
  if (shared_.fetch_sub(tasks, std::memory_order_acq_rel) == tasks) joiner_->signal();
}

void scope::finish_external(error_ptr failed) noexcept {
  if (failed) {
    const corbel_status status = failed->status();
    keep_if_first(status, std::move(failed));
  }
  sanitizer::release(end_token());
  finish_shared(1);
}

void scope::record_failure(corbel_status status) noexcept { keep_if_first(status, take_error(status)); }

void scope::keep_if_first(corbel_status status, error_ptr failed) noexcept {
  corbel_status none = CORBEL_OK;
  // Relaxed: it only picks the winner. The task's end publishes the error.
  if (failure_.compare_exchange_strong(none, status, std::memory_order_relaxed)) first_error_ = failed.release();
  cancel();
}

bool scope::wait_until(worker& self, clock::time_point deadline, site_id site) noexcept {
  if (spin_until(self, deadline, [&] { return done(); })) return true;

  waiter joiner(waits_for_tasks, site);
  joiner_ = &joiner;
  // From now on the scope's tasks on this worker count in shared_ too. Relaxed: see is_owned_by.
  owner_.store(&no_owner, std::memory_order_relaxed);
  const std::int64_t change = std::exchange(local_, 0) - bias;
  // Release publishes joiner_; acquire is for the case that all tasks have just ended.
  if (shared_.fetch_add(change, std::memory_order_acq_rel) + change != 0 && !joiner.park_until(deadline)) {
    // Too late, unless the count has reached zero, in which case the signal is on its way. Relaxed: nothing is read
    // on the strength of this.
    for (std::int64_t left = shared_.load(std::memory_order_relaxed); left != 0;) {
      if (shared_.compare_exchange_weak(left, left + bias, std::memory_order_relaxed)) return false;
    }
    joiner.wait();
  }
  self.set_activity(busy);
  // Relaxed: no task is left to read it.
  shared_.store(bias, std::memory_order_relaxed);
  return true;
}

corbel_status scope::join(worker& self, site_id site) noexcept {
  while (!done() && !self.is_guest() && self.can_run_inline(__builtin_frame_address(0)) && !self.by_chance(3)) {
    if (self.shuffler) self.deque.shuffle((*self.shuffler)());
    const descriptor* const child = self.deque.pop_child_of(this);
    if (child == nullptr) break;
    run_task_carefully(self, *child);
    add_local(-1);
  }
  wait_until(self, never, site);
  sanitizer::acquire(end_token());
  if (!failed()) return CORBEL_OK;
  raise(error_ptr(first_error_));
  return failure_.load(std::memory_order_relaxed);
}

namespace {

[[gnu::noinline]] corbel_status open_carefully(corbel_scope* storage) noexcept {
  if (storage == nullptr) return fail(CORBEL_BAD_ARGUMENT, "corbel_scope_open was given no scope");
  (new (storage) scope(this_worker != nullptr ? this_worker->scope_token : &no_owner, nullptr))->inherit_mark();
  return is_running() ? CORBEL_OK : fail_not_running("corbel_scope_open");
}

[[gnu::noinline]] corbel_status join_slowly(scope& tasks, corbel_site site) noexcept {
  if (!is_running() && !tasks.done()) return fail_not_running("corbel_scope_join");
  return tasks.join(current_worker(), telemetry::id_of(site));
}

}  // namespace
}  // namespace corbel::rt::task

using namespace corbel::rt;
using namespace corbel::rt::task;

corbel_status corbel_scope_open(corbel_scope* storage) noexcept {
  const worker* const self = this_worker;
  if (self == nullptr || storage == nullptr || may_be_marked()) [[unlikely]]
    return open_carefully(storage);
  new (storage) scope(self->scope_token, nullptr);
  return CORBEL_OK;
}

corbel_status corbel_scope_join(corbel_scope* storage, corbel_site site) noexcept {
  scope& tasks = scope_of(storage);
  worker* const self = this_worker;
  if (tasks.is_owned_by(self) && last_error == nullptr && self->can_run_inline(__builtin_frame_address(0))) [[likely]] {
    while (const descriptor* const child = self->deque.pop_child_of(&tasks)) {
      run_task(*self, *child);
      tasks.add_local(-1);
      if (tasks.done() && !tasks.failed()) [[likely]]
        return CORBEL_OK;
    }
  }
  return join_slowly(tasks, site);
}

int corbel_scope_wait(corbel_scope* storage, corbel_timeout timeout, corbel_site site) noexcept {
  scope& tasks = scope_of(storage);
  if (!tasks.done()) {
    if (!is_running()) return 0;
    // A task that polls with no timeout must not keep the scope's tasks from starting.
    if (timeout <= 0) yield_task();
    if (!(timeout <= 0 ? tasks.done()
                       : tasks.wait_until(current_worker(), deadline_after(timeout), telemetry::id_of(site)))) {
      return 0;
    }
  }
  sanitizer::acquire(tasks.end_token());
  return 1;
}

void corbel_scope_cancel(corbel_scope* storage) noexcept { scope_of(storage).cancel(); }
