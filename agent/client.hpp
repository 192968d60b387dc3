// Calling an agent.
#pragma once

#include <agent.pb.h>

#include <string>
#include <utility>

#include "agent/socket.hpp"

namespace corbel::agent {

// Each call has a deadline, and throws a failure whose message is fit for a terminal.
class client {
 public:
  using starter = void (*)(const socket_name&);

  // With `start`, a call that finds no agent uses it to make one.
  explicit client(std::string socket_path, starter start = nullptr) : name_(std::move(socket_path)), start_(start) {}

  [[nodiscard]] v1::AgentInfo agent_info() const;
  [[nodiscard]] v1::ListJobsResponse list_jobs(const std::string& job) const;
  [[nodiscard]] v1::GetReportResponse report(const std::string& job) const;

 private:
  template <class Response, class Request, class Method>
  Response call(Method method, const Request& request) const;

  socket_name name_;
  starter start_;
};

}  // namespace corbel::agent
