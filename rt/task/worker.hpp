// A worker: one thread's tasks, carriers and timers.
//
// A thread that Corbel did not start gets one too when it first spawns or waits, as a guest. Workers steal a guest's
// tasks. A guest steals nothing, and runs its own tasks only when every worker stays busy.
#pragma once

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "rt/base/thread.hpp"
#include "rt/task/carrier.hpp"
#include "rt/task/deque.hpp"
#include "rt/task/mailbox.hpp"
#include "rt/telemetry/worker_gauges.hpp"

namespace corbel::rt::task {

// A blocked task's deadline, on that task's stack.
struct timer : boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
  clock::time_point deadline;
  waiter* waiting = nullptr;
  carrier* blocked = nullptr;

  friend bool operator<(const timer& left, const timer& right) noexcept { return left.deadline < right.deadline; }
};

// The value of `scope_token` that matches no worker and no null pointer.
inline constexpr char no_owner = 0;

// Never freed, since another thread may still be waking it when its own has ended.
struct worker {
  // Written by other threads.
  task_deque deque;
  offer_slot offer;
  alignas(cache_line) std::atomic<carrier*> woken{nullptr};  // newest first
  deal_queue deals;

  // Guarded by the sleepers' lock.
  bool is_searcher = false;  // woken for a spawn, and yet to find work or give up
  bool is_dormant = false;   // asleep with no deadline and no work in sight

  // The worker's own thread alone.
  alignas(cache_line) frame* top = nullptr;
  // A join may run a task inline while its own frame lies above this address.
  std::uintptr_t inline_floor = UINTPTR_MAX;
  // What a scope opened here takes as its owner: this worker, or `no_owner` if every spawn must take the careful path.
  const void* scope_token = &no_owner;
  carrier* running = nullptr;
  carrier* first_ready = nullptr;
  carrier* last_ready = nullptr;
  carrier* spares = nullptr;
  std::size_t spare_count = 0;
  std::uint32_t turns = 0;
  std::uint32_t pauses = 0;        // how often a task has started, begun to spin or yielded; for the census
  std::uint32_t failed_spins = 0;  // in a row
  bool start_one_first = false;    // the next turn goes to an unstarted task, if there is one
  bool spun_out = false;           // a task has just used up the time for spinning
  bool has_been_patient = false;   // it may now run tasks that were meant for others
  bool is_between_tasks = false;   // it spins for work, and will run `handed` before all else
  std::optional<descriptor> handed;
  clock::time_point patient_since = never;
  clock::time_point next_steal;
  std::optional<std::mt19937_64> shuffler;
  boost::intrusive::multiset<timer, boost::intrusive::constant_time_size<false>> timers;
  boost::intrusive::list<carrier> carriers;
  telemetry::worker_gauges gauges;
  // For the profiler, and shared with its signal handler.
  std::atomic<int> walks_left{0};             // see trail/origin.hpp
  std::atomic<bool> changes_carriers{false};  // the list must not be read
  carrier* sampled_last = nullptr;            // of the list
  std::uint32_t tracks = 0;
  pid_t thread_id = 0;
  frame root;  // the thread's own code; on worker 0, the main task

  // Fixed before any other thread can see the worker.
  alignas(cache_line) int index = -1;  // -1 for a guest
  std::vector<worker*> victims;
  worker* next_guest = nullptr;
  std::atomic<bool> has_thread{false};
  // The progress thread is a guest from its first handler on, but starts nothing of its own accord.
  std::atomic<bool> has_programs_thread{false};

  [[nodiscard]] bool is_guest() const noexcept { return index < 0; }
  [[nodiscard]] bool can_run_inline(const void* frame_address) const noexcept {
    return reinterpret_cast<std::uintptr_t>(frame_address) > inline_floor;
  }
  // In a shuffled run, true one time in `odds`.
  bool by_chance(std::uint64_t odds) noexcept { return shuffler && (*shuffler)() % odds == 0; }
  // Relaxed: others take it as a hint. Going to sleep has a protocol of its own.
  void set_activity(activity now) noexcept { offer.doing().store(now, std::memory_order_relaxed); }

  // Makes the calling thread this worker's, and ends that once its carriers are all spare.
  void attach();
  void detach() noexcept;

  // Whether a carrier can go on. Relaxed: `next_ready` acquires.
  [[nodiscard]] bool has_ready() const noexcept {
    return first_ready != nullptr || woken.load(std::memory_order_relaxed) != nullptr;
  }
  void push_ready(carrier& ready) noexcept;
  void collect_woken() noexcept;
  carrier* next_ready() noexcept;
  void expire_timers(clock::time_point now) noexcept;

  // Leaves the running carrier until it is made ready.
  void suspend() noexcept;
  // Leaves the running carrier, which has no task, for `ready`.
  void retire_for(carrier& ready) noexcept;
  void trim_spares(std::size_t keep) noexcept;

 private:
  void switch_to(carrier& next) noexcept;
  void run_on(carrier& next) noexcept;
  void enlist(carrier& added) noexcept;
  void strike_off(carrier& gone) noexcept;
};

// Null on a thread that is neither a worker nor yet a guest.
extern constinit thread_local worker* this_worker;

// From any thread.
void make_ready(carrier& blocked) noexcept;

}  // namespace corbel::rt::task
