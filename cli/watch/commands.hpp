// The commands that watch jobs. Each throws a failure: with CORBEL_BAD_ARGUMENT if the command line is at fault.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace corbel::cli {

struct agent_arguments {
  std::optional<std::string> listen;
  std::optional<std::string> idle_seconds;
  std::optional<std::uint64_t> inherited_inode;
};

struct query_arguments {
  std::optional<std::string> job;
  std::optional<std::string> agent;
  bool json = false;
};

void run_agent(const agent_arguments& typed);

// Each returns what the command prints.
std::string show_jobs(const query_arguments& typed);
std::string show_leaks(const query_arguments& typed);
std::string show_comm(const query_arguments& typed);
std::string show_saved_report(const std::string& path);

}  // namespace corbel::cli
