// Starting and ending the threads of workers, and taking in guests.
#include "rt/task/pool.hpp"

#include <fmt/core.h>

#include <deque>
#include <mutex>
#include <thread>

#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/mem/heap.hpp"
#include "rt/task/blocking.hpp"
#include "rt/task/lifecycle.hpp"
#include "rt/task/locals.hpp"
#include "rt/task/overflow.hpp"
#include "rt/task/sleep.hpp"
#include "rt/task/waiter.hpp"
#include "rt/telemetry/stack/mode.hpp"

namespace corbel::rt::task {
namespace {

constexpr std::int64_t quiet_pops_for_each_worker = 8192;

union immortal_pool {
  constexpr immortal_pool() noexcept : state() {}
  ~immortal_pool() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted
  pool_state state;
};
constinit immortal_pool pool_storage;

struct worker_thread {
  waiter stop{nullptr, telemetry::unknown_site};
  std::thread thread;
};

std::once_flag threads_started;
constinit std::deque<worker_thread>* threads = nullptr;

void serve(worker& self, waiter& stop) noexcept {
  const worker_place& place = pool.placed.workers[static_cast<std::size_t>(self.index)];
  prepare_program_thread(place.cpus);
  mem::set_thread_node(place.numa_node);
  insist("there is no memory for a worker", [&] { self.attach(); });
  if (pool.on_worker_start != nullptr) pool.on_worker_start(self);
  // The thread's own stack only waits. Its tasks run on carriers, all of one size.
  self.gauges.task_goes_on();  // so that this wait is not shown as a task's
  stop.park_until(never);
  self.gauges.task_waits();
  self.detach();
}

void start_thread_of(worker& each) noexcept {
  try {
    worker_thread& added = threads->emplace_back();
    added.thread = start_thread("corbel-worker", [&each, &added] { serve(each, added.stop); });
  } catch (const std::exception& problem) {
    // To the others it is a worker that is always busy, so they take what is meant for it.
    each.set_activity(busy);
    say({"worker ", digits(static_cast<std::uint64_t>(each.index)),
         " has no thread, so the other workers do its share: ", problem.what()});
  }
}

void dismiss_guest(void* /*armed*/) noexcept {
  worker* const guest = this_worker;
  if (guest == nullptr || !guest->is_guest()) return;
  release_locals(guest->root);
  // A task that began here cannot move, and may belong to a scope that outlives this thread.
  while (guest->carriers.size() > guest->spare_count + 1 && is_running()) {
    sleep_until(clock::now() + std::chrono::milliseconds(1));
  }
  if (guest->carriers.size() > guest->spare_count + 1) return;
  guest->detach();
  sanitizer::release(guest);
  // Release: see is_only_task.
  guest->has_programs_thread.store(false, std::memory_order_release);
  // Release: the next thread to be this guest inherits its deque.
  guest->has_thread.store(false, std::memory_order_release);
}

worker& vacant_guest() {
  for (worker* each = first_guest(); each != nullptr; each = each->next_guest) {
    // Acquire: pairs with the release in dismiss_guest.
    if (each->has_thread.exchange(true, std::memory_order_acquire)) continue;
    sanitizer::acquire(each);
    return *each;
  }
  auto* const added = new worker;
  added->has_thread = true;
  added->next_guest = first_guest();
  // Sequentially consistent: it publishes the guest, also to a worker that is about to sleep.
  while (!pool.guests.compare_exchange_weak(added->next_guest, added, std::memory_order_seq_cst)) {
  }
  return *added;
}

}  // namespace

constinit pool_state& pool = pool_storage.state;

void set_poller(poller hooks) noexcept { pool.hooks = hooks; }

void prepare_program_thread(const std::vector<unsigned>& cpus) noexcept {
  pthread_sigmask(SIG_SETMASK, &pool.program_signal_mask, nullptr);
  pool.machine->bind_this_thread(cpus);
}

void start_worker_threads() noexcept {
  std::call_once(threads_started, [] {
    // Worker 0 is not bound. On another's core it would stay for milliseconds, while its own stood idle.
    if (pool.workers.size() > 1 && this_worker == pool.workers[0]) {
      pool.machine->move_this_thread(pool.placed.workers[0].cpus);
    }
    for (worker* const each : std::span(pool.workers).subspan(1)) start_thread_of(*each);
  });
}

worker& become_guest() noexcept {
  static const thread_exit_hook at_exit(dismiss_guest);
  constexpr std::string_view problem = "there is no memory to let another thread wait";
  worker& guest = *insist(problem, [] { return &vacant_guest(); });
  // Relaxed: whoever must see it has heard from this thread since.
  guest.has_programs_thread.store(!is_runtime_thread(), std::memory_order_relaxed);
  insist(problem, [&] { guest.attach(); });
  at_exit.arm(&guest);
  return guest;
}

void start(const topology& machine, const placement& placed, const options& chosen) {
  dismiss_guest(nullptr);
  set_promised_stack(chosen.stack_size);
  threads = new std::deque<worker_thread>;
  pool.machine = &machine;
  pool.placed = placed;
  pthread_sigmask(SIG_SETMASK, nullptr, &pool.program_signal_mask);

  const bool spawns_need_care = !prepare_sleep() || chosen.shuffle || telemetry::records_stacks ||
                                (sanitizer::has_tsan() && !sanitizer::in_library);
  for (std::size_t index = 0; index < placed.workers.size(); ++index) {
    worker& added = *pool.workers.emplace_back(new worker);
    added.index = static_cast<int>(index);
    added.gauges.publish(added.index);
    if (!spawns_need_care) {
      added.scope_token = &added;
      // Ending that state interrupts every worker, so each does it more seldom where there are more.
      added.deque.drop_fence_after(quiet_pops_for_each_worker * std::ssize(placed.workers));
    }
    if (chosen.shuffle) added.shuffler.emplace(*chosen.shuffle * max_workers + index);
  }
  for (std::size_t index = 0; index < placed.workers.size(); ++index) {
    for (const int victim : placed.workers[index].victims) {
      pool.workers[index]->victims.push_back(pool.workers[static_cast<std::size_t>(victim)]);
    }
  }
  if (chosen.shuffle)
    log_warning(fmt::format("tasks are shuffled; --shuffle {} repeats these choices", *chosen.shuffle));

  // The whole cpuset, since threads that the program starts inherit it.
  machine.bind_this_thread(placed.cpus);
  mem::set_thread_node(placed.workers[0].numa_node);
  watch_for_overflow();
  pool.workers[0]->attach();
  pool.workers[0]->set_activity(busy);
}

bool is_main_task() noexcept {
  return this_worker != nullptr && this_worker->index == 0 && this_worker->top == &this_worker->root;
}

void stop() noexcept {
  if (!is_main_task()) return;
  // Waits for a start that is under way, and forbids a later one.
  std::call_once(threads_started, [] {});
  for (worker_thread& each : *threads) each.stop.signal();
  for (worker_thread& each : *threads) {
    if (each.thread.joinable()) each.thread.join();
  }
  stop_blocking_threads();
  this_worker->detach();
}

void end_main_task() noexcept { release_locals(this_worker->root); }

void detach_after_fork() noexcept { this_worker = nullptr; }

}  // namespace corbel::rt::task

int corbel_this_worker() noexcept {
  const corbel::rt::task::worker* const self = corbel::rt::task::this_worker;
  return self != nullptr ? self->index : -1;
}

int corbel_num_workers() noexcept { return std::max(1, static_cast<int>(corbel::rt::task::pool.workers.size())); }
