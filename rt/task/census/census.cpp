// Started tasks: each carrier holds a chain of them, of which all but the innermost are in a join.
#include "rt/task/census/census.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <thread>

#include "rt/base/peek.hpp"
#include "rt/base/processor_time.hpp"
#include "rt/task/census/sampler.hpp"
#include "rt/task/mutex_state.hpp"
#include "rt/task/pool.hpp"
#include "rt/telemetry/inspector.hpp"
#include "rt/telemetry/stack/outside_walk.hpp"

namespace corbel::rt::task {
namespace {

using namespace std::chrono_literals;
using telemetry::task_kind;
using telemetry::task_state;
using carrier_links = decltype(worker::carriers);

// These bound what an inquiry takes of the job's memory and processors.
constexpr std::size_t most_started_tasks = 200'000;
constexpr clock::duration processor_time_for_stacks = 2s;
constexpr clock::duration time_for_samples = 2s;

constexpr clock::duration watch_time = 1s;
constexpr clock::duration between_watches = 50ms;
constexpr int most_tries = 8;

// A time in which a worker was never seen to change its task, wait or yield.
struct stretch {
  const frame* top = nullptr;
  std::uint32_t turns = 0;
  std::uint32_t pauses = 0;
  clock::time_point since;

  // Starts anew if the worker has had a break.
  bool goes_on(const worker& of) noexcept {
    const peeked now(&of);
    if (top != nullptr && now->top == top && now->turns == turns && now->pauses == pauses) return true;
    *this = {now->top, now->turns, now->pauses, clock::now()};
    return false;
  }
};

// By worker. They are kept from one census to the next, which then knows of longer ones. Never destroyed: the process
// may exit during a census.
std::vector<stretch>& stretches = *new std::vector<stretch>;

void watch_running_tasks() {
  stretches.resize(pool.workers.size());
  std::vector<std::size_t> watched;
  for (std::size_t index = 0; index < stretches.size(); ++index) {
    stretches[index].goes_on(*pool.workers[index]);
    if (stretches[index].top != nullptr) watched.push_back(index);
  }
  for (;; std::this_thread::sleep_for(between_watches)) {
    std::erase_if(watched, [](std::size_t index) {
      return !stretches[index].goes_on(*pool.workers[index]) || clock::now() - stretches[index].since >= watch_time;
    });
    if (watched.empty() || telemetry::is_inspector_stopping()) return;
  }
}

class census_taker {
 public:
  explicit census_taker(census& into) noexcept : into_(into) {}

  void add_started(const worker& of, std::size_t most) {
    const peeked copy(&of);
    const std::size_t end = into_.tasks.size() + most;
    std::size_t carriers = 0;
    // Neither end of the list is followed to be found.
    for (auto* node = copy->carriers.begin().pointed_node(); node != of.carriers.end().pointed_node(); ++carriers) {
      const carrier* const next = carrier_links::value_traits::to_value_ptr(node);
      const peeked seen(next);
      // It may have been freed, with the way to the rest.
      if (!seen || seen->home != &of || into_.tasks.size() >= end || carriers > 2 * most_started_tasks) {
        into_.unlisted += copy->carriers.size() - std::min(copy->carriers.size(), carriers + copy->spare_count);
        return;
      }
      if (carriers % 1024 == 0 && own_processor_time() > stacks_until_) into_.lacks_stacks = true;
      add_carrier(of, next);
      node = carrier_links::node_traits::get_next(carrier_links::value_traits::to_node_ptr(*seen));
    }
  }

 private:
  void add_carrier(const worker& of, const carrier* which) {
    const std::size_t before = into_.tasks.size();
    for (int tries = 1;; ++tries) {
      const bool is_last = tries == most_tries;
      const bool runs = *peeked(&of.running) == which;
      if (runs ? add_running(of, which, is_last) : add_resting(of, which) || is_last) return;
      into_.tasks.resize(before);
    }
  }

  // Each is false if the carrier has changed too much meanwhile.

  bool add_running(const worker& of, const carrier* which, bool without_stack_if_need_be) {
    const frame* top = *peeked(&of.top);
    if (top == nullptr) return *peeked(&of.running) == which || without_stack_if_need_be;
    const std::optional<thread_sample> sample = sample_thread(of, which, samples_until_);
    if (!sample && !without_stack_if_need_be && *peeked(&of.running) != which) return false;
    if (sample) top = sample->top;

    const peeked seen(which);
    seen_task task{.state = sample && sample->is_in_system_call ? task_state::in_system_call : task_state::running};
    if (seen->note.what != nullptr) {
      task.state = task_state::waiting;
      task.wait = seen->note;
    } else if (!of.is_guest()) {
      stretch& run = stretches[static_cast<std::size_t>(of.index)];
      task.wait.since = run.goes_on(of) ? run.since : never;
    } else {
      task.wait.since = never;
    }
    telemetry::stack_view stack =
        sample ? telemetry::stack_view(sample->copy_start, sample->copy) : telemetry::stack_view();
    add_chain(of, *seen, top, task, sample ? walker_.walk(sample->start, stack) : walked{}, stack);
    return true;
  }

  bool add_resting(const worker& of, const carrier* which) {
    const peeked seen(which);
    if (!seen || seen->top == nullptr) return *peeked(&of.running) != which;
    telemetry::stack_view stack;
    const auto left_at = reinterpret_cast<std::uintptr_t>(seen->left_at);
    const std::uintptr_t bp = stack.word_at(left_at);
    const telemetry::walk_start start{stack.word_at(left_at + 8), left_at + 16, bp};
    if (const std::optional<seen_task> task = wait_of(of, *seen)) {
      add_chain(of, *seen, seen->top, *task, into_.lacks_stacks ? walked{} : walker_.walk(start, stack), stack);
    }
    const peeked again(which);
    return *peeked(&of.running) != which && again->left_at == seen->left_at && again->top == seen->top &&
           again->waiting_on == seen->waiting_on && again->parked_since == seen->parked_since;
  }

  // Nothing for a wait of the runtime's own.
  static std::optional<seen_task> wait_of(const worker& of, const carrier& seen) {
    const peeked node(reinterpret_cast<const wait_node*>(seen.waiting_on));
    const peeked alone(node ? nullptr : seen.waiting_on);
    const waiter& blocked_by = node ? node->woken : *alone;
    seen_task task{.waiter = seen.waiting_on, .wait = seen.note, .state = task_state::waiting};
    if (seen.waiting_on != nullptr && blocked_by.what() == nullptr) {
      if (of.index != 0 || seen.top != &of.root) return std::nullopt;
      task.state = task_state::finalizing;
      task.wait.since = seen.parked_since;
      return task;
    }
    // A task that wakes to look again is ready for a moment each time, and is still in the same wait.
    const bool is_woken = seen.waiting_on == nullptr || blocked_by.signalled();
    const bool is_overdue = seen.parked_until < clock::now() - 100ms;
    if (seen.note.what != nullptr && (seen.waiting_on == nullptr || !blocked_by.signalled())) return task;
    if (is_woken || is_overdue) return seen_task{.wait = {.since = never}, .state = task_state::ready};
    task.wait = {.what = blocked_by.what(), .site = blocked_by.site(), .since = seen.parked_since};
    task.has_deadline = seen.parked_until != never;
    if (blocked_by.what() == waits_for_mutex) task.mutex = reinterpret_cast<const void*>(node->wanted);
    return task;
  }

  using walked = std::vector<telemetry::walked_frame>;

  // A call's body is nested in the task that answers it. To the program, the two are one.
  static bool is_body_of_call(const frame& record, telemetry::stack_view& stack) {
    frame outer;
    return record.parent == nullptr && record.below != nullptr &&
           stack.read(reinterpret_cast<std::uintptr_t>(record.below), &outer, sizeof outer) && outer.below == nullptr;
  }

  // `task` has the state of the innermost. Each task's frames lie below its record.
  void add_chain(const worker& of, const carrier& seen, const frame* top, seen_task task, const walked& frames,
                 telemetry::stack_view& stack) {
    const auto bottom = reinterpret_cast<std::uintptr_t>(seen.memory.bottom);
    auto next = frames.begin();
    for (std::size_t depth = 0; top != nullptr && depth < most_started_tasks / 16; ++depth) {
      const auto address = reinterpret_cast<std::uintptr_t>(top);
      frame record;
      if (!stack.read(address, &record, sizeof record)) return;
      if (seen.serves.number != 0 && is_body_of_call(record, stack)) record.below = nullptr;
      const auto first = next;
      const bool is_on_stack = address - bottom < seen.memory.bytes;
      next = std::find_if(first, frames.end(), [&](const auto& call) {
        return is_on_stack && call.sp > address && call.sp - bottom < seen.memory.bytes;
      });
      task.id = top;
      task.parent = record.parent;
      task.below = record.below;
      task.site = record.site;
      task.worker = of.index;
      task.stack = number_of({first, next});
      if (top == &of.root) {
        task.kind = of.is_guest() ? task_kind::thread : task_kind::main;
        if (of.index > 0) return;
      } else if (record.below == nullptr && seen.serves.number != 0) {
        task.kind = task_kind::remote;
        task.serves = seen.serves;
      }
      into_.tasks.push_back(task);
      // Only a torn record leads inwards.
      if (record.below <= top && reinterpret_cast<std::uintptr_t>(record.below) - bottom < seen.memory.bytes) return;
      top = record.below;
      task = {.wait = {.what = "its tasks to end", .since = task.wait.since}, .state = task_state::waiting};
    }
  }

  std::uint32_t number_of(std::span<const telemetry::walked_frame> frames) {
    std::vector<std::uintptr_t> pcs(std::min(frames.size(), telemetry::task_list::most_frames));
    for (std::size_t at = 0; at < pcs.size(); ++at) pcs[at] = frames[at].pc;
    const auto [found, is_new] = numbers_.try_emplace(pcs, static_cast<std::uint32_t>(into_.stacks.size()));
    if (is_new) into_.stacks.push_back(std::move(pcs));
    return found->second;
  }

  census& into_;
  telemetry::outside_walker walker_;
  std::map<std::vector<std::uintptr_t>, std::uint32_t> numbers_{{{}, 0}};
  const clock::duration stacks_until_ = own_processor_time() + processor_time_for_stacks;
  const clock::time_point samples_until_ = clock::now() + time_for_samples;
};

}  // namespace

census take_census() {
  watch_running_tasks();
  std::vector<const worker*> all(pool.workers.begin(), pool.workers.end());
  for (const worker* guest = first_guest(); guest != nullptr; guest = guest->next_guest) all.push_back(guest);

  census taken;
  census_taker taker(taken);
  for (std::size_t at = 0; at < all.size() && !telemetry::is_inspector_stopping(); ++at) {
    const std::size_t room = most_started_tasks - std::min(taken.tasks.size(), most_started_tasks);
    // Half is kept for the others, however many this one has.
    taker.add_started(*all[at], std::max<std::size_t>(at + 1 == all.size() ? room : room / 2, 64));
  }
  for (const worker* const each : all) add_unstarted(each, taken);
  add_unstarted(nullptr, taken);
  return taken;
}

}  // namespace corbel::rt::task
