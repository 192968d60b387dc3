// Lists the blocked tasks, with alike ones on one line.
#include "rt/task/deadlock.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "rt/base/log.hpp"
#include "rt/base/text.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::task {
namespace {

void (*last_action)() noexcept = nullptr;

struct blocked_task {
  bool is_spawned;  // false for the main task, which is thus listed first
  site_id begun_at;
  std::string_view waits_for;
  site_id waits_at;

  auto operator<=>(const blocked_task&) const = default;
};

std::map<blocked_task, std::uint64_t> count_blocked_tasks() {
  std::map<blocked_task, std::uint64_t> counts;
  for (const worker* const each : pool.workers) {
    for (const carrier& blocked : each->carriers) {
      if (blocked.waiting_on == nullptr || blocked.waiting_on->what() == nullptr) continue;
      const frame* task = blocked.top;
      ++counts[{task != &each->root, task->site, blocked.waiting_on->what(), blocked.waiting_on->site()}];
      while ((task = task->below) != nullptr) {
        ++counts[{task != &each->root, task->site, waits_for_tasks, telemetry::unknown_site}];
      }
    }
  }
  return counts;
}

std::string line_for(const blocked_task& task, std::uint64_t count) {
  const std::string who = task.is_spawned ? fmt::format("{} begun at {}", format_count(count, "task"),
                                                        telemetry::describe_site(task.begun_at))
                                          : "the main task";
  const std::string where =
      task.waits_at == telemetry::unknown_site ? "" : " at " + telemetry::describe_site(task.waits_at);
  return fmt::format("  {}: waiting for {}{}\n", who, task.waits_for, where);
}

}  // namespace

void before_deadlock_ends_job(void (*action)() noexcept) noexcept { last_action = action; }

void report_deadlock() noexcept {
  // What the program printed is the best clue to how far it got. A blocked task may hold the stream's lock.
  if (ftrylockfile(stdout) == 0) std::fflush(stdout);
  say_last({"deadlock: every task is waiting, and nothing can wake any of them"});
  try {
    for (const auto& [task, count] : count_blocked_tasks()) write_to_stderr(line_for(task, count));
  } catch (const std::exception&) {
    write_to_stderr("  There is no memory to list them.\n");
  }
  if (last_action != nullptr) last_action();
  std::abort();
}

}  // namespace corbel::rt::task
