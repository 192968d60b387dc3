// Beginning a task.
#include "rt/task/spawn.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/sizes.hpp"
#include "rt/leakcheck/tracing/origin.hpp"
#include "rt/leakcheck/tracing/tracing.hpp"
#include "rt/mem/heap.hpp"
#include "rt/task/locals.hpp"
#include "rt/task/schedule.hpp"
#include "rt/task/scope.hpp"
#include "rt/task/sleep.hpp"
#include "rt/task/trail/origin.hpp"

namespace corbel::rt::task {
namespace {

// Stands in for an argument that does not fit in a descriptor.
struct spilled_argument {
  corbel_task_fn body;
  void* copy;
  std::size_t bytes;
};

corbel_status run_spilled(void* block) {
  const auto spilled = argument_as<spilled_argument>(block);
  const corbel_status status = spilled.body(spilled.copy);
  mem::free_internal(spilled.copy, spilled.bytes);
  return status;
}

// Under --leaks stacks and all, every argument is spilled, and a scan sees its pointers until the task has ended.
struct traced_argument {
  spilled_argument spilled;
  telemetry::stack_id origin;
};

corbel_status run_traced(void* block) {
  const auto traced = argument_as<traced_argument>(block);
  const corbel_status status =
      leakcheck::run_from(traced.origin, [&] { return traced.spilled.body(traced.spilled.copy); });
  leakcheck::forget_runtime_block(traced.spilled.copy);
  mem::free_internal(traced.spilled.copy, traced.spilled.bytes);
  return status;
}

[[gnu::noinline]] corbel_status begin_carefully(corbel_scope* storage, corbel_task_fn body, const void* argument,
                                                std::size_t bytes, corbel_site site) noexcept {
  if (!is_running()) return fail_not_running("corbel_begin");
  if (body == nullptr || (argument == nullptr && bytes > 0)) {
    return fail(CORBEL_BAD_ARGUMENT, "corbel_begin was given a null body or argument");
  }
  if (bytes > max_buffer_bytes) {
    return guarded([&]() -> corbel_status { throw_impossible_size("a task's argument", bytes, "byte"); });
  }
  worker& self = current_worker();
  scope& tasks = scope_of(storage);
  if (!self.deque.make_room()) return fail(CORBEL_NO_MEMORY, "there is no memory to queue another task");

  descriptor& slot = self.deque.next_slot();
  if (bytes <= sizeof(argument_block) && !telemetry::records_stacks) {
    slot = {body, &tasks, telemetry::id_of(site), 0, {}};
    // Not memcpy: in a program under ThreadSanitizer that is intercepted, and the slot's other uses are not.
    const volatile auto* const source = static_cast<const unsigned char*>(argument);
    for (std::size_t at = 0; at < bytes; ++at) reinterpret_cast<unsigned char*>(slot.argument.data())[at] = source[at];
  } else {
    void* const copy = mem::allocate_internal(bytes);
    if (copy == nullptr) return fail(CORBEL_NO_MEMORY, "there is no memory for a task's argument");
    if (bytes != 0) std::memcpy(copy, argument, bytes);
    const spilled_argument spilled{body, copy, bytes};
    if (telemetry::records_stacks) {
      leakcheck::note_runtime_block(copy, bytes);
      slot =
          describe(run_traced, &tasks, telemetry::id_of(site), traced_argument{spilled, leakcheck::origin_of_spawn()});
    } else {
      slot = describe(run_spilled, &tasks, telemetry::id_of(site), spilled);
    }
  }
  slot.origin = trail::origin_for(self, telemetry::id_of(site));
  if (tasks.is_owned_by(&self)) {
    tasks.add_local(1);
  } else {
    tasks.add_shared(1);
  }
  sanitizer::release(tasks.begin_token());
  self.deque.publish();
  announce_task();
  return CORBEL_OK;
}

[[gnu::always_inline]] inline corbel_status begin_quickly(worker& self, scope& tasks, corbel_task_fn body,
                                                          const void* argument, std::size_t bytes, corbel_site site,
                                                          trail::node_id origin) noexcept {
  descriptor& slot = self.deque.next_slot();
  slot.body = body;
  slot.parent = &tasks;
  slot.site = telemetry::id_of(site);
  slot.origin = origin;
  // In halves, since the caller may have stored an `int` a moment ago: a wider load cannot be served from the store
  // buffer. The volatile only keeps the compiler from merging the loads.
  using half_word [[gnu::may_alias, gnu::aligned(1)]] = std::uint32_t;
  static_assert(std::endian::native == std::endian::little);
  const volatile half_word* const source = static_cast<const volatile half_word*>(argument);
#pragma GCC unroll 5
  for (std::size_t word = 0; word < argument_words; ++word) {
    if (8 * word + 8 > bytes) break;
    slot.argument[word] = source[2 * word] | std::uint64_t{source[2 * word + 1]} << 32U;
  }
  if (bytes % 8 != 0) slot.argument[bytes / 8] = source[bytes / 4 - 1];
  tasks.add_local(1);
  self.deque.publish();
  announce_task_unfenced();
  return CORBEL_OK;
}

[[gnu::noinline]] corbel_status begin_with_origin(scope& tasks, corbel_task_fn body, const void* argument,
                                                  std::size_t bytes, corbel_site site) noexcept {
  worker& self = *this_worker;
  return begin_quickly(self, tasks, body, argument, bytes, site, trail::origin_for(self, telemetry::id_of(site)));
}

}  // namespace

void submit(corbel_task_fn body, void* pointer, site_id site, trail::node_id origin) noexcept {
  const descriptor task = describe(body, nullptr, site, pointer, origin);
  if (worker* const self = this_worker; self != nullptr && std::exchange(self->is_between_tasks, false)) {
    self->handed = task;
    return;
  }
  add_submitted(task);
  announce_task();
}

serving::serving(served_call call) noexcept : own_(this_worker->running->serves) { own_ = call; }

nested_task::nested_task(site_id site) noexcept : own_{nullptr, current_worker().top, nullptr, site, running_mark()} {
  this_worker->top = &own_;
}

nested_task::~nested_task() {
  release_locals(own_);
  this_worker->top = own_.below;
}

}  // namespace corbel::rt::task

corbel_status corbel_begin(corbel_scope* storage, corbel_task_fn body, const void* argument, size_t bytes,
                           corbel_site site) noexcept {
  using namespace corbel::rt::task;
  scope& tasks = scope_of(storage);
  worker* const self = this_worker;
  if (!tasks.is_owned_by(self) || bytes > sizeof(argument_block) || bytes % 4 != 0 || body == nullptr ||
      (argument == nullptr && bytes != 0) || !self->deque.has_room()) [[unlikely]] {
    return begin_carefully(storage, body, argument, bytes, site);
  }
  if (trail::may_be_profiling()) [[unlikely]]
    return begin_with_origin(tasks, body, argument, bytes, site);
  return begin_quickly(*self, tasks, body, argument, bytes, site, 0);
}
