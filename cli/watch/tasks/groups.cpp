// Symbols are looked up here and not in the agent, which may be root's and must open no file that a job names.
#include "cli/watch/tasks/groups.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "rt/base/text.hpp"
#include "rt/telemetry/frame_owner.hpp"
#include "rt/telemetry/report_text.hpp"
#include "rt/telemetry/stack/symbols.hpp"

namespace corbel::cli::tasks {
namespace {

using rt::telemetry::code_place;
using rt::telemetry::frame;
using rt::telemetry::place_text;

class symbol_finder {
 public:
  std::vector<frame> stack_of(const task_entry& entry, const rt::telemetry::task_list& list) {
    std::vector<frame> frames;
    bool is_in_program = false;
    for (const code_place& place : entry.stack) {
      for (frame& call : frames_at(place, list)) {
        if (!is_corbels_library(call) && !is_corbels_header(call) && !is_in(call, {"libcorbel_preload"})) {
          is_in_program = is_in_program || !is_systems(call);
          // What comes before `main` is the same in every program, and the C library's tables are slow to read.
          if (frames.emplace_back(std::move(call)).function == "main") return frames;
          continue;
        }
        // How Corbel waits differs from moment to moment, and is not the program's business.
        if (!is_in_program && entry.state == task_state::waiting) frames.clear();
        while (!frames.empty() && is_call_helper(frames.back())) frames.pop_back();
        if (!call.inlined && !frames.empty()) frames.back().inlined = false;
      }
    }
    return frames;
  }

 private:
  std::vector<frame> frames_at(const code_place& place, const rt::telemetry::task_list& list) {
    if (place.module == code_place::in_no_module) return {frame{.offset = place.offset}};
    const rt::telemetry::task_module& module = list.modules[place.module];
    // Corbel's own would take longest to read, only to be left out.
    frame bare{.module = module.path, .offset = place.offset - 1};
    if (is_corbels_library(bare) || !is_plain_file(module.path)) return {std::move(bare)};
    rt::telemetry::module_file file{};
    std::ranges::copy(module.path, file.path.begin());
    std::ranges::copy(module.build_id, file.build_id.begin());
    return rt::telemetry::frames_at(file, place.offset);
  }

  // Opening a device can have effects.
  bool is_plain_file(const std::string& path) {
    const auto [known, is_new] = plain_files_.try_emplace(path);
    struct stat found{};
    if (is_new) known->second = ::stat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode);
    return known->second;
  }

  std::map<std::string, bool> plain_files_;
};

// Two calls on one line are one place.
auto group_key(const task_entry& entry, const std::vector<frame>& stack) {
  std::string places;
  for (const frame& call : stack) {
    places += call.file.empty() ? fmt::format("{}+{}\n", call.module, call.offset)
                                : fmt::format("{} {}:{}\n", call.function, call.file, call.line);
  }
  return std::tuple(entry.kind, entry.state, entry.begun_at, entry.waits_for, entry.waits_at, entry.has_deadline,
                    places);
}

void sort_groups(grouping& made) {
  std::vector<std::size_t> order(made.groups.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t index) {
    const task_group& group = made.groups[index];
    // Whole seconds, so that the order is the same at the next look.
    return std::tuple(group.like->kind != task_kind::main, group.like->state == task_state::unstarted,
                      group.like->state > task_state::in_system_call, -static_cast<std::int64_t>(group.seconds), index);
  });
  std::vector<task_group> sorted;
  std::vector<std::size_t> place(order.size());
  for (const std::size_t index : order) {
    place[index] = sorted.size();
    sorted.push_back(std::move(made.groups[index]));
  }
  made.groups = std::move(sorted);
  for (std::size_t& group : made.group_of) group = place[group];
}

void add_awaited(task_group& group, const wait_node& node, const wait_graph& graph, const grouping& made) {
  group.awaited_locales.insert(node.unfollowed.begin(), node.unfollowed.end());
  for (const std::size_t index : node.awaited) {
    const wait_node& other = graph.nodes()[index];
    if (other.is == wait_node::role::tasks) group.awaited.insert(made.group_of[index]);
    if (other.is == wait_node::role::locale) group.awaited_locales.insert(other.locale);
  }
}

}  // namespace

grouping group_tasks(const wait_graph& graph) {
  grouping made;
  symbol_finder symbols;
  std::map<decltype(group_key({}, {})), std::size_t> numbers;
  for (const wait_node& node : graph.nodes()) {
    if (node.is != wait_node::role::tasks) break;
    const task_entry& entry = *node.entry;
    const agent::locale_tasks* const owner = graph.tasks_of(node.locale);
    std::vector<frame> stack = owner != nullptr ? symbols.stack_of(entry, owner->list) : std::vector<frame>();
    const auto [found, is_new] = numbers.try_emplace(group_key(entry, stack), made.groups.size());
    if (is_new)
      made.groups.push_back({.like = &entry, .stack = std::move(stack), .least_seconds = entry.least_seconds});
    task_group& group = made.groups[made.group_of.emplace_back(found->second)];
    group.count += entry.count;
    group.locales.insert(node.locale);
    group.seconds = std::max(group.seconds, entry.seconds);
    group.least_seconds = std::min(group.least_seconds, entry.least_seconds);
    group.awaits_holder = group.awaits_holder || entry.awaits_holder;
  }
  sort_groups(made);

  std::set<std::pair<std::size_t, std::size_t>> attended;
  for (std::size_t index = 0; index < made.group_of.size(); ++index) {
    const wait_node& node = graph.nodes()[index];
    task_group& group = made.groups[made.group_of[index]];
    add_awaited(group, node, graph, made);
    for (const std::size_t other : node.awaited) {
      if (graph.nodes()[other].is == wait_node::role::meeting && attended.emplace(made.group_of[index], other).second) {
        add_awaited(group, graph.nodes()[other], graph, made);
      }
    }
  }
  return made;
}

std::string group_name(std::size_t group) { return fmt::format("[{}]", group + 1); }

std::string locales_name(const std::set<int>& locales) {
  return (locales.size() == 1 ? "locale " : "locales ") +
         rt::telemetry::locales_text(std::vector(locales.begin(), locales.end()));
}

std::string tasks_name(const task_entry& like, std::uint64_t count) {
  const auto counted = [&](const std::string& noun) {
    return count == 1 ? "a " + noun : rt::format_count(count, noun);
  };
  const std::string place = place_text(like.begun_at.file, like.begun_at.line);
  switch (like.kind) {
    case task_kind::main:
      return "the main task";
    case task_kind::thread:
      return counted("thread") + " of the program";
    case task_kind::remote:
      return counted("remote call") + (place.empty() ? "" : " from " + place);
    case task_kind::spawned:
      break;
  }
  return counted("task") + (place.empty() ? "" : " begun at " + place);
}

std::string doing_text(const task_group& group) {
  const task_entry& like = *group.like;
  std::string place = place_text(like.waits_at.file, like.waits_at.line);
  const auto own = std::ranges::find_if(group.stack, [](const frame& call) { return !is_systems(call); });
  const std::string own_place = own != group.stack.end() ? place_text(own->file, own->line) : "";
  // A C++ mutex has the site that made it, which tells it from others.
  if (like.waits_for == "a mutex" && !place.empty() && !own_place.empty() && own->line != like.waits_at.line) {
    return fmt::format("waiting for the mutex of {} at {}", place, own_place);
  }
  if (place.empty()) place = own_place;
  if (!place.empty()) place = " at " + place;
  switch (like.state) {
    case task_state::running:
      return "running" + place;
    case task_state::in_system_call:
      return "in a system call" + place;
    case task_state::ready:
      return "ready to go on" + place;
    case task_state::unstarted:
      return "not started";
    case task_state::finalizing:
      return "done, and waiting for the end of the job";
    case task_state::waiting:
      break;
  }
  return (like.waits_for.empty() ? "waiting" : "waiting for " + like.waits_for) + place;
}

}  // namespace corbel::cli::tasks
