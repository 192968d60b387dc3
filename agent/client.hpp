// Asking one agent or many, all at once, and merging what they say.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/address.hpp"
#include "agent/keys.hpp"
#include "agent/model.hpp"
#include "agent/profile_model.hpp"
#include "agent/socket.hpp"
#include "agent/task_model.hpp"

namespace corbel::agent {

struct client_options {
  key_set keys = {};  // for TCP
  std::chrono::duration<double> timeout{10};
  // A call that finds no agent on a socket uses this, if it is given, to make one.
  void (*start)(const socket_name&) = nullptr;
};

// For one thread at a time. An agent that does not answer is named in the result. If none has an answer, a call throws
// a failure whose message is fit for a terminal.
class client {
 public:
  explicit client(std::vector<address> agents, client_options options = {});
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  ~client();

  // Of the first that answers.
  agent_info info();
  job_list jobs(const std::string& wanted);
  job_report report(report_query query);
  // `id` is a whole one. Each agent waits for its locales for most of the timeout.
  job_tasks tasks(const std::string& id);
  // The same, after `seconds` of recording. That ends early once `must_end` holds, which is asked ten times a second.
  job_parts profile(const std::string& id, double seconds, std::uint32_t hertz, const std::function<bool()>& must_end);

 private:
  class links;
  std::unique_ptr<links> links_;
};

// A line for each reason, with the agents that it holds for.
std::vector<std::string> describe(const std::vector<absence>& unreachable);

}  // namespace corbel::agent
