// A task for each index, dealt to the workers in turn.
#include <corbel/abi/loop.h>

#include <algorithm>
#include <vector>

#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/scope.hpp"
#include "rt/task/sleep.hpp"
#include "rt/task/traced.hpp"
#include "rt/task/trail/origin.hpp"

namespace corbel::rt::task {
namespace {

struct indexed_call {
  std::int64_t index;  // first, where a deal expects it
  corbel_status (*body)(void*, std::int64_t);
  void* context;
};

corbel_status run_index(void* block) {
  const auto call = argument_as<indexed_call>(block);
  return call.body(call.context, call.index);
}

corbel_status coforall(std::int64_t count, indexed_call call, site_id site) {
  worker& self = current_worker();
  start_worker_threads();
  const auto workers = static_cast<std::int64_t>(pool.workers.size());
  std::vector<deal> deals(static_cast<std::size_t>(std::min(count, workers)));

  const trail::node_id origin = trail::origin_for(self, site);
  scope tasks(&no_owner, self.top->parent);
  tasks.inherit_mark();
  if (self.is_guest()) {
    // In the guest's own deque it can get at them, should every worker stay busy.
    if (!self.deque.make_room(count)) throw std::bad_alloc();
    tasks.add_local(count);
    sanitizer::release(tasks.begin_token());
    for (; call.index < count; ++call.index) {
      self.deque.next_slot() = describe(run_index, &tasks, site, call, origin);
      self.deque.publish();
    }
    announce_task();
    return tasks.join(self, site);
  }

  tasks.add_local(count);
  sanitizer::release(tasks.begin_token());
  self.set_activity(idle);
  bool some_must_wait = count > workers;
  // Task 0 stays with the caller, so that short coforalls inside other tasks do not all pile up on worker 0.
  for (deal& share : deals) {
    worker& target = *pool.workers[static_cast<std::size_t>((self.index + call.index) % workers)];
    share = {describe(run_index, &tasks, site, call, origin), static_cast<std::uint64_t>(workers),
             static_cast<std::uint64_t>((count - call.index - 1) / workers + 1), nullptr};
    target.deals.add(share);
    full_fence();
    wake(target);
    some_must_wait = some_must_wait || (&target != &self && target.offer.is_busy());
    ++call.index;
  }
  if (some_must_wait) announce_task();
  const corbel_status status = tasks.join(self, site);
  self.set_activity(busy);
  return status;
}

}  // namespace
}  // namespace corbel::rt::task

corbel_status corbel_coforall(int64_t count, corbel_status (*body)(void*, int64_t), void* context,
                              corbel_site site) noexcept {
  using namespace corbel::rt;
  if (!is_running()) return fail_not_running("corbel_coforall");
  if (body == nullptr) return fail(CORBEL_BAD_ARGUMENT, "corbel_coforall was given a null body");
  if (count <= 0) return CORBEL_OK;
  if (count > std::int64_t{1} << 48U) return fail(CORBEL_BAD_ARGUMENT, "a coforall can have at most 2^48 tasks");
  if (task::traced_body<int64_t>::is_needed_for(body)) [[unlikely]] {
    return task::traced_body<int64_t>::spawn_with(
        body, context, [=](auto stand_in, void* own) { return corbel_coforall(count, stand_in, own, site); });
  }
  return guarded([&] { return task::coforall(count, {0, body, context}, telemetry::id_of(site)); });
}
