// How a worker moves between its carriers.
#include "rt/task/worker.hpp"

#include <unistd.h>

#include <utility>

#include "rt/task/overflow.hpp"
#include "rt/task/restrictions.hpp"
#include "rt/task/schedule.hpp"
#include "rt/task/sleep.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::task {

constinit thread_local worker* this_worker = nullptr;

void worker::attach() {
  carrier* const own = adopt_thread(*this);
  enlist(*own);
  thread_id = ::gettid();
  root = {};
  own->top = &root;
  run_on(*own);
  this_worker = this;
  gauges.wake(clock::now());
  prepare_thread_for_overflow();
}

void worker::detach() noexcept {
  gauges.sleep(clock::now());
  trim_spares(0);
  release_thread_from_overflow();
  this_worker = nullptr;
  strike_off(*running);
  disown_thread(std::exchange(running, nullptr));
}

// The fence, here and in the next, and the second store keep the compiler from moving the change outside.
void worker::enlist(carrier& added) noexcept {
  changes_carriers = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  carriers.push_back(added);
  changes_carriers = false;
}

void worker::strike_off(carrier& gone) noexcept {
  changes_carriers = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (sampled_last == &gone) sampled_last = nullptr;
  carriers.erase(carriers.iterator_to(gone));
  changes_carriers = false;
}

void worker::push_ready(carrier& ready) noexcept {
  ready.next = nullptr;
  if (first_ready == nullptr) {
    first_ready = last_ready = &ready;
  } else if (by_chance(2)) {
    ready.next = std::exchange(first_ready, &ready);
  } else {
    last_ready = last_ready->next = &ready;
  }
}

void worker::collect_woken() noexcept {
  if (woken.load(std::memory_order_relaxed) == nullptr) return;
  carrier* oldest_first = nullptr;
  // Acquire: pairs with the push in make_ready.
  for (carrier* each = woken.exchange(nullptr, std::memory_order_acquire); each != nullptr;) {
    carrier* const older = std::exchange(each->next, oldest_first);
    oldest_first = std::exchange(each, older);
  }
  while (oldest_first != nullptr) {
    carrier& oldest = *oldest_first;
    oldest_first = oldest.next;
    push_ready(oldest);
  }
}

carrier* worker::next_ready() noexcept {
  collect_woken();
  if (!timers.empty()) expire_timers(clock::now());
  return first_ready != nullptr ? std::exchange(first_ready, first_ready->next) : nullptr;
}

void worker::expire_timers(clock::time_point now) noexcept {
  while (!timers.empty() && timers.begin()->deadline <= now) {
    timer& due = *timers.begin();
    due.unlink();
    if (due.waiting->expire()) push_ready(*due.blocked);
  }
}

void worker::suspend() noexcept {
  require_that_waiting_is_allowed();
  if (is_fairness_turn(*this)) start_one_first = true;
  carrier* next = start_one_first ? nullptr : next_ready();
  if (next == nullptr && spares != nullptr) {
    next = std::exchange(spares, spares->next);
    --spare_count;
  } else if (next == nullptr) {
    next = make_carrier(*this, run_tasks);
    enlist(*next);
  }
  // A signal that came before the task had left makes it the first that is ready.
  gauges.task_waits();
  if (next != running) switch_to(*next);
  gauges.task_goes_on();
  spun_out = false;
  set_activity(busy);
}

void worker::retire_for(carrier& ready) noexcept {
  running->next = std::exchange(spares, running);
  ++spare_count;
  switch_to(ready);
}

void worker::trim_spares(std::size_t keep) noexcept {
  for (; spare_count > keep; --spare_count) {
    carrier* const spare = std::exchange(spares, spares->next);
    strike_off(*spare);
    destroy_carrier(*running, spare);
  }
}

void worker::switch_to(carrier& next) noexcept {
  carrier& self = *running;
  if (!self.memory.protected_by_kernel && top != nullptr) check_unprotected_stack(*this, top->site);
  self.top = top;
  run_on(next);
  switch_carrier(self, next);
}

void worker::run_on(carrier& next) noexcept {
  running = &next;
  top = next.top;
  constexpr std::size_t room_for_a_signal = 16U << 10U;
  const bool known = next.memory.bytes > 0;
  inline_floor =
      known ? reinterpret_cast<std::uintptr_t>(next.memory.bottom) + promised_stack() + room_for_a_signal : UINTPTR_MAX;
}

void make_ready(carrier& blocked) noexcept {
  worker& home = *blocked.home;
  if (&home == this_worker) return home.push_ready(blocked);
  blocked.next = home.woken.load(std::memory_order_relaxed);
  // Sequentially consistent: either the worker sees this before it sleeps, or `wake` sees that it is asleep.
  while (!home.woken.compare_exchange_weak(blocked.next, &blocked, std::memory_order_seq_cst)) {
  }
  wake(home);
}

}  // namespace corbel::rt::task
