// The findings come last, where a terminal leaves them in sight.
#include "cli/watch/tasks/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "agent/ending.hpp"
#include "cli/watch/tables.hpp"
#include "cli/watch/units.hpp"
#include "rt/telemetry/json_list.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli::tasks {
namespace {

using rt::printable;
using rt::telemetry::code_line;
using rt::telemetry::frame;
using rt::telemetry::json_list;
using rt::telemetry::json_string;

constexpr std::array<std::string_view, 4> kind_names{"main", "spawned", "remote", "thread"};
constexpr std::array<std::string_view, 6> state_names{"running", "in_system_call", "waiting",
                                                      "ready",   "unstarted",      "finalizing"};

template <class Items, class Write>
std::string joined(const Items& items, std::string_view between, Write write) {
  std::string text;
  for (const auto& each : items) text.append(text.empty() ? "" : between).append(write(each));
  return text;
}

// The locales whose tasks are not known, by the reason.
std::map<std::string, std::set<int>> missing_locales(const examination& look) {
  std::map<std::string, std::set<int>> missing;
  auto next = look.seen.locales.begin();
  for (int locale = 0; locale < look.about.locales; ++locale) {
    if (next == look.seen.locales.end() || next->locale != locale) {
      missing["no agent that answered can see it; --agent names other hosts"].insert(locale);
    } else if (const std::string& why = (next++)->missing; !why.empty()) {
      missing[why].insert(locale);
    }
  }
  return missing;
}

std::uint64_t all_tasks(const examination& look) {
  std::uint64_t count = 0;
  for (const task_group& group : look.tasks.groups) count += group.count;
  for (const agent::locale_tasks& each : look.seen.locales) count += each.list.unlisted;
  return count;
}

// When the oldest list of a locale that has ended was made.
std::optional<std::uint64_t> last_look(const examination& look) {
  std::optional<std::uint64_t> oldest;
  for (const agent::locale_tasks& each : look.seen.locales) {
    if (each.has_ended && each.taken != 0) oldest = std::min(oldest.value_or(each.taken), each.taken);
  }
  return oldest;
}

std::string ending_text(const examination& look) {
  const agent::job& whole = look.about;
  std::string text;
  if (!is_alive(whole.state)) {
    text = fmt::format("It ended after {}{}{}.\n", running_time_text(whole), whole.ending.empty() ? "" : ": ",
                       printable(whole.ending));
  }
  if (const std::optional<std::uint64_t> taken = last_look(look)) {
    const double before = static_cast<double>(whole.ended - std::min(whole.ended, *taken)) / 1e9;
    text += is_alive(whole.state) ? "Locales that have ended are shown as they were when they were last asked.\n"
                                  : fmt::format(
                                        "These are its tasks at the last look, {} before the end. What they did "
                                        "after that is not known.\n",
                                        span_text(before));
  }
  std::uint64_t waiting = 0;
  std::set<int> cut_short;
  for (const agent::process& one : whole.processes) {
    if (is_alive(one.state) || one.finalized) continue;
    waiting += one.waiting_tasks;
    cut_short.insert(one.locale);
  }
  if (cut_short.empty()) return text;
  return text + fmt::format("At the end, {} had {} that had started and had to wait.\n", locales_name(cut_short),
                            rt::format_count(waiting, "task"));
}

std::string heading(const examination& look) {
  std::string text = fmt::format("Job {} of {}: {}\n{}", printable(look.about.id),
                                 rt::format_count(static_cast<std::uint64_t>(look.about.locales), "locale"),
                                 printable(look.about.command), ending_text(look));
  for (const auto& [why, locales] : missing_locales(look)) {
    text += fmt::format("The tasks of {} are not known{}: {}.\n", locales_name(locales),
                        locales.size() > 1 ? ". For each" : "", printable(why));
  }
  std::set<int> abridged;
  std::uint64_t unlisted = 0;
  for (const agent::locale_tasks& each : look.seen.locales) {
    if (each.list.is_abridged) abridged.insert(each.locale);
    unlisted += each.list.unlisted;
  }
  if (!abridged.empty()) {
    text += fmt::format("There are too many tasks on {} for all to be followed, or to have their stacks.\n",
                        locales_name(abridged));
  }
  if (unlisted > 0) text += fmt::format("{} could only be counted.\n", rt::format_count(unlisted, "task"));
  if (look.tasks.groups.empty()) return text;
  return text + fmt::format("{} in {}\n", rt::format_count(all_tasks(look), "task"),
                            rt::format_count(look.tasks.groups.size(), "group"));
}

std::string time_text(const task_group& group) {
  if (group.like->state == task_state::ready || group.like->state == task_state::unstarted) return "";
  if (group.like->state < task_state::waiting) {
    return group.seconds < 1 ? "" : ", with no break for at least " + span_text(group.seconds);
  }
  const std::string least = span_text(group.least_seconds);
  const std::string most = span_text(group.seconds);
  return fmt::format(", for {}{}{}", least == most ? "" : least + " to ", most,
                     group.like->has_deadline ? ", with a time limit" : "");
}

// "which is held by [3] on locale 1"
std::string awaited_text(const task_group& group, const grouping& tasks) {
  constexpr std::size_t most_named = 6;
  std::vector<std::string> parts;
  for (const std::size_t other : group.awaited) {
    if (parts.size() == most_named) break;
    parts.push_back(fmt::format("{} on {}", group_name(other), locales_name(tasks.groups[other].locales)));
  }
  if (group.awaited.size() > most_named)
    parts.push_back(rt::format_count(group.awaited.size() - most_named, "more group"));
  if (!group.awaited_locales.empty()) parts.push_back(locales_name(group.awaited_locales));
  const std::string who = joined(parts, ", ", std::identity());
  if (group.awaits_holder) return "which is held by " + (who.empty() ? "a task that is not to be found" : who);
  return who.empty() ? "" : "that is, for " + who;
}

std::string group_text(std::size_t number, const grouping& tasks, bool has_whole_stack) {
  constexpr std::size_t screenful_of_frames = 12;
  const task_group& group = tasks.groups[number];
  std::string text =
      fmt::format("\n{} {} on {}\n    {}", group_name(number), printable(tasks_name(*group.like, group.count)),
                  locales_name(group.locales), printable(doing_text(group) + time_text(group)));
  if (const std::string awaited = awaited_text(group, tasks); !awaited.empty()) text += "\n    " + printable(awaited);
  const std::span shown = first_of(group.stack, has_whole_stack ? group.stack.size() : screenful_of_frames);
  return text + rt::telemetry::stack_text(shown, "      ") + "\n" +
         (shown.size() < group.stack.size() ? "    " + left_out_text(group.stack.size(), shown.size(), "frame") : "");
}

template <class Numbers>
std::string numbers_json(const Numbers& numbers, int added = 0) {
  const auto number = [&](auto each) { return std::to_string(static_cast<std::int64_t>(each) + added); };
  return fmt::format("[{}]", joined(numbers, ", ", number));
}

std::string line_json(const code_line& site) {
  return site.file.empty() ? "null" : fmt::format(R"({{"file": {}, "line": {}}})", json_string(site.file), site.line);
}

std::string frame_json(const frame& call) {
  return fmt::format(R"({{"function": {}, "file": {}, "line": {}, "inlined": {}, "module": {}, "offset": {}}})",
                     json_string(call.function), json_string(call.file), call.line, call.inlined,
                     json_string(call.module), call.offset);
}

std::string group_json(const task_group& group, std::size_t number) {
  const task_entry& like = *group.like;
  return fmt::format(
      R"({{"id": {}, "count": {}, "locales": {}, "kind": "{}", "begun_at": {}, "state": "{}", "seconds": {:.3f}, )"
      R"("least_seconds": {:.3f}, "waits_for": {}, "waits_at": {}, "has_deadline": {}, "awaited_groups": {}, )"
      R"("awaited_locales": {}, "stack": [{}]}})",
      number + 1, group.count, numbers_json(group.locales), kind_names.at(static_cast<std::size_t>(like.kind)),
      line_json(like.begun_at), state_names.at(static_cast<std::size_t>(like.state)), group.seconds,
      group.least_seconds, json_string(like.waits_for), line_json(like.waits_at), like.has_deadline,
      numbers_json(group.awaited, 1), numbers_json(group.awaited_locales), joined(group.stack, ", ", frame_json));
}

std::string finding_json(const finding& found) {
  return fmt::format(R"({{"kind": "{}", "groups": {}, "locales": {}, "text": {}}})", found.kind,
                     numbers_json(found.groups, 1), numbers_json(found.locales),
                     json_string(joined(found.lines, "\n  ", std::identity())));
}

}  // namespace

examination::examination(const agent::job& job, const agent::job_tasks& answers)
    : about(job),
      seen(answers),
      graph(answers),
      tasks(group_tasks(graph)),
      findings(diagnose(graph, tasks, least_hang_seconds(job.locales))) {}

bool examination::is_too_early() const { return diagnose(graph, tasks, 0).size() > findings.size(); }

std::string tasks_text(const examination& look, std::size_t most_groups) {
  std::set<std::size_t> named;
  for (const finding& each : look.findings) {
    for (const std::size_t group : each.groups) {
      if (named.size() < most_groups) named.insert(group);
    }
  }
  std::string text = heading(look);
  std::size_t shown = 0;
  for (std::size_t number = 0; number < look.tasks.groups.size(); ++number) {
    if (number >= most_groups && !named.contains(number)) continue;
    text += group_text(number, look.tasks, most_groups == rt::telemetry::all_sites);
    ++shown;
  }
  if (shown < look.tasks.groups.size())
    text.append("\n").append(left_out_text(look.tasks.groups.size(), shown, "group"));
  for (const finding& each : look.findings) text += fmt::format("\n{}\n", joined(each.lines, "\n  ", printable));
  if (look.findings.empty() && shown > 0) {
    text +=
        "\nNo deadlock, late locale or task that never yields was found. A wait for a channel, latch, condition,\n"
        "word or a barrier among tasks cannot be followed to whoever should end it.\n";
  }
  return text;
}

std::string tasks_json(const examination& look) {
  const agent::job& whole = look.about;
  const std::optional<std::uint64_t> taken = last_look(look);
  const bool is_abridged = std::ranges::any_of(look.seen.locales, [](const agent::locale_tasks& each) {
    return each.list.is_abridged || each.list.unlisted > 0;
  });
  std::size_t number = 0;
  return fmt::format(
      "{{\"format\": \"corbel-tasks\", \"version\": 1, \"job\": {}, \"command\": {}, \"locales\": {},\n"
      " \"state\": \"{}\", \"exit_status\": {}, \"ending\": {}, \"last_look\": {}, \"tasks\": {}, \"abridged\": {},\n"
      " \"groups\": {},\n \"findings\": {},\n \"missing\": {},\n \"unreachable\": {}}}\n",
      json_string(whole.id), json_string(whole.command), whole.locales, name_of(whole.state),
      whole.exit_status ? std::to_string(*whole.exit_status) : "null", json_string(whole.ending),
      taken ? fmt::format("{:.3f}", static_cast<double>(*taken) / 1e9) : "null", all_tasks(look), is_abridged,
      json_list(look.tasks.groups, [&](const task_group& group) { return group_json(group, number++); }),
      json_list(look.findings, finding_json),
      json_list(missing_locales(look),
                [](const auto& row) {
                  return fmt::format(R"({{"locales": {}, "reason": {}}})", numbers_json(row.second),
                                     json_string(row.first));
                }),
      json_list(look.seen.unreachable, [](const agent::absence& each) {
        return fmt::format(R"({{"agent": {}, "reason": {}}})", json_string(each.agent), json_string(each.reason));
      }));
}

}  // namespace corbel::cli::tasks
