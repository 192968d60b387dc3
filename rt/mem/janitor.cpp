// The janitor's rounds.
#include "rt/mem/janitor.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "rt/base/cpu.hpp"
#include "rt/base/log.hpp"
#include "rt/base/thread.hpp"
#include "rt/mem/arena.hpp"
#include "rt/mem/ledger.hpp"
#include "rt/mem/reclaim.hpp"

namespace corbel::rt::mem::janitor {
namespace {

// Memory is kept for about a second, so that a program that goes round a loop finds it again, and goes back within two.
// For pages that is jemalloc's decay. Blocks in depots must have been unneeded from one sweep to the next.
constexpr std::chrono::milliseconds round_interval{225};
constexpr unsigned rounds_per_sweep = 4;

//   idle --wake, or a round that leaves work--> wanted --a round begins--> idle;  either --stop--> stopped
//
// No work is missed. A thread that finds `wanted` and leaves it at that has read it before the janitor's change to
// `idle`, which comes before the round. That thread's depot lock, or its sequentially consistent addition to the
// ledger, is then ordered before the round's, so the round sees what it freed.
enum : std::uint32_t { idle, wanted, stopped };
alignas(cache_line) constinit std::atomic<std::uint32_t> state{idle};

constinit std::mutex thread_mutex;
// Not an object with a destructor, since the process may exit without `stop`.
constinit std::thread* thread = nullptr;

bool change(std::uint32_t from, std::uint32_t to) noexcept { return state.compare_exchange_strong(from, to); }

// Returns whether there is more to do.
bool make_round(bool sweep) noexcept {
  if (sweep && drain_unneeded() >= worth_waking_for) ledger::purge();
  arena::decay();
  const std::uint64_t dirty = ledger::measure_dirty();
  ledger::publish(retained_bytes(dirty));
  return dirty != 0 || bytes_in_depots() != 0;
}

void run() noexcept {
  for (unsigned round = 1;; ++round) {
    while (state == idle) futex_wait(state, idle);
    const clock::time_point due = clock::now() + round_interval;
    while (state == wanted && clock::now() < due) futex_wait(state, wanted, due);
    if (!change(wanted, idle)) return;
    if (make_round(round % rounds_per_sweep == 0)) change(idle, wanted);
  }
}

}  // namespace

void wake() noexcept {
  if (state != idle || !change(idle, wanted)) return;
  const std::lock_guard lock(thread_mutex);
  if (thread != nullptr) return futex_wake(state);
  if (state == stopped) return;
  try {
    thread = new std::thread(start_thread("corbel-janitor", run));
  } catch (const std::exception&) {
    // The state stays `wanted`, so this is tried once.
    log_warning("no thread could be started to give freed memory back\n  Call corbel_release_memory where it matters.");
  }
}

void stop() noexcept {
  state = stopped;
  futex_wake(state);
  std::unique_lock lock(thread_mutex);
  std::thread* const ending = std::exchange(thread, nullptr);
  lock.unlock();  // The janitor may be in `wake` itself.
  if (ending != nullptr) ending->join();
  delete ending;
}

}  // namespace corbel::rt::mem::janitor
