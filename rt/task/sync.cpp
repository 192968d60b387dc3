// Mutexes, conditions, counters, barriers and full/empty states, in the caller's memory.
//
// A field that is atomic is written under the guard like the others. It is also read without the guard, by a task that
// spins until taking the guard looks worth it; as a mere hint, it is relaxed throughout.
#include <corbel/abi/sync.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "rt/base/log.hpp"
#include "rt/task/mutex_state.hpp"
#include "rt/task/schedule.hpp"
#include "rt/task/wait_list.hpp"
#include "rt/telemetry/transfer_note.hpp"

namespace corbel::rt::task {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr std::chrono::milliseconds time_to_starve{1};

struct condition_state {
  object_guard guard;
  wait_list waiting;
};

struct counter_state {
  object_guard guard;
  std::uint64_t count;
  std::uint64_t least_wanted;  // no waiter wants less
  wait_list waiting;
};

struct barrier_state {
  object_guard guard;
  std::uint64_t arrived;
  wait_list waiting;
};

struct full_empty_state {
  object_guard guard;
  std::atomic<std::uint8_t> now;     // 0 for empty, 1 for full, 2 while claimed
  std::array<wait_list, 3> waiting;  // for empty, for full, for either

  [[nodiscard]] bool allows(int wanted) const noexcept { return (wanted >> now.load(relaxed) & 1) != 0; }
};

template <class State, class Storage>
State& state_of(Storage* storage) noexcept {
  static_assert(sizeof(State) <= sizeof(Storage));
  return *reinterpret_cast<State*>(storage);
}

// Waits for a node that is on `list`. False if the time ran out; the node is then off the list.
bool wait_on(wait_list& list, wait_node& node, object_guard& guard, clock::time_point deadline) noexcept {
  if (node.woken.wait_until(deadline) || !list.leave(node, guard)) return true;
  guard.unlock();
  return false;
}

// Waits until `available` holds under the guard, and then calls `take` under it. A task that is woken competes again
// with newcomers, which keeps the object in use while that task waits for its worker. One that has kept losing is
// handed the object instead: it might otherwise only ever run while a task of its own worker holds it.
template <class Available, class Take>
bool compete(object_guard& guard, wait_list& list, const char* what, corbel_timeout timeout, corbel_site site,
             Available available, Take take) noexcept {
  const auto try_take = [&] {
    const std::lock_guard hold(guard);
    return available() && (take(), true);
  };
  if (available() && try_take()) [[likely]]
    return true;
  if (timeout <= 0) return false;

  const clock::time_point deadline = deadline_after(timeout);
  for (clock::time_point first_loss = never;;) {
    const bool worth_spinning = spin_until(current_worker(), deadline, available);
    // The guard is the start of its object.
    wait_node node{{what, telemetry::id_of(site)}, reinterpret_cast<std::uintptr_t>(&guard)};
    node.starving = first_loss != never && clock::now() - first_loss > time_to_starve;
    {
      const std::lock_guard hold(guard);
      if (available()) {
        this_worker->set_activity(busy);
        return take(), true;
      }
      if (worth_spinning && (deadline == never || clock::now() < deadline)) continue;
      list.add(node);
    }
    if (!node.woken.park_until(deadline) && list.leave(node, guard)) {
      guard.unlock();
      return false;
    }
    if (node.starving) return true;
    if (available() && try_take()) return true;
    first_loss = std::min(first_loss, clock::now());
  }
}

}  // namespace
}  // namespace corbel::rt::task

using namespace corbel::rt;
using namespace corbel::rt::task;

int corbel_mutex_lock(corbel_mutex* mutex, corbel_timeout timeout, corbel_site site) noexcept {
  auto& state = state_of<mutex_state>(mutex);
  if (!compete(
          state.guard, state.waiting, waits_for_mutex, timeout, site, [&] { return !state.locked.load(relaxed); },
          [&] { state.locked.store(true, relaxed); })) {
    return 0;
  }
  // A handler runs between tasks.
  if (const worker* const self = this_worker; self != nullptr && self->top != nullptr) {
    state.holder_site = self->top->site;
    state.holder = self->top;
  }
  return 1;
}

void corbel_mutex_unlock(corbel_mutex* mutex) noexcept {
  auto& state = state_of<mutex_state>(mutex);
  chosen_tasks next;
  const std::lock_guard hold(state.guard);
  if (!state.locked.load(relaxed)) fatal({"a mutex that is not locked was unlocked"});
  state.holder = nullptr;
  state.locked.store(state.waiting.choose_oldest(next), relaxed);
}

int corbel_condition_wait(corbel_condition* condition, corbel_mutex* mutex, corbel_timeout timeout,
                          corbel_site site) noexcept {
  auto& state = state_of<condition_state>(condition);
  wait_node node{{"a condition variable or a channel", telemetry::id_of(site)}};
  {
    const std::lock_guard hold(state.guard);
    state.waiting.add(node);
  }
  corbel_mutex_unlock(mutex);
  const bool notified = wait_on(state.waiting, node, state.guard, deadline_after(timeout));
  corbel_mutex_lock(mutex, CORBEL_FOREVER, site);
  return static_cast<int>(notified);
}

void corbel_condition_notify_one(corbel_condition* condition) noexcept {
  auto& state = state_of<condition_state>(condition);
  chosen_tasks next;
  const std::lock_guard hold(state.guard);
  state.waiting.choose_oldest(next);
}

void corbel_condition_notify_all(corbel_condition* condition) noexcept {
  auto& state = state_of<condition_state>(condition);
  chosen_tasks all;
  const std::lock_guard hold(state.guard);
  state.waiting.choose_all(all);
}

uint64_t corbel_counter_add(corbel_counter* counter, uint64_t amount) noexcept {
  auto& state = state_of<counter_state>(counter);
  chosen_tasks met;
  const std::lock_guard hold(state.guard);
  state.count += amount;
  if (state.count < state.least_wanted || state.waiting.oldest() == nullptr) return state.count;

  state.least_wanted = UINT64_MAX;
  const wait_node* const newest = state.waiting.oldest()->previous;
  for (wait_node* node = state.waiting.oldest(); node != nullptr;) {
    wait_node* const next = node == newest ? nullptr : node->next;
    if (node->wanted <= state.count) {
      state.waiting.choose(*node, met);
    } else {
      state.least_wanted = std::min(state.least_wanted, node->wanted);
    }
    node = next;
  }
  return state.count;
}

int corbel_counter_wait(corbel_counter* counter, uint64_t at_least, corbel_timeout timeout, corbel_site site) noexcept {
  auto& state = state_of<counter_state>(counter);
  wait_node node{{"a latch", telemetry::id_of(site)}, at_least};
  {
    const std::lock_guard hold(state.guard);
    if (state.count >= at_least) return 1;
    if (timeout <= 0) return 0;
    state.least_wanted = state.waiting.oldest() == nullptr ? at_least : std::min(state.least_wanted, at_least);
    state.waiting.add(node);
  }
  return static_cast<int>(wait_on(state.waiting, node, state.guard, deadline_after(timeout)));
}

int corbel_task_barrier_wait(corbel_task_barrier* barrier, uint64_t tasks, corbel_timeout timeout,
                             corbel_site site) noexcept {
  auto& state = state_of<barrier_state>(barrier);
  telemetry::note_transfer(telemetry::id_of(site), telemetry::unknown_site, telemetry::operation::barrier);
  wait_node node{{"a barrier", telemetry::id_of(site)}};
  {
    chosen_tasks others;
    const std::lock_guard hold(state.guard);
    if (++state.arrived >= tasks) {
      state.arrived = 0;
      state.waiting.choose_all(others);
      return 1;
    }
    state.waiting.add(node);
  }
  if (node.woken.wait_until(deadline_after(timeout)) || !state.waiting.leave(node, state.guard)) return 1;
  --state.arrived;
  state.guard.unlock();
  return 0;
}

int corbel_full_empty_claim(corbel_full_empty* value, int wanted, corbel_timeout timeout, corbel_site site) noexcept {
  if (wanted < 1 || wanted > (CORBEL_EMPTY | CORBEL_FULL)) fatal({"corbel_full_empty_claim was given no valid state"});
  constexpr std::array waits_for{"a sync_var to become empty", "a sync_var to become full",
                                 "a sync_var that is in use"};
  auto& state = state_of<full_empty_state>(value);
  const auto kind = static_cast<std::size_t>(wanted - 1);
  return static_cast<int>(compete(
      state.guard, state.waiting[kind], waits_for[kind], timeout, site, [&] { return state.allows(wanted); },
      [&] { state.now.store(2, relaxed); }));
}

void corbel_full_empty_release(corbel_full_empty* value, int now) noexcept {
  auto& state = state_of<full_empty_state>(value);
  chosen_tasks next;
  const std::lock_guard hold(state.guard);
  if (state.now.load(relaxed) != 2 || (now != CORBEL_EMPTY && now != CORBEL_FULL)) {
    fatal({"corbel_full_empty_release was called without a claim, or with no valid state"});
  }
  // Whoever claims it next wakes another in its turn.
  wait_list& first = state.waiting[state.waiting[2].oldest() != nullptr ? 2 : static_cast<std::size_t>(now - 1)];
  state.now.store(static_cast<std::uint8_t>(first.choose_oldest(next) ? 2 : now - 1), relaxed);
}
