// One connection for each call, and gRPC's statuses put into words.
#include "agent/client.hpp"

#include <agent.grpc.pb.h>
#include <fmt/core.h>
#include <grpcpp/create_channel_posix.h>

#include <chrono>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/report.hpp"

namespace corbel::agent {
namespace {

constexpr std::chrono::seconds patience{10};

// An agent may reach its idle limit, or be replaced, just as a client connects. The calls only read, so they can be
// made again.
constexpr int most_tries = 3;

// Keeps the line breaks of an agent's message, and nothing else that could drive a terminal.
std::string printable_lines(std::string_view text) {
  std::string lines;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines += rt::printable(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return lines + rt::printable(text);
}

std::string explain(const grpc::Status& status, const std::string& path) {
  switch (status.error_code()) {
    case grpc::StatusCode::NOT_FOUND:
    case grpc::StatusCode::INVALID_ARGUMENT:
      return printable_lines(status.error_message());
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return fmt::format(
          "the agent on {} did not answer in {} s\n  If it is stopped or stuck, end it: no job depends on it.", path,
          patience.count());
    case grpc::StatusCode::UNAVAILABLE:
      return fmt::format("the agent on {} closed the connection\n  Run `corbel agent` in a terminal to see why.", path);
    default:
      return fmt::format("the agent on {} failed with gRPC status {}: {}", path, static_cast<int>(status.error_code()),
                         rt::printable(status.error_message()));
  }
}

std::shared_ptr<grpc::Channel> channel_over(rt::unique_fd connection) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return grpc::CreateCustomInsecureChannelFromFd("corbel-agent", connection.release(), arguments);
}

}  // namespace

template <class Response, class Request, class Method>
Response client::call(Method method, const Request& request) const {
  const std::string path = rt::printable(name_.path());
  for (int tries = 1;; ++tries) {
    rt::unique_fd connection = name_.connect();
    if (!connection && start_ != nullptr) {
      start_(name_);
      connection = name_.connect();
    }
    if (!connection) {
      throw rt::failure(CORBEL_SYSTEM_ERROR,
                        fmt::format("no agent listens on {0}\n  Start one: corbel agent --listen unix:{0}", path));
    }
    if (!is_trusted_peer(connection.get())) {
      throw rt::failure(CORBEL_SYSTEM_ERROR, fmt::format("another user's process listens on {}", path));
    }

    v1::Agent::Stub stub(channel_over(std::move(connection)));
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + patience);
    Response response;
    const grpc::Status status = (stub.*method)(&context, request, &response);
    if (status.ok()) return response;
    const bool agent_left =
        status.error_code() == grpc::StatusCode::UNAVAILABLE || status.error_code() == grpc::StatusCode::CANCELLED;
    if (!agent_left || tries == most_tries) throw rt::failure(CORBEL_SYSTEM_ERROR, explain(status, path));
  }
}

v1::AgentInfo client::agent_info() const {
  return call<v1::AgentInfo>(&v1::Agent::Stub::GetAgentInfo, v1::GetAgentInfoRequest());
}

v1::ListJobsResponse client::list_jobs(const std::string& job) const {
  v1::ListJobsRequest request;
  request.set_job(rt::telemetry::valid_utf8(job));
  return call<v1::ListJobsResponse>(&v1::Agent::Stub::ListJobs, request);
}

v1::GetReportResponse client::report(const std::string& job) const {
  v1::GetReportRequest request;
  request.set_job(rt::telemetry::valid_utf8(job));
  return call<v1::GetReportResponse>(&v1::Agent::Stub::GetReport, request);
}

}  // namespace corbel::agent
