// A task costs less than a walk of its stack, so most spawns of a fine-grained program take a remembered origin.
#include "rt/task/trail/origin.hpp"

#include <algorithm>
#include <array>

#include "rt/task/trail/events.hpp"

namespace corbel::rt::task::trail {
namespace {

constinit telemetry::stack_walker walker{};

// A key's hash, with an origin in place of its low bits. Release and acquire: whoever finds an origin sees its nodes.
constexpr unsigned remembered_bits = 14;
constinit std::array<std::atomic<std::uint64_t>, std::size_t{1} << remembered_bits> remembered{};

[[gnu::noinline]] node_id walk_for_origin(worker& self, std::atomic<std::uint64_t>& entry, std::uint64_t tag) noexcept {
  // Relaxed, and no read-modify-write: the handler's top-up may get lost, and comes again.
  self.walks_left.store(std::max(self.walks_left.load(std::memory_order_relaxed) - 1, 0), std::memory_order_relaxed);
  const node_id calls = stack_of(*self.running, telemetry::caller_of_this_function());
  const node_id origin = extend(extend_folded(calls, node_kind::spawn, 0), node_kind::origin, self.running->trail.nest);
  // The look keeps the line shared.
  if (entry.load(std::memory_order_relaxed) != (tag | origin)) entry.store(tag | origin, std::memory_order_release);
  return origin;
}

}  // namespace

node_id stack_of(const carrier& which, const telemetry::walk_start& start) noexcept {
  const auto bottom = reinterpret_cast<std::uintptr_t>(which.memory.bottom);
  std::uintptr_t top = bottom + which.memory.bytes;
  if (start.sp < bottom || start.sp >= top) {
    top = 0;  // between two carriers, or on a stack of the program's own
  } else if (which.trail.task_begins > start.sp) {
    top = std::min(top, which.trail.task_begins);
  }
  telemetry::captured_stack frames;
  walker.capture_within(start, bottom, top, frames);
  node_id stack = which.trail.spawned_by;
  for (std::size_t left = frames.depth; left > 0; --left) {
    stack = extend_folded(stack, node_kind::call, frames.pcs[left - 1]);
  }
  return stack;
}

node_id origin_while_profiling(worker& self, site_id site) noexcept {
  const position& at = self.running->trail;
  const std::uint64_t depth = at.task_begins - reinterpret_cast<std::uintptr_t>(&site);
  const std::uint64_t trail = std::uint64_t{at.spawned_by} << 32U | at.nest;
  const std::uint64_t hash = (((depth << 16U | site) * 0xd1342543de82ef95) ^ trail) * 0x9e3779b97f4a7c15;
  std::atomic<std::uint64_t>& entry = remembered[hash >> (64 - remembered_bits)];
  const std::uint64_t tag = hash / most_nodes * most_nodes;
  const std::uint64_t known = entry.load(std::memory_order_acquire) ^ tag;
  if (known < most_nodes && self.walks_left.load(std::memory_order_relaxed) == 0) [[likely]]
    return static_cast<node_id>(known);
  return walk_for_origin(self, entry, tag);
}

corbel_status run_from(node_id origin, site_id site, corbel_task_fn body, void* argument) noexcept {
  position& at = this_worker->running->trail;
  const position outside = at;
  at = {reinterpret_cast<std::uintptr_t>(&outside), node_at(origin).outer, static_cast<node_id>(node_at(origin).value)};
  const std::uint64_t start = start_of_event();
  const corbel_status status = body(argument);
  if (start != 0) [[unlikely]]
    record_task(start, site, at.spawned_by);
  at = outside;
  return status;
}

}  // namespace corbel::rt::task::trail
