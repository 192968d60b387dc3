// What the agent and its clients read, but for the telemetry page, which has a fuzzer of its own.
#include "agent/address.hpp"
#include "agent/growth.hpp"
#include "agent/history.hpp"
#include "cli/watch/arguments.hpp"
#include "rt/base/bytes.hpp"
#include "rt/base/file.hpp"
#include "rt/telemetry/inquiry.hpp"
#include "rt/telemetry/task_list.hpp"
#include "tests/fuzz/target.hpp"

#if HAS_AGENT
#include "agent/keys.hpp"
#include "cli/watch/tasks/output.hpp"
#endif

namespace corbel::fuzz {
namespace {

using inputs = std::vector<std::string>;

// They are only parsed: nothing connects to one.
void read_addresses(std::string_view input) {
  for (const agent::address& each : agent::parse_addresses(input, "--agents")) {
    expect(each.is_tcp() != each.host.empty(), "an address has a socket or a host");
  }
}

void read_seconds(std::string_view input) {
  const double seconds = cli::seconds_in(std::string(input), "--for", 0.1, 86400);
  expect(seconds >= 0.1 && seconds <= 86400, "a time is within its bounds");
}

agent::job_report job_after(std::uint64_t seconds) {
  agent::job_report seen;
  seen.about.locales = 2;
  seen.about.processes.resize(2);
  seen.about.processes[1].locale = 1;
  for (agent::process& each : seen.about.processes) each.memory.live = each.memory.resident = seconds << 20U;
  seen.live = {{"heat.cpp", 18, "grid", seconds, seconds << 20U, {0, 1}}};
  return seen;
}

inputs history_seeds() {
  agent::history past;
  for (std::uint64_t seconds = 1; seconds < 40; seconds += 2)
    past.add(job_after(seconds), static_cast<double>(seconds));
  return {past.to_bytes()};
}

void read_history(std::string_view input) {
  agent::history past = agent::history::from_bytes(input, 50);
  agent::job_report seen = job_after(50);
  past.add(seen, 50);
  past.fill_trends(seen.about, 20, 1);
  agent::find_growth(past, seen, 600);
}

inputs task_seeds() {
  using rt::telemetry::call_end;
  rt::telemetry::task_list list;
  list.modules = {{"missing.so", "0102"}};
  list.teams = {{1, 4}};
  list.entries.resize(4);
  for (std::uint32_t at = 0; at < 4; ++at) {
    rt::telemetry::task_entry& each = list.entries[at];
    each.count = 1 + at;
    each.begun_at = each.waits_at = {"heat.cpp", 10 + at};
    each.stack = {{0, 100 + at}};
    each.seconds = each.least_seconds = 100;
    each.waits_for = "a mutex";
  }
  list.entries[0].kind = rt::telemetry::task_kind::main;
  list.entries[0].calls = {{1, 7}, {call_end::many, 9}};
  list.entries[1].serves = call_end{0, 7};
  list.entries[1].awaited = {2};
  list.entries[2].awaited = {1};
  list.entries[2].awaits_holder = true;
  list.entries[3].awaited_locale = 1;
  list.entries[3].meeting = {1, 5, {{0, 2}}};
  return {rt::byte_writer().value(rt::telemetry::answer_header{.begun = 5}).raw(to_bytes(list)).take()};
}

void read_tasks(std::string_view input) {
  using rt::telemetry::inquiry;
  put_file(answer_path("page", inquiry::tasks), without_slashes(input));
  const auto answer = read_answer("page", inquiry::tasks, 0, 1U << 20U);
  if (!answer) return;
  [[maybe_unused]] const rt::telemetry::task_list list = rt::telemetry::parse_task_list(answer->bytes);
#if HAS_AGENT
  const agent::job about = job_after(1).about;
  const agent::job_tasks seen{"0123abcd", {{.locale = 0, .list = list}, {.locale = 1, .list = list}}, {}};
  const cli::tasks::examination look(about, seen);
  tasks_text(look, 25);
  tasks_json(look);
#endif
}

#if HAS_AGENT
constexpr std::array key_files{"keys/token", "keys/ca.pem", "keys/agent.pem", "keys/agent.key"};

inputs key_seeds() {
  agent::make_keys("keys", 10);
  std::string all;
  for (const char* const path : key_files) all += rt::read_file(path).value_or("0123456789abcdef") + "|";
  return {all};
}

void read_keys(std::string_view input) {
  for (const char* const path : key_files) put_file(path, take_field(input, '|'));
  agent::read_agent_keys("keys");
}
#endif

}  // namespace

std::vector<target> agent_targets() {
  return {
      {"addresses", [] { return inputs{"rack[1-2]n[01-16,20]:80, [::1]:7,unix:a.sock", "7479,:1,b/c"}; },
       read_addresses},
      {"seconds", [] { return inputs{"90s", " 1.5m", "2e0h", "7"}; }, read_seconds},
      {"history", history_seeds, read_history},
      {"task_list", task_seeds, read_tasks, 2},
#if HAS_AGENT
      {"keys", key_seeds, read_keys, 16},
#endif
  };
}

}  // namespace corbel::fuzz
