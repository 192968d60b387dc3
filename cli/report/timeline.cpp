// Tasks and messages in the Trace Event Format. A locale is a process there, and each track a thread.
#include <fmt/core.h>

#include <functional>
#include <map>
#include <queue>
#include <tuple>

#include "cli/report/views.hpp"
#include "rt/profile/profile_file.hpp"

namespace corbel::cli::report {
namespace {

using rt::profile::event;
using rt::profile::event_kind;

struct lane {
  int locale;
  int worker;
  bool of_messages;
  std::uint32_t number;
  auto operator<=>(const lane&) const = default;
};

// A viewer drops a slice that overlaps another of its thread without nesting, as messages may. So each takes the lane
// that has been free for longest, or a new one.
class message_lanes {
 public:
  std::uint32_t take(const event& each) {
    auto number = static_cast<std::uint32_t>(ends_.size());
    if (!ends_.empty() && ends_.top().first <= each.start_ns) {
      number = ends_.top().second;
      ends_.pop();
    }
    ends_.emplace(each.start_ns + each.length_ns, number);
    return number;
  }

 private:
  using end = std::pair<std::uint64_t, std::uint32_t>;
  std::priority_queue<end, std::vector<end>, std::greater<>> ends_;
};

std::string microseconds(std::uint64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

std::string lane_name(const lane& each) {
  return fmt::format("{}{}{}", each.worker < 0 ? "other threads" : fmt::format("worker {}", each.worker),
                     each.of_messages ? " messages" : "",
                     each.number == 0 ? "" : fmt::format(" ({})", std::uint64_t{each.number} + 1));
}

std::string event_arguments(const event& each) {
  if (each.kind == event_kind::message) return fmt::format(R"("to": {}, "bytes": {})", each.peer, each.bytes);
  return each.peer < 0 ? "" : fmt::format(R"("from": {})", each.peer);
}

}  // namespace

std::string timeline_json(const profile& taken) {
  std::vector<std::pair<const event*, lane>> events;
  events.reserve(taken.events.events.size());
  for (const event& each : taken.events.events) {
    events.emplace_back(&each, lane{each.locale, each.worker, each.kind == event_kind::message, each.track});
  }
  // Of two that start together, the outer must come first.
  sort_by(events, [](const auto& each) {
    return std::tuple(each.first->start_ns, most(each.first->length_ns), each.first->kind, each.first);
  });
  std::map<std::pair<int, int>, message_lanes> senders;
  std::map<lane, std::size_t> threads;
  for (auto& [each, where] : events) {
    if (where.of_messages) where.number = senders[{each->locale, each->worker}].take(*each);
    threads[where] = 0;
  }

  std::string list;
  const auto add = [&](const std::string& one) { list.append(list.empty() ? "\n" : ",\n").append(one); };
  // Process 0 is the kernel's to a viewer, and a thread with a process's id is its main one.
  for (std::size_t at = 0; at < taken.workers.size(); ++at) {
    add(fmt::format(R"({{"ph": "M", "name": "process_name", "pid": {}, "args": {{"name": "locale {}"}}}})", at + 1,
                    at));
  }
  std::size_t last_id = taken.workers.size();
  for (auto& [where, id] : threads) {
    id = ++last_id;
    add(fmt::format(R"({{"ph": "M", "name": "thread_name", "pid": {}, "tid": {}, "args": {{"name": "{}"}}}})",
                    where.locale + 1, id, lane_name(where)));
  }
  for (const auto& [each, where] : events) {
    const std::string_view kind = rt::profile::event_kind_names.at(static_cast<std::size_t>(each->kind));
    add(fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": {}, "pid": {}, "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}})", kind,
        rt::telemetry::json_string(each->label == none ? kind : taken.events.labels[each->label]), each->locale + 1,
        threads.at(where), microseconds(each->start_ns), microseconds(each->length_ns), event_arguments(*each)));
  }
  return fmt::format("{{\"displayTimeUnit\": \"ns\", \"traceEvents\": [{}]}}\n", list);
}

}  // namespace corbel::cli::report
