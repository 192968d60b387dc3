// Everything is checked before anything listens.
#include "cli/watch/serving.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "agent/run_directories.hpp"
#include "agent/server.hpp"
#include "cli/console.hpp"
#include "cli/watch/arguments.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli {
namespace {

constexpr std::uint64_t most_idle_seconds = 365 * 24 * 3600;
constexpr std::uint16_t default_metrics_port = 9479;
constexpr std::uint64_t default_days = 1825;

[[noreturn]] void refuse_usage(const std::string& message) { throw rt::failure(CORBEL_BAD_ARGUMENT, message); }

agent::address metrics_address(const std::string& typed) {
  agent::address where = agent::parse_address(typed, "--metrics", "127.0.0.1");
  if (!where.is_tcp()) refuse_usage("--metrics takes a port, or HOST:PORT");
  if (where.host == typed) where.port = default_metrics_port;
  if (where.host == "localhost") where.host = "127.0.0.1";
  return where;
}

std::vector<std::string> all_run_directories(const agent_arguments& typed) {
  if (::geteuid() != 0) refuse_usage("--all-users is for root\n  Without it, the agent serves your own jobs.");
  if (typed.run_directories.empty()) return agent::usual_directory_patterns();
  for (const std::string& pattern : typed.run_directories) {
    if (!pattern.starts_with('/') || pattern.ends_with('/')) {
      refuse_usage(
          fmt::format("--run-dirs \"{}\": it must start with a slash, and not end with one", rt::printable(pattern)));
    }
  }
  return typed.run_directories;
}

std::string host_socket() {
  const std::filesystem::path folder = std::filesystem::path(agent::host_socket_path).parent_path();
  if (::mkdir(folder.c_str(), 0755) == 0) ::chmod(folder.c_str(), 0755);
  return agent::host_socket_path;
}

}  // namespace

void run_agent(const agent_arguments& typed) {
  agent::server_options options;
  if (typed.idle_seconds) {
    options.idle_limit = std::chrono::seconds(count_in(*typed.idle_seconds, "--exit-when-idle", 1, most_idle_seconds));
  }
  for (const std::string& each : typed.listen) {
    const agent::address where = agent::parse_address(each, "--listen", "[::]");
    if (!where.is_tcp() && !options.socket_path.empty()) refuse_usage("--listen takes only one Unix socket");
    if (where.is_tcp()) {
      options.tcp.push_back(where);
    } else {
      options.socket_path = where.socket_path;
    }
  }
  if (typed.metrics) options.metrics = metrics_address(*typed.metrics);
  if (typed.all_users) options.run_directories = all_run_directories(typed);
  // Anyone on the host can read a port on loopback.
  options.metrics_name_jobs = !typed.all_users || typed.metrics_per_job;
  if (!options.tcp.empty()) options.keys = agent::read_agent_keys(agent::keys_folder(typed.keys));
  if (options.socket_path.empty()) options.socket_path = typed.all_users ? host_socket() : agent::default_socket_path();
  options.inherited_inode = typed.inherited_inode;
  agent::serve(std::move(options));
}

void run_keys(const keys_arguments& typed) {
  const auto days = static_cast<int>(typed.days ? count_in(*typed.days, "--days", 1, 36500) : default_days);
  const std::string folder = agent::keys_folder(typed.keys);
  if (typed.user) {
    if (typed.out->empty()) refuse_usage("--output is empty");
    agent::make_user_keys(folder, *typed.user, *typed.out, days);
    print_output(
        fmt::format("The keys for {} are in {}. Give that folder to them alone, as their ~/.config/corbel/keys.\n",
                    rt::printable(*typed.user), rt::printable(*typed.out)));
    return;
  }
  agent::make_keys(folder, days);
  print_output(
      fmt::format("The keys are in {}, and hold for {} days. Every host needs that folder.\n"
                  "  On each host:  corbel agent --listen :{}\n"
                  "  Then:          corbel top --agent 'node[01-16]'\n",
                  rt::printable(folder), days, agent::default_port));
}

}  // namespace corbel::cli
