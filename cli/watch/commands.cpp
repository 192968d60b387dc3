// From a command's arguments to the agent's calls, and from the answers to text.
#include "cli/watch/commands.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>

#include "agent/client.hpp"
#include "agent/messages.hpp"
#include "agent/server.hpp"
#include "cli/watch/job_text.hpp"
#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli {
namespace {

namespace telemetry = rt::telemetry;

constexpr std::uint64_t most_idle_seconds = 365 * 24 * 3600;

agent::client client_for(const query_arguments& typed) {
  if (!typed.agent) return agent::client(agent::default_socket_path(), agent::start_on_demand);
  if (typed.agent->find(',') != std::string::npos)
    throw rt::failure(CORBEL_BAD_ARGUMENT, "--agent takes one address, not a list");
  return agent::client(agent::socket_path_of(*typed.agent, "--agent"));
}

// An empty id is most likely a script's unset variable, and must not stand for whichever job is newest.
std::string job_in(const query_arguments& typed) {
  if (typed.job && typed.job->empty())
    throw rt::failure(CORBEL_BAD_ARGUMENT, "--job is empty\n  `corbel ps` lists the ids.");
  return typed.job.value_or("");
}

template <class Response>
void print_warnings(const Response& response) {
  for (const std::string& warning : response.warnings())
    rt::write_to_stderr(fmt::format("corbel: {}\n", rt::printable(warning)));
}

telemetry::report fetch_report(const query_arguments& typed) {
  const agent::v1::GetReportResponse response = client_for(typed).report(job_in(typed));
  print_warnings(response);
  return agent::report_of(response.report());
}

// Stops early at something that is no text, such as a core dump named by mistake.
std::string read_report_file(const std::string& path) {
  const rt::unique_fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) rt::throw_errno("cannot read " + rt::printable(path));
  std::string text;
  std::array<char, 65536> buffer{};
  for (;;) {
    const ssize_t got = ::read(file.get(), buffer.data(), buffer.size());
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) rt::throw_errno("cannot read " + rt::printable(path));
    const std::string_view part(buffer.data(), static_cast<std::size_t>(got));
    text += part;
    if (part.empty() || part.find('\0') != std::string_view::npos) return text;
  }
}

}  // namespace

void run_agent(const agent_arguments& typed) {
  agent::server_options options;
  if (typed.idle_seconds) {
    const std::uint64_t seconds = rt::parse_count(*typed.idle_seconds).value_or(0);
    if (seconds == 0 || seconds > most_idle_seconds) {
      throw rt::failure(CORBEL_BAD_ARGUMENT, fmt::format("--exit-when-idle \"{}\": give whole seconds, from 1 to {}",
                                                         rt::printable(*typed.idle_seconds), most_idle_seconds));
    }
    options.idle_limit = std::chrono::seconds(seconds);
  }
  options.socket_path = typed.listen ? agent::socket_path_of(*typed.listen, "--listen") : agent::default_socket_path();
  options.inherited_inode = typed.inherited_inode;
  agent::serve(options);
}

std::string show_jobs(const query_arguments& typed) {
  const agent::v1::ListJobsResponse list = client_for(typed).list_jobs(job_in(typed));
  print_warnings(list);
  return typed.json ? jobs_json(list) : jobs_text(list);
}

std::string show_leaks(const query_arguments& typed) {
  const telemetry::report now = fetch_report(typed);
  return typed.json ? to_json(now) : fmt::format("{}\n{}\n{}", heading_text(now), memory_text(now), leaks_text(now));
}

std::string show_comm(const query_arguments& typed) {
  const telemetry::report now = fetch_report(typed);
  return typed.json ? to_json(now) : fmt::format("{}\n{}", heading_text(now), traffic_text(now));
}

std::string show_saved_report(const std::string& path) {
  const std::string text = read_report_file(path);
  try {
    const telemetry::report saved = telemetry::from_json(text);
    return fmt::format("{}\n{}\n{}\n{}", heading_text(saved), leaks_text(saved), memory_text(saved),
                       traffic_text(saved));
  } catch (const rt::failure& problem) {
    throw rt::failure(CORBEL_SYSTEM_ERROR, fmt::format("cannot show {}: {}", rt::printable(path), problem.what()));
  }
}

}  // namespace corbel::cli
