// A parked task's stack cannot change meanwhile, since only the interrupted thread could resume it. So blocking costs
// a task nothing, and a profile also sees the tasks that blocked before it began.
#include "rt/profile/sample.hpp"

#include <algorithm>
#include <bit>

#include "rt/base/process.hpp"
#include "rt/profile/tick.hpp"
#include "rt/task/restrictions.hpp"
#include "rt/task/trail/origin.hpp"
#include "rt/task/waiter.hpp"
#include "rt/telemetry/transfer_note.hpp"

namespace corbel::rt::profile {
namespace {

namespace trail = task::trail;
using trail::node_id;
using trail::node_kind;

constexpr std::size_t most_carriers_looked_at = 64;

// Relaxed, here and for all else in this file: it is shared between one thread and its handler.
constinit std::atomic<bool> main_task_has_ended{false};

bool is_programs_task(const task::worker& self, const task::frame* top) noexcept {
  return top != nullptr &&
         (top != &self.root || (self.index == 0 && !main_task_has_ended.load(std::memory_order_relaxed)));
}

tick_key key_for(const task::worker& self, std::uint64_t transfer, bool is_waiting) noexcept {
  tick_key key{};
  key.transfer = transfer % (std::uint64_t{1} << telemetry::transfer_key_bits);
  key.transfer_is_remote = transfer >> telemetry::transfer_key_bits != static_cast<std::uint64_t>(process.locale);
  key.is_waiting = is_waiting;
  key.worker = static_cast<std::uint16_t>(self.index);
  return key;
}

node_id add_ticks(node_id stack, const trail::position& at, tick_key key, std::uint64_t ticks) noexcept {
  const node_id context = extend(stack, node_kind::context, std::uint64_t{at.follows} << 32U | at.nest);
  const node_id leaf = context != 0 ? extend(context, node_kind::tick, std::bit_cast<std::uint64_t>(key)) : 0;
  if (leaf != 0) trail::node_at(leaf).count.fetch_add(ticks, std::memory_order_relaxed);
  return leaf;
}

node_id add_ticks_of_parked(const task::worker& self, const task::carrier& parked, std::uint64_t ticks,
                            std::uint64_t overlapped) noexcept {
  const auto* const saved = static_cast<const std::uintptr_t*>(parked.left_at);
  const node_id stack = trail::stack_of(parked, {saved[1], reinterpret_cast<std::uintptr_t>(saved + 2), saved[0]});
  tick_key key = key_for(self, parked.transfer, true);
  const node_id leaf = ticks != 0 ? add_ticks(stack, parked.trail, key, ticks) : 0;
  key.is_overlapped = 1;
  if (overlapped != 0) add_ticks(stack, parked.trail, key, overlapped);
  return leaf;
}

// A join only passes on the waits of its tasks, so it is charged only if no other task is blocked.
struct blocked_tasks {
  task::carrier* next_in_turn = nullptr;
  task::carrier* joiner = nullptr;
  std::uint64_t count = 0;  // without the joiners; an estimate if there are many carriers
};

blocked_tasks find_blocked(task::worker& self) noexcept {
  blocked_tasks found;
  if (self.changes_carriers.load(std::memory_order_relaxed) || self.carriers.empty()) return found;
  auto each = self.sampled_last != nullptr ? self.carriers.iterator_to(*self.sampled_last) : self.carriers.begin();
  const std::size_t looked_at = std::min(self.carriers.size(), most_carriers_looked_at);
  for (std::size_t left = looked_at; left > 0; --left) {
    if (++each == self.carriers.end()) each = self.carriers.begin();
    const task::waiter* const wait = each->waiting_on;
    if (&*each == self.running || wait == nullptr || wait->what() == nullptr || each->left_at == nullptr ||
        !is_programs_task(self, each->top)) {
      continue;
    }
    if (wait->what() == task::waits_for_tasks) {
      if (found.joiner == nullptr) found.joiner = &*each;
    } else if (found.count++ == 0) {
      found.next_in_turn = &*each;
    }
  }
  found.count = found.count * self.carriers.size() / looked_at;
  task::carrier* const chosen = found.count != 0 ? found.next_in_turn : found.joiner;
  self.sampled_last = chosen != nullptr && looked_at == self.carriers.size() ? chosen : &*each;
  return found;
}

}  // namespace

node_id take_sample(task::worker& self, const telemetry::walk_start& interrupted, std::uint64_t ticks,
                    bool is_asleep) noexcept {
  self.walks_left.store(
      std::min(self.walks_left.load(std::memory_order_relaxed) + trail::walks_for_each_tick, trail::most_saved_walks),
      std::memory_order_relaxed);
  const blocked_tasks blocked = find_blocked(self);
  const bool runs_handler = task::running_handler != task::unmarked;
  const bool is_busy = self.offer.is_busy();
  if (runs_handler || is_programs_task(self, self.top) || (is_busy && self.top == nullptr)) {
    if (blocked.count != 0) add_ticks_of_parked(self, *blocked.next_in_turn, 0, blocked.count * ticks);
    const std::uint64_t transfer = telemetry::latest_transfer.load(std::memory_order_relaxed);
    tick_key key = key_for(self, transfer, !is_busy && !runs_handler);
    key.is_asleep = is_asleep;
    return add_ticks(trail::stack_of(*self.running, interrupted), self.running->trail, key, ticks);
  }
  if (blocked.count != 0) return add_ticks_of_parked(self, *blocked.next_in_turn, ticks, (blocked.count - 1) * ticks);
  if (blocked.joiner != nullptr) return add_ticks_of_parked(self, *blocked.joiner, ticks, 0);
  tick_key key = key_for(self, 0, true);
  key.is_idle = 1;
  return add_ticks(0, {}, key, ticks);
}

void note_end_of_main_task() noexcept { main_task_has_ended.store(true, std::memory_order_relaxed); }

}  // namespace corbel::rt::profile
