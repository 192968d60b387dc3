// The scheduling loop, stealing and spinning.
#include "rt/task/schedule.hpp"

#include <sched.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/shortage.hpp"
#include "rt/task/overflow.hpp"
#include "rt/task/run.hpp"
#include "rt/task/sleep.hpp"

namespace corbel::rt::task {
namespace {

using namespace std::chrono_literals;

// Several times the cost of sleeping and being woken.
constexpr clock::duration spin_time = 200us;
// Spins that keep running out are halved, down to 3 us: whoever is awaited may need this very core, when other programs
// share the machine. Now and then a whole one is tried, and any that ends in time restores them all.
constexpr std::uint32_t most_halvings = 6;
constexpr std::uint32_t spins_between_trials = 64;
constexpr std::uint32_t rounds_between_clocks = 16;
// Those who share a long piece of work end some percent apart, and the wake-up of the first would hold up the next
// piece for all. So after one, a worker spins for this part of its length, up to a limit.
constexpr int spin_after_work = 4;
constexpr clock::duration longest_spin = 4ms;
// With more workers than cores, a waiter offers its core this many times and then sleeps.
constexpr std::uint32_t yields_when_oversubscribed = 8;
// Each look at a deque costs its owner a cache miss, and a thief that comes back at once finds only crumbs.
constexpr auto pause_after_miss = 1us;
constexpr auto pause_after_steal = 4us;
// A short loop's round trip is over by then, and is not slowed by thieves reading its offer slots.
constexpr auto time_before_persisting = 3us;

struct submitted_queue {
  // Relaxed throughout: a hint outside the lock. A worker that is about to sleep has passed a full fence.
  std::atomic<bool> has_task{false};
  spin_lock lock;
  std::deque<descriptor>* tasks = nullptr;
};
alignas(cache_line) constinit submitted_queue submitted;

bool take_submitted(descriptor& task) noexcept {
  if (!submitted.has_task.load(std::memory_order_relaxed)) return false;
  const std::lock_guard hold(submitted.lock);
  if (submitted.tasks->empty()) return false;
  sanitizer::acquire(&submitted);
  task = submitted.tasks->front();
  submitted.tasks->pop_front();
  submitted.has_task.store(!submitted.tasks->empty(), std::memory_order_relaxed);
  sanitizer::release(&submitted);
  return true;
}

bool sees_work_meant_for_others(const worker& self) noexcept {
  if (self.is_guest()) return !self.deque.looks_empty();
  return std::ranges::any_of(self.victims,
                             [](const worker* each) { return each->offer.has_task() || each->deals.has_task(); });
}

bool guest_must_help(const worker& guest) noexcept {
  return guest.has_been_patient && !guest.deque.looks_empty() &&
         std::ranges::all_of(pool.workers, [](const worker* each) { return each->offer.is_busy(); });
}

// The result points into `space` or into the deque.
const descriptor* take_unstarted(worker& self, descriptor& space, bool oldest_first) noexcept {
  if (self.is_guest()) return guest_must_help(self) ? self.deque.pop() : nullptr;
  if (self.offer.take(space)) return &space;
  if (oldest_first && (take_submitted(space) || self.deals.take(space))) return &space;
  if (self.shuffler) self.deque.shuffle((*self.shuffler)());
  if (const descriptor* const newest = self.deque.pop()) return newest;
  return take_submitted(space) || self.deals.take(space) ? &space : nullptr;
}

bool take_what_was_meant_for(worker& victim, worker& self) noexcept {
  if (!victim.offer.is_busy() || !self.deque.make_room()) return false;
  descriptor& slot = self.deque.next_slot();
  const offer_slot::theft result = victim.offer.take_if_busy(slot);
  if (result == offer_slot::theft::put_back) wake(victim);
  if (result != offer_slot::theft::taken && !(self.has_been_patient && victim.deals.take(slot, &victim.offer))) {
    return false;
  }
  self.deque.publish();
  return true;
}

// Moves tasks from another worker or a guest into the worker's deque. A `persistent` thief also takes what was offered
// or dealt to a worker that is busy.
bool steal(worker& self, bool persistent) noexcept {
  bool stole = std::ranges::any_of(self.victims, [&](worker* victim) {
    return self.deque.steal_from(victim->deque) || (persistent && take_what_was_meant_for(*victim, self));
  });
  for (worker* guest = first_guest(); guest != nullptr && !stole; guest = guest->next_guest) {
    // One, to start at once. The guest could not get back a task that waited here behind one that joins its thread.
    stole = self.deque.steal_from(guest->deque, 1);
    self.start_one_first = self.start_one_first || stole;
  }
  // A worker that lay down while the tasks were in neither deque has not seen them.
  if (stole) announce_task();
  return stole;
}

// Tasks of one scope that this carrier has ended and not yet told the scope about. Holding them back while it runs
// another of the same scope delays nothing, and saves a contended write for each.
class ended_tasks {
 public:
  void add(scope* parent) noexcept {
    parent_ = parent;
    if (parent != nullptr) ++count_;
  }

  // Another task of the same scope, if nothing else wants the worker. Otherwise it tells the scope, and gives null.
  const descriptor* sibling_or_report(worker& self, bool may_go_on) noexcept {
    if (count_ == 0) return nullptr;
    if (!self.timers.empty()) self.expire_timers(clock::now());
    const bool wanted_elsewhere = self.has_ready() || self.offer.has_task();
    if (may_go_on && !wanted_elsewhere && !self.is_guest() && !self.shuffler) {
      if (const descriptor* const sibling = self.deque.pop_child_of(parent_)) return sibling;
    }
    // Idle first: a loop's caller may come straight back with the next chunk, and would pass over a busy worker.
    if (!wanted_elsewhere && !has_unstarted(self)) self.set_activity(idle);
    parent_->finish_shared(std::exchange(count_, 0));
    return nullptr;
  }

 private:
  scope* parent_ = nullptr;
  std::int64_t count_ = 0;
};

// When this thread last read the clock in a spin, or woke; and until when its work since then has earned it to spin.
constinit thread_local clock::time_point latest_wait = never;
constinit thread_local clock::time_point earned_until{};

// A yield to a thread that computes costs that thread's whole time slice, while a sleeper gets the core back as soon as
// it is woken. So after a slow yield this thread sleeps at once for a while, which bounds the loss to a small part.
constexpr auto slow_yield = std::chrono::milliseconds(1);
constexpr int sleeping_per_slow_yield = 32;
constexpr clock::duration longest_without_yields = std::chrono::milliseconds(250);
constinit thread_local clock::time_point no_yields_until;

void offer_core() noexcept {
  const clock::time_point before = clock::now();
  sched_yield();
  const clock::time_point after = clock::now();
  if (after - before < slow_yield) return;
  no_yields_until = after + std::min((after - before) * sleeping_per_slow_yield, longest_without_yields);
}

void wait_for_work(worker& self) noexcept {
  bool is_searcher = false;
  for (;;) {
    if (!self.spun_out) {
      self.is_between_tasks = !self.is_guest() && !self.shuffler;
      for (spinner waiting(self, never); waiting.spin();) {
      }
      self.is_between_tasks = false;
    }
    if (!std::exchange(self.spun_out, false) || self.handed) break;
    is_searcher = sleep(self);
    latest_wait = clock::now();
  }
  if (is_searcher) end_search(self);
}

}  // namespace

void run_tasks(worker& self) noexcept {
  const carrier& own = *self.running;
  ended_tasks ended;
  descriptor space{};
  while (!own.retired) {
    const bool fair = std::exchange(self.start_one_first, false) || is_fairness_turn(self);
    const descriptor* task = ended.sibling_or_report(self, !fair);
    if (fair) {
      poll(self);
      task = take_unstarted(self, space, self.turns % 2 == 0);
    }
    if (task == nullptr) {
      if (carrier* const ready = self.next_ready()) {
        self.retire_for(*ready);
        continue;
      }
      task = take_unstarted(self, space, false);
    }
    if (task == nullptr) {
      wait_for_work(self);
      if (!self.handed) continue;
      space = *std::exchange(self.handed, std::nullopt);
      task = &space;
    }
    self.spun_out = false;
    self.set_activity(busy);
    scope* const parent = task->parent;
    const site_id site = task->site;
    run_task_carefully(self, *task);
    ended.add(parent);
    if (!own.memory.protected_by_kernel) check_unprotected_stack(self, site);
  }
}

void add_submitted(const descriptor& task) noexcept {
  insist("there is no memory to queue a task from another locale", [&] {
    const std::lock_guard hold(submitted.lock);
    sanitizer::acquire(&submitted);
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `insist` handles it
    if (submitted.tasks == nullptr) submitted.tasks = new std::deque<descriptor>;
    submitted.tasks->push_back(task);
    submitted.has_task.store(true, std::memory_order_relaxed);
    sanitizer::release(&submitted);
  });
}

std::size_t look_at_submitted(std::span<site_id> sites) noexcept {
  if (!submitted.has_task.load(std::memory_order_relaxed) || !submitted.lock.try_lock_for_a_while()) return 0;
  const std::lock_guard hold(submitted.lock, std::adopt_lock);
  const std::size_t count = submitted.tasks->size();
  for (std::size_t at = 0; at < std::min(count, sites.size()); ++at) sites[at] = (*submitted.tasks)[at].site;
  return count;
}

bool has_unstarted(const worker& self) noexcept {
  if (self.is_guest()) return guest_must_help(self);
  return self.offer.has_task() || !self.deque.looks_empty() || self.deals.has_task() ||
         submitted.has_task.load(std::memory_order_relaxed);
}

bool steal_between_yields(worker& self) noexcept {
  const clock::time_point now = clock::now();
  if (now < self.next_steal) return false;
  update_patience(self, now);
  self.next_steal = now + pause_after_steal;
  return steal(self, true);
}

void update_patience(worker& self, clock::time_point now) noexcept {
  self.patient_since = sees_work_meant_for_others(self) ? std::min(self.patient_since, now) : never;
  self.has_been_patient = self.patient_since != never && now - self.patient_since >= patience_of(self);
}

bool has_work_in_sight(const worker& self) noexcept {
  if (self.has_ready() || has_unstarted(self)) return true;
  if (self.is_guest()) return false;
  for (const worker* guest = first_guest(); guest != nullptr; guest = guest->next_guest) {
    if (!guest->deque.looks_empty()) return true;
  }
  return std::ranges::any_of(self.victims, [](const worker* victim) { return !victim->deque.looks_empty(); });
}

bool spinner::spin() noexcept {
  self_.spun_out = false;
  if (self_.has_ready() || has_unstarted(self_)) return false;
  const bool oversubscribed = self_.is_guest() || pool.placed.oversubscribed;
  if (poll(self_)) {
    if (self_.handed) {
      self_.failed_spins = 0;
      return false;
    }
    start_ = never;  // more messages tend to follow
    eager_ = eager_polls;
    if (oversubscribed) rounds_ = 0;
  } else if (oversubscribed) {
    if (rounds_ > 0) offer_core();
  } else if (eager_ > 0) {
    --eager_;
    return true;
  } else {
    relax_cpu();
  }
  ++rounds_;
  if (!oversubscribed && rounds_ % rounds_between_clocks != 0) return true;
  const clock::time_point now = clock::now();
  const clock::time_point before = std::exchange(latest_wait, now);
  // Only at a spin's first reading: a later gap means that the thread has lost its core.
  if (rounds_ == rounds_between_clocks && failed_before_ <= 1 && before != never) {
    earned_until = std::max(earned_until, now + std::min((now - before) / spin_after_work, longest_spin));
  }
  if (!look_around(now)) return false;
  const std::uint32_t halvings =
      failed_before_ % spins_between_trials == 0 ? 0 : std::min(failed_before_, most_halvings);
  self_.spun_out = oversubscribed ? rounds_ > yields_when_oversubscribed || now < no_yields_until
                                  : now - start_ > spin_time / (1U << halvings) && now > earned_until;
  // Unless this one runs out too, it has ended in time.
  self_.failed_spins = self_.spun_out ? failed_before_ + 1 : 0;
  return !self_.spun_out;
}

bool spinner::look_around(clock::time_point now) noexcept {
  if (start_ == never) last_look_ = start_ = now;
  self_.gauges.spun_for(now - std::exchange(last_look_, now));
  self_.expire_timers(now);
  if (now >= deadline_ || self_.has_ready()) return false;
  if (self_.is_guest()) update_patience(self_, now);
  if (self_.is_guest() || (now < self_.next_steal && !pool.placed.oversubscribed)) return true;
  const bool persistent =
      now - start_ >= time_before_persisting || self_.has_been_patient || pool.placed.oversubscribed;
  if (persistent) update_patience(self_, now);
  const bool stole = steal(self_, persistent);
  self_.next_steal = now + (stole ? pause_after_steal : pause_after_miss);
  return !stole;
}

}  // namespace corbel::rt::task
