// From a command's arguments to the agents' calls, and from the answers to text.
#include "cli/watch/commands.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "agent/history.hpp"
#include "agent/rates.hpp"
#include "agent/run_directories.hpp"
#include "agent/server.hpp"
#include "cli/console.hpp"
#include "cli/watch/arguments.hpp"
#include "cli/watch/job_json.hpp"
#include "cli/watch/job_text.hpp"
#include "cli/watch/top/terminal.hpp"
#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli {
namespace {

using agent::job_report;
using agent::monotonic_seconds;

// A local agent may first have to start.
constexpr double socket_timeout = 10;
constexpr double tcp_timeout = 5;
constexpr std::size_t ended_jobs_shown = 10;

// Without --over, growth is judged by what the agent has of the last ten minutes, and by five seconds at least.
constexpr double growth_seconds = 600;
constexpr double least_growth_seconds = 5;

// An agent that has just started has only means since the job did, by which a job that is stuck would look busy.
constexpr double most_rate_seconds = 60;
constexpr double fresh_rate_seconds = 1;

// A large answer goes through several forms, each of megabytes. Fresh pages for each would take a third of the time.
void keep_freed_memory() noexcept {
  constexpr int most_bytes = 32 << 20;
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_MMAP_THRESHOLD, most_bytes);
  ::mallopt(M_TRIM_THRESHOLD, 4 * most_bytes);
}

void pause_until(double time) {
  std::this_thread::sleep_for(std::chrono::duration<double>(time - monotonic_seconds()));
}

// The user's own agent, or else one for the whole host. That one cannot know of an unusual directory.
agent::address local_agent() {
  const std::string own = agent::default_socket_path();
  const bool uses_hosts = agent::has_only_usual_directories() && ::access(agent::host_socket_path, W_OK) == 0 &&
                          !agent::socket_name(own).connect() && agent::socket_name(agent::host_socket_path).connect();
  return {.socket_path = uses_hosts ? agent::host_socket_path : own};
}

std::size_t most_rows_for(const query_arguments& typed) {
  return typed.all ? rt::telemetry::all_sites : rt::telemetry::screenful_of_sites;
}

agent::report_query query_for(const query_arguments& typed) {
  agent::report_query query{.job = job_in(typed)};
  if (typed.locale) query.locale = static_cast<int>(count_in(*typed.locale, "--locale", 0, rt::max_locales - 1));
  return query;
}

// Sets the query's job, so that later calls stay with it.
job_report first_report(agent::client& agents, agent::report_query& query) {
  job_report seen = agents.report(query);
  query.job = seen.about.id;
  const std::vector<agent::process>& processes = seen.about.processes;
  if (query.locale && std::ranges::find(processes, *query.locale, &agent::process::locale) == processes.end()) {
    throw rt::failure(CORBEL_SYSTEM_ERROR,
                      fmt::format("locale {} of job {} is not to be seen\n  `corbel top` lists them.", *query.locale,
                                  rt::printable(query.job)));
  }
  return seen;
}

// The agents read when they are asked, and the answer may come much later if one is silent. So each look is timed by
// its start, and neither is the first call, which may have had to connect or to start an agent.
job_report measure_rates(agent::client& agents, const agent::report_query& query, double seconds) {
  const double started = monotonic_seconds();
  const job_report first = agents.report(query);
  pause_until(started + seconds);
  const double now = monotonic_seconds();
  job_report seen = agents.report(query);
  // If a host has come or gone, the difference means nothing, and the agents' own rates stand.
  if (std::ranges::equal(seen.about.processes, first.about.processes, {}, &agent::process::locale,
                         &agent::process::locale)) {
    agent::baseline(first, started).set_rates(seen, now);
  }
  return seen;
}

job_report with_recent_rates(job_report seen, agent::client& agents, const agent::report_query& query,
                             std::optional<double> over = std::nullopt) {
  if (!is_alive(seen.about.state) || (!over && seen.rate_seconds <= most_rate_seconds)) return seen;
  return measure_rates(agents, query, over.value_or(fresh_rate_seconds));
}

// Each report gives the agents one more sample.
job_report watch_growth(agent::client& agents, agent::report_query query, std::optional<double> over) {
  constexpr double looks = 25;
  const double needed = over.value_or(least_growth_seconds);
  query.growth_seconds = over.value_or(growth_seconds);
  const double started = monotonic_seconds();
  job_report seen = first_report(agents, query);
  const auto is_enough = [&] { return seen.growing.seconds >= needed || !is_alive(seen.about.state); };
  if (!is_enough() && ::isatty(STDERR_FILENO) == 1) {
    rt::write_to_stderr(fmt::format("corbel: watching the job for up to {:g} s\n", needed));
  }
  // On a busy machine the looks may have come too unevenly at first. An agent that is never satisfied has an end too.
  const double step = std::clamp(needed / looks, 0.2, 10.0);
  for (int made = 0; !is_enough() && (made < 2 * looks || monotonic_seconds() - started < 2 * needed); ++made) {
    pause_until(monotonic_seconds() + step);
    seen = agents.report(query);
  }
  return seen;
}

}  // namespace

std::unique_ptr<agent::client> client_for(const query_arguments& typed) {
  keep_freed_memory();
  const std::vector<agent::address> agents =
      typed.agent ? agent::parse_addresses(*typed.agent, "--agent") : std::vector{local_agent()};
  const bool uses_tcp = std::ranges::any_of(agents, &agent::address::is_tcp);
  agent::client_options options;
  options.timeout = std::chrono::duration<double>(typed.timeout ? seconds_in(*typed.timeout, "--timeout", 0.1, 3600)
                                                                : (uses_tcp ? tcp_timeout : socket_timeout));
  if (uses_tcp) options.keys = agent::read_client_keys(agent::keys_folder(typed.keys));
  if (!typed.agent && agents.front().socket_path != agent::host_socket_path) options.start = agent::start_on_demand;
  return std::make_unique<agent::client>(agents, std::move(options));
}

// An empty id is most likely a script's unset variable, and must not stand for whichever job is newest.
std::string job_in(const query_arguments& typed) {
  if (typed.job && typed.job->empty()) {
    throw rt::failure(CORBEL_BAD_ARGUMENT, "--job is empty\n  `corbel ps` lists the ids.");
  }
  return typed.job.value_or("");
}

void print_caveats(const agent::caveats& notes) {
  for (const std::string& each : notes.warnings) rt::write_to_stderr(fmt::format("corbel: {}\n", rt::printable(each)));
  for (const std::string& each : describe(notes.unreachable)) rt::write_to_stderr(fmt::format("corbel: {}\n", each));
}

void show_jobs(const query_arguments& typed) {
  const std::string wanted = job_in(typed);
  const agent::job_list list = client_for(typed)->jobs(wanted);
  print_caveats(list.notes);
  print_output(typed.json ? jobs_json(list) : jobs_text(list, typed.all ? list.jobs.size() : ended_jobs_shown));
}

void show_leaks(const query_arguments& typed) {
  agent::report_query query = query_for(typed);
  std::optional<double> over;
  if (typed.over) over = seconds_in(*typed.over, "--over", 3, agent::history::most_seconds / 2);
  const std::unique_ptr<agent::client> agents = client_for(typed);
  const job_report seen = typed.growth ? watch_growth(*agents, query, over) : first_report(*agents, query);
  print_caveats(seen.notes);
  if (typed.json) return print_output(report_json(seen, {.growth = typed.growth}));
  print_output((typed.growth ? growth_text : live_text)(seen, most_rows_for(typed)));
}

void show_comm(const query_arguments& typed) {
  agent::report_query query = query_for(typed);
  std::optional<double> over;
  if (typed.over) over = seconds_in(*typed.over, "--over", 0.1, agent::history::most_seconds);
  const std::unique_ptr<agent::client> agents = client_for(typed);
  const job_report seen = with_recent_rates(first_report(*agents, query), *agents, query, over);
  print_caveats(seen.notes);
  print_output(typed.json ? report_json(seen, {.rates = true}) : comm_text(seen, most_rows_for(typed)));
}

void show_top(const query_arguments& typed) {
  agent::report_query query = query_for(typed);
  const double interval = typed.interval ? seconds_in(*typed.interval, "--interval", 0.1, 3600) : 1;
  std::uint64_t left = typed.interval ? UINT64_MAX : 1;
  if (typed.count) left = count_in(*typed.count, "--count", 1, UINT32_MAX);
  const std::unique_ptr<agent::client> agents = client_for(typed);
  double asked = monotonic_seconds();
  job_report seen = first_report(*agents, query);
  if (!typed.json && !typed.count && top::has_terminal()) top::run_in_terminal(*agents, std::move(seen), interval);

  // gRPC ignores the signal, and a reader such as `head` should end this without a word.
  std::signal(SIGPIPE, SIG_DFL);
  for (;;) {
    seen = with_recent_rates(std::move(seen), *agents, query);
    print_caveats(seen.notes);
    const bool is_last = --left == 0 || !is_alive(seen.about.state);
    print_output(typed.json ? top_json(seen) : top_text(seen) + (is_last ? "" : "\n"));
    if (is_last) return;
    pause_until(asked + interval);
    asked = monotonic_seconds();
    seen = agents->report(query);
  }
}

}  // namespace corbel::cli
