// The commands that ask agents. Each throws a failure: with CORBEL_BAD_ARGUMENT if the command line is at fault.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/client.hpp"

namespace corbel::cli {

// As typed. Each command has only some of them.
struct query_arguments {
  std::optional<std::string> job;
  std::optional<std::string> agent;
  std::optional<std::string> keys;
  std::optional<std::string> timeout;
  std::optional<std::string> locale;
  std::optional<std::string> over;
  std::optional<std::string> interval;
  std::optional<std::string> count;
  std::optional<std::string> seconds;
  std::optional<std::string> rate;
  std::optional<std::string> output;
  bool json = false;
  bool all = false;
  bool growth = false;
};

void show_jobs(const query_arguments& typed);
void show_leaks(const query_arguments& typed);
void show_comm(const query_arguments& typed);
void show_tasks(const query_arguments& typed);
void show_top(const query_arguments& typed);
void take_profile(const query_arguments& typed);

// What any such command needs.
std::unique_ptr<agent::client> client_for(const query_arguments& typed);
std::string job_in(const query_arguments& typed);
void print_caveats(const agent::caveats& notes);

}  // namespace corbel::cli
