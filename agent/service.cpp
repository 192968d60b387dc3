// The calls of agent.proto. Each takes a fresh look at the run directory, so they share nothing but a clock.
#include "agent/service.hpp"

#include <agent.grpc.pb.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <atomic>

#include "agent/jobs.hpp"
#include "agent/messages.hpp"
#include "rt/base/error.hpp"

namespace corbel::agent {
namespace {

using clock = std::chrono::steady_clock;
using rt::telemetry::valid_utf8;

constexpr int most_request_bytes = 64 * 1024;
constexpr std::chrono::seconds time_to_finish{1};

grpc::StatusCode code_of(corbel_status status) {
  if (status == CORBEL_OUT_OF_RANGE) return grpc::StatusCode::NOT_FOUND;
  return status == CORBEL_BAD_ARGUMENT ? grpc::StatusCode::INVALID_ARGUMENT : grpc::StatusCode::INTERNAL;
}

// Leaves out a job whose locales have all just ended.
void add_job(v1::ListJobsResponse& response, job_list& list, const job& whole) {
  v1::Job message;
  for (const process& one : whole.processes) {
    const std::optional<rt::telemetry::report> counts = list.read(one);
    if (!counts) continue;
    v1::Process& added = *message.add_processes();
    added.set_locale(static_cast<std::uint32_t>(one.summary.locale));
    added.set_pid(one.summary.pid);
    added.set_workers(one.summary.workers);
    fill(*added.mutable_memory(), counts->memory.front());
  }
  if (message.processes().empty()) return;
  const rt::telemetry::page_summary& first = whole.processes.front().summary;
  message.set_id(valid_utf8(whole.id));
  message.set_command(valid_utf8(first.command));
  message.set_state(v1::Job::STATE_RUNNING);
  message.set_locales(static_cast<std::uint32_t>(first.locales));
  message.set_started(whole.started);
  *response.add_jobs() = std::move(message);
}

}  // namespace

class service::handlers final : public v1::Agent::Service {
 public:
  handlers(std::string run_directory, std::chrono::seconds idle_limit)
      : run_directory_(std::move(run_directory)), idle_limit_(idle_limit) {}

  grpc::Status GetAgentInfo(grpc::ServerContext* /*context*/, const v1::GetAgentInfoRequest* /*request*/,
                            v1::AgentInfo* info) override {
    return answer([&] {
      info->set_version(CORBEL_VERSION_TEXT);
      info->set_pid(static_cast<std::uint32_t>(::getpid()));
      info->set_run_directory(valid_utf8(run_directory_));
      info->set_idle_seconds(static_cast<std::uint32_t>(idle_limit_.count()));
    });
  }

  grpc::Status ListJobs(grpc::ServerContext* /*context*/, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return answer([&] {
      job_list list(run_directory_);
      if (request->job().empty()) {
        for (const job& whole : list.jobs()) add_job(*response, list, whole);
      } else {
        add_job(*response, list, list.choose(request->job()));
      }
      for (const std::string& warning : list.warnings()) response->add_warnings(warning);
    });
  }

  grpc::Status GetReport(grpc::ServerContext* /*context*/, const v1::GetReportRequest* request,
                         v1::GetReportResponse* response) override {
    return answer([&] {
      job_list list(run_directory_);
      fill(*response->mutable_report(), list.read(list.choose(request->job())));
      for (const std::string& warning : list.warnings()) response->add_warnings(warning);
    });
  }

  // Relaxed: the time says nothing about other memory.
  void note_use() noexcept { last_use_.store(clock::now(), std::memory_order_relaxed); }
  [[nodiscard]] clock::time_point last_use() const noexcept { return last_use_.load(std::memory_order_relaxed); }

  std::unique_ptr<grpc::Server> server;

 private:
  template <class Action>
  grpc::Status answer(Action action) {
    note_use();
    try {
      action();
      return grpc::Status::OK;
    } catch (const rt::failure& problem) {
      return {code_of(problem.status()), problem.what()};
    } catch (const std::exception& problem) {
      return {grpc::StatusCode::INTERNAL, problem.what()};
    }
  }

  std::string run_directory_;
  std::chrono::seconds idle_limit_;
  std::atomic<clock::time_point> last_use_{clock::now()};
};

service::service(std::string run_directory, std::chrono::seconds idle_limit)
    : handlers_(std::make_unique<handlers>(std::move(run_directory), idle_limit)) {
  grpc::ServerBuilder builder;
  builder.RegisterService(handlers_.get());
  builder.SetMaxReceiveMessageSize(most_request_bytes);
  handlers_->server = builder.BuildAndStart();
  if (!handlers_->server) throw rt::failure(CORBEL_SYSTEM_ERROR, "cannot start the gRPC server");
}

service::~service() {
  handlers_->server->Shutdown(std::chrono::system_clock::now() + time_to_finish);
  handlers_->server.reset();
}

void service::add_client(rt::unique_fd connection) {
  handlers_->note_use();
  grpc::AddInsecureChannelFromFd(handlers_->server.get(), connection.release());
}

clock::duration service::idle_time() const noexcept { return clock::now() - handlers_->last_use(); }

}  // namespace corbel::agent
