// Parallel loops: cutting a range into parts, and getting each part to its worker.
#include <corbel/abi/loop.h>

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "rt/base/process.hpp"
#include "rt/base/sized_struct.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/run.hpp"
#include "rt/task/sleep.hpp"
#include "rt/task/traced.hpp"
#include "rt/task/trail/statement.hpp"

namespace corbel::rt::task {
namespace {

// Where cores differ in speed, each worker's share has this many parts. The slowest worker then holds up a loop by one
// part at most.
constexpr std::uint64_t parts_of_share_on_mixed_cores = 8;

// Offsets from `first` are unsigned, so that a range may span all of int64_t.
class division {
 public:
  explicit division(const corbel_loop& loop) noexcept
      : first_(static_cast<std::uint64_t>(loop.first)),
        size_(loop.last > loop.first ? static_cast<std::uint64_t>(loop.last) - first_ : 0),
        grain_(static_cast<std::uint64_t>(std::max<std::int64_t>(loop.grain, 1))),
        schedule_(loop.schedule) {
    const std::uint64_t workers = std::max<std::size_t>(pool.workers.size(), 1);
    const std::uint64_t whole_grains = grain_ == 1 ? size_ : std::max<std::uint64_t>(size_ / grain_, size_ > 0 ? 1 : 0);
    if (schedule_ == CORBEL_SCHEDULE_AUTO && pool.placed.mixed_speeds) {
      parts_of_share_ = std::clamp<std::uint64_t>(whole_grains / workers, 1, parts_of_share_on_mixed_cores);
    }
    parts_ = std::min(workers * parts_of_share_, whole_grains);
    if (schedule_ == CORBEL_SCHEDULE_DYNAMIC && loop.grain == 0)
      grain_ = std::max<std::uint64_t>(size_ / (64 * workers), 1);
    if (parts_ > 0) {
      part_size_ = size_ / parts_;
      longer_parts_ = size_ % parts_;
    }
  }

  [[nodiscard]] std::uint64_t parts() const noexcept { return parts_; }
  [[nodiscard]] std::uint64_t parts_of_share() const noexcept { return parts_of_share_; }
  [[nodiscard]] bool is_static() const noexcept { return schedule_ <= CORBEL_SCHEDULE_STATIC; }
  [[nodiscard]] std::int64_t start_of(std::uint64_t part) const noexcept {
    return index_at(part * part_size_ + std::min(part, longer_parts_));
  }

  // Claims the next chunk of a dynamic or guided loop. Relaxed: the counter only shares out indices.
  bool claim(std::atomic<std::uint64_t>& taken, std::int64_t& first, std::int64_t& last) const noexcept {
    std::uint64_t from = 0;
    std::uint64_t count = grain_;
    // Each task overshoots once, which must not wrap the counter round.
    if (schedule_ == CORBEL_SCHEDULE_DYNAMIC && (size_ | grain_) >> 48U == 0) {
      from = taken.fetch_add(count, std::memory_order_relaxed);
    } else {
      from = taken.load(std::memory_order_relaxed);
      do {
        if (schedule_ == CORBEL_SCHEDULE_GUIDED) count = std::max(grain_, (size_ - from) / (2 * parts_));
      } while (from < size_ &&
               !taken.compare_exchange_weak(from, from + std::min(count, size_ - from), std::memory_order_relaxed));
    }
    if (from >= size_) return false;
    first = index_at(from);
    last = index_at(from + std::min(count, size_ - from));
    return true;
  }

 private:
  [[nodiscard]] std::int64_t index_at(std::uint64_t offset) const noexcept {
    return static_cast<std::int64_t>(first_ + offset);
  }

  std::uint64_t first_;
  std::uint64_t size_;
  std::uint64_t grain_;
  int schedule_;
  std::uint64_t parts_of_share_ = 1;
  std::uint64_t parts_ = 0;
  std::uint64_t part_size_ = 0;
  std::uint64_t longer_parts_ = 0;
};

// Gives share i to worker i, and waits for all. The share of a busy worker goes into the caller's deque, for whoever
// is free first; so a nested loop uses idle workers if there are any, and is otherwise a plain loop.
// `task_for(scope, share)` describes a share's task.
template <class TaskFor>
corbel_status run_shares(std::uint64_t shares, site_id site, TaskFor task_for) noexcept {
  worker& self = current_worker();
  start_worker_threads();
  if (!self.deque.make_room(static_cast<std::int64_t>(shares)))
    return fail(CORBEL_NO_MEMORY, "there is no memory for a loop");

  trail::statement mark;
  if (trail::is_profiling()) [[unlikely]]
    mark.begin_plain_loop(site);
  const trail::node_id origin = trail::origin_for(self, site);
  const auto task_of = [&](scope& parent, std::uint64_t share) {
    descriptor task = task_for(parent, share);
    task.origin = origin;
    return task;
  };

  scope tasks(&no_owner, self.top->parent);
  tasks.inherit_mark();
  tasks.add_local(static_cast<std::int64_t>(shares));
  sanitizer::release(tasks.begin_token());

  // A loop with fewer shares than workers still gives one to its caller.
  const auto caller = static_cast<std::uint64_t>(self.index);
  const bool runs_own = !self.is_guest() && self.can_run_inline(__builtin_frame_address(0)) && !self.by_chance(4);
  const std::uint64_t own = std::min(caller, shares - 1);
  bool queued = false;
  for (std::uint64_t share = 0; share < shares; ++share) {
    if (share == own && runs_own) continue;
    const descriptor task = task_of(tasks, share);
    worker& target = share == own && !self.is_guest() ? self : *pool.workers[share];
    if (&target == &self) self.set_activity(idle);
    if (!self.is_guest() && target.offer.offer(task)) {
      wake(target);
    } else {
      self.deque.next_slot() = task;
      self.deque.publish();
      queued = true;
    }
  }
  if (queued) announce_task();
  if (runs_own) {
    run_task_carefully(self, task_of(tasks, own));
    tasks.add_local(-1);
  }
  const corbel_status status = tasks.join(self, site);
  self.set_activity(busy);
  return status;
}

// For a task of a loop. A loop inside a cancelled one still runs whole: its caller would take a part for the result.
bool is_cancelled() noexcept { return this_worker->top->parent->cancelled(); }

// All that a worker needs for a plain loop, so that it comes with the offer.
struct chunk_call {
  corbel_chunk_fn body;
  void* context;
  std::int64_t first;
  std::int64_t last;
};
static_assert(sizeof(chunk_call) <= offer_slot::most_words * sizeof(std::uint64_t));

corbel_status run_chunk(void* block) {
  const auto call = argument_as<chunk_call>(block);
  return is_cancelled() ? CORBEL_OK : call.body(call.context, call.first, call.last);
}

struct general_loop {
  division cut;
  corbel_status (*body)(void*, int, corbel_chunks*);
  void* context;
  site_id site;
  alignas(cache_line) std::atomic<std::uint64_t> taken{0};
};

struct part_call {
  general_loop* loop;
  std::uint64_t part;
};

}  // namespace
}  // namespace corbel::rt::task

struct corbel_chunks {
  corbel::rt::task::general_loop& loop;
  std::uint64_t part;
  bool started;
};

namespace corbel::rt::task {
namespace {

corbel_status run_part(void* block) {
  const auto call = argument_as<part_call>(block);
  corbel_chunks chunks{*call.loop, call.part, false};
  return is_cancelled() ? CORBEL_OK : call.loop->body(call.loop->context, static_cast<int>(call.part), &chunks);
}

// Queues the later parts of the worker's share, the last first: it goes through them in order, and thieves take them
// from the far end.
corbel_status run_share(void* block) {
  const auto call = argument_as<part_call>(block);
  const auto later = static_cast<std::int64_t>(call.loop->cut.parts_of_share() - 1);
  if (later > 0) {
    worker& self = *this_worker;
    if (!self.deque.make_room(later)) return fail(CORBEL_NO_MEMORY, "there is no memory for a loop");
    self.top->parent->add_shared(later);
    const trail::node_id origin = trail::origin_for(self, call.loop->site);
    for (std::uint64_t part = call.part + static_cast<std::uint64_t>(later); part > call.part; --part) {
      self.deque.next_slot() =
          describe(run_part, self.top->parent, call.loop->site, part_call{call.loop, part}, origin);
      self.deque.publish();
    }
    announce_task();
  }
  return run_part(block);
}

corbel_status run_general(general_loop& loop) noexcept {
  const std::uint64_t step = loop.cut.parts_of_share();
  return run_shares(loop.cut.parts() / step, loop.site, [&](scope& tasks, std::uint64_t share) {
    return describe(run_share, &tasks, loop.site, part_call{&loop, share * step});
  });
}

corbel_status pull_chunks(void* context, int /*part*/, corbel_chunks* chunks) {
  const auto& call = *static_cast<const chunk_call*>(context);
  std::int64_t first = 0;
  std::int64_t last = 0;
  return corbel_next_chunk(chunks, &first, &last) != 0 ? call.body(call.context, first, last) : CORBEL_OK;
}

bool is_valid(const corbel_loop* loop) noexcept {
  return is_understood(loop) && loop->grain >= 0 && loop->schedule >= CORBEL_SCHEDULE_AUTO &&
         loop->schedule <= CORBEL_SCHEDULE_GUIDED;
}

}  // namespace
}  // namespace corbel::rt::task

using namespace corbel::rt;
using namespace corbel::rt::task;

corbel_status corbel_forall(int64_t first, int64_t last, corbel_chunk_fn body, void* context,
                            corbel_site site) noexcept {
  if (!is_running()) return fail_not_running("corbel_forall");
  if (body == nullptr) return fail(CORBEL_BAD_ARGUMENT, "corbel_forall was given a null body");
  if (task::traced_body<int64_t, int64_t>::is_needed_for(body)) [[unlikely]] {
    return task::traced_body<int64_t, int64_t>::spawn_with(
        body, context, [=](auto stand_in, void* own) { return corbel_forall(first, last, stand_in, own, site); });
  }
  const division cut(corbel_loop{sizeof(corbel_loop), first, last, 0, CORBEL_SCHEDULE_AUTO});
  if (cut.parts() == 0) return CORBEL_OK;
  const site_id where = telemetry::id_of(site);
  if (cut.parts_of_share() > 1) {
    chunk_call call{body, context, first, last};
    general_loop loop{cut, pull_chunks, &call, where};
    return run_general(loop);
  }
  return run_shares(cut.parts(), where, [&](scope& tasks, std::uint64_t share) {
    return describe(run_chunk, &tasks, where, chunk_call{body, context, cut.start_of(share), cut.start_of(share + 1)});
  });
}

int corbel_loop_parts(const corbel_loop* loop) noexcept {
  return is_valid(loop) ? static_cast<int>(division(*loop).parts()) : 0;
}

corbel_status corbel_forall_parts(const corbel_loop* loop, corbel_status (*body)(void*, int, corbel_chunks*),
                                  void* context, corbel_site site) noexcept {
  if (!is_running()) return fail_not_running("corbel_forall_parts");
  if (!is_valid(loop) || body == nullptr) {
    return fail(CORBEL_BAD_ARGUMENT, "a loop needs a body, a known schedule, a grain of 0 or more, and its size set");
  }
  if (task::traced_body<int, corbel_chunks*>::is_needed_for(body)) [[unlikely]] {
    return task::traced_body<int, corbel_chunks*>::spawn_with(
        body, context, [=](auto stand_in, void* own) { return corbel_forall_parts(loop, stand_in, own, site); });
  }
  general_loop state{division(*loop), body, context, telemetry::id_of(site)};
  return state.cut.parts() > 0 ? run_general(state) : CORBEL_OK;
}

int corbel_next_chunk(corbel_chunks* chunks, int64_t* first, int64_t* last) noexcept {
  const division& cut = chunks->loop.cut;
  if (!cut.is_static()) return static_cast<int>(!is_cancelled() && cut.claim(chunks->loop.taken, *first, *last));
  if (std::exchange(chunks->started, true)) return 0;
  *first = cut.start_of(chunks->part);
  *last = cut.start_of(chunks->part + 1);
  return 1;
}

corbel_status corbel_cancel() noexcept {
  if (this_worker == nullptr || this_worker->top->parent == nullptr) {
    return fail(CORBEL_BAD_STATE, "cancel was called outside any loop or scope");
  }
  this_worker->top->parent->cancel();
  return CORBEL_OK;
}

int corbel_cancelled() noexcept {
  const scope* const own = this_worker != nullptr ? this_worker->top->parent : nullptr;
  return static_cast<int>(own != nullptr && own->cancelled_here_or_outside());
}
