// The calls of agent.proto: each finds out who is calling, and asks the observer for that user.
#include "agent/service.hpp"

#include <agent.grpc.pb.h>
#include <fmt/core.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <grpcpp/version_info.h>
#include <sys/stat.h>

// Since then gRPC logs through Abseil.
#if GRPC_CPP_VERSION_MINOR >= 65
#include <absl/log/globals.h>
#endif

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "agent/job_reader.hpp"
#include "agent/messages.hpp"
#include "agent/profile_reader.hpp"
#include "agent/task_messages.hpp"
#include "agent/task_reader.hpp"
#include "agent/tcp_access.hpp"
#include "rt/base/error.hpp"

namespace corbel::agent {
namespace {

using std::chrono::steady_clock;

constexpr int most_request_bytes = 64 * 1024;
constexpr int most_calls_of_a_connection = 64;
constexpr std::size_t most_streams_of_a_user = 32;
constexpr const char* too_many_streams = "this user has too many streams open: an agent allows 32";
constexpr std::chrono::seconds time_to_finish{1};

struct local_client {
  uid_t user;
  int connection;
  ino_t inode;
};

// 0 unless it is an open socket.
ino_t inode_of(int connection) noexcept {
  struct stat found{};
  return ::fstat(connection, &found) == 0 && S_ISSOCK(found.st_mode) ? found.st_ino : 0;
}

grpc::StatusCode code_of(corbel_status status) {
  if (status == CORBEL_OUT_OF_RANGE) return grpc::StatusCode::NOT_FOUND;
  return status == CORBEL_BAD_ARGUMENT ? grpc::StatusCode::INVALID_ARGUMENT : grpc::StatusCode::INTERNAL;
}

double wait_seconds_of(const auto& request) {
  return request.wait_seconds() == 0 ? 5 : within(request.wait_seconds(), 0.01, 3600);
}

}  // namespace

class service::handlers final : public v1::Agent::Service {
 public:
  handlers(observer& jobs, std::string token, std::chrono::seconds idle_limit)
      : jobs_(jobs), token_(std::move(token)), idle_limit_(idle_limit) {}

  grpc::Status GetAgentInfo(grpc::ServerContext* context, const v1::GetAgentInfoRequest* /*request*/,
                            v1::AgentInfo* info) override {
    return answer(*context, [&](uid_t /*caller*/) {
      info->set_version(CORBEL_VERSION_TEXT);
      info->set_pid(static_cast<std::uint32_t>(::getpid()));
      info->set_host(rt::telemetry::valid_utf8(own_host_name()));
      info->set_idle_seconds(static_cast<std::uint32_t>(idle_limit_.count()));
    });
  }

  grpc::Status ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return answer(*context, [&](uid_t caller) { fill(*response, jobs_.list(caller, request->job())); });
  }

  grpc::Status GetReport(grpc::ServerContext* context, const v1::GetReportRequest* request,
                         v1::Report* response) override {
    return answer(*context, [&](uid_t caller) { fill(*response, jobs_.report(caller, model_of(*request))); });
  }

  // It holds a thread for as long as a locale is silent, so it counts as a stream.
  grpc::Status GetTasks(grpc::ServerContext* context, const v1::GetTasksRequest* request,
                        v1::Tasks* response) override {
    return answer_as_stream(*context, [&](uid_t caller) {
      std::vector<std::string> warnings;
      fill(*response, read_tasks(jobs_.locate(caller, request->job(), warnings), wait_seconds_of(*request),
                                 [&] { return context->IsCancelled() || is_leaving_; }));
      return !is_leaving_;
    });
  }

  grpc::Status TakeProfile(grpc::ServerContext* context, const v1::TakeProfileRequest* request,
                           grpc::ServerWriter<v1::ProfilePiece>* stream) override {
    const std::optional<uid_t> user = caller_of(*context);
    if (!user) return stranger();
    if (request->end_now()) return end_profile({*user, request->id()});
    std::unique_lock lock(mutex_);
    const auto own = profiles_.emplace(profile_key{*user, request->id()}, false);
    lock.unlock();
    grpc::Status status = answer_as_stream(
        *context, [&](uid_t caller) { return send_profile(*context, caller, *request, own->second, *stream); });
    lock.lock();
    profiles_.erase(own);
    return status;
  }

  grpc::Status Watch(grpc::ServerContext* context, const v1::WatchRequest* request,
                     grpc::ServerWriter<v1::Report>* stream) override {
    return answer_as_stream(*context, [&](uid_t caller) {
      keep_reporting(*context, caller, *request, *stream);
      return !is_leaving_;
    });
  }

  // gRPC names such a peer after its descriptor. The number is used again only once the connection is closed, and then
  // no answer to an old call can go anywhere.
  void note_client(int connection, uid_t user) {
    const std::lock_guard lock(mutex_);
    clients_[fmt::format("fd:{}", connection)] = {user, connection, inode_of(connection)};
    last_use_ = steady_clock::now();
  }

  // gRPC does not tell when it closes one, but its descriptor is then free or names something else.
  std::size_t connections_of(uid_t user) {
    const std::lock_guard lock(mutex_);
    return static_cast<std::size_t>(std::ranges::count_if(clients_, [&](const auto& entry) {
      const local_client& each = entry.second;
      return each.user == user && inode_of(each.connection) == each.inode;
    }));
  }

  steady_clock::duration idle_time() {
    const std::lock_guard lock(mutex_);
    if (!streams_.empty()) last_use_ = steady_clock::now();
    return steady_clock::now() - last_use_;
  }

  void leave() noexcept { is_leaving_ = true; }

  std::unique_ptr<grpc::Server> server;

 private:
  using profile_key = std::pair<uid_t, std::uint32_t>;

  std::optional<uid_t> caller_of(grpc::ServerContext& context) {
    {
      const std::lock_guard lock(mutex_);
      last_use_ = steady_clock::now();
      if (const auto local = clients_.find(context.peer()); local != clients_.end()) return local->second.user;
    }
    const std::shared_ptr<const grpc::AuthContext> connection = context.auth_context();
    return connection ? tcp_caller(*connection, context.client_metadata(), token_) : std::nullopt;
  }

  template <class Action>
  grpc::Status answer(grpc::ServerContext& context, Action action) {
    try {
      const std::optional<uid_t> caller = caller_of(context);
      if (!caller) return stranger();
      action(*caller);
      return grpc::Status::OK;
    } catch (const rt::failure& problem) {
      return {code_of(problem.status()), problem.what()};
    } catch (const std::exception& problem) {
      return {grpc::StatusCode::INTERNAL, problem.what()};
    }
  }

  // For a call that holds its thread for long. `action` returns false if it was cut short.
  template <class Action>
  grpc::Status answer_as_stream(grpc::ServerContext& context, Action action) {
    const std::optional<uid_t> user = caller_of(context);
    if (!user) return stranger();
    if (!open_stream(*user)) return {grpc::StatusCode::RESOURCE_EXHAUSTED, too_many_streams};
    bool is_whole = false;
    grpc::Status status = answer(context, [&](uid_t caller) { is_whole = action(caller); });
    const std::lock_guard lock(mutex_);
    streams_.erase(streams_.find(*user));
    if (status.ok() && !is_whole) return {grpc::StatusCode::UNAVAILABLE, "the agent is stopping"};
    return status;
  }

  bool open_stream(uid_t user) {
    const std::lock_guard lock(mutex_);
    if (streams_.count(user) >= most_streams_of_a_user) return false;
    streams_.insert(user);
    return true;
  }

  grpc::Status end_profile(const profile_key& key) {
    const std::lock_guard lock(mutex_);
    for (auto [each, last] = profiles_.equal_range(key); each != last; ++each) each->second = true;
    return grpc::Status::OK;
  }

  bool send_profile(grpc::ServerContext& context, uid_t caller, const v1::TakeProfileRequest& request,
                    const std::atomic<bool>& must_end, grpc::ServerWriter<v1::ProfilePiece>& stream) {
    const auto wish = [&] {
      if (is_leaving_) return profile_wish::leave;
      if (context.IsCancelled()) return profile_wish::drop;
      return must_end ? profile_wish::end_now : profile_wish::go_on;
    };
    const auto send = [&](const profile_piece& piece) {
      v1::ProfilePiece message;
      message.set_locale(static_cast<std::uint32_t>(piece.locale));
      message.set_data(piece.data.data(), piece.data.size());
      message.set_flaw(rt::telemetry::valid_utf8(piece.flaw));
      return stream.Write(message);
    };
    std::vector<std::string> warnings;
    const profile_query query{request.job(), request.id(), request.seconds(), request.rate(), wait_seconds_of(request)};
    return read_profile(jobs_.locate(caller, query.job, warnings), query, wish, send);
  }

  // A write blocks while the client does not read. That holds this thread and one message, and no lock.
  void keep_reporting(grpc::ServerContext& context, uid_t caller, const v1::WatchRequest& request,
                      grpc::ServerWriter<v1::Report>& stream) {
    constexpr double between_checks = 0.1;
    const double interval = request.interval_seconds() == 0 ? 1 : within(request.interval_seconds(), 0.1, 1e6);
    for (report_query query = model_of(request.report());;) {
      const double next = monotonic_seconds() + interval;
      v1::Report message;
      fill(message, jobs_.report(caller, query));
      if (!stream.Write(message) || !is_alive(static_cast<run_state>(message.job().state()))) return;
      query.job = message.job().id();
      for (double left = 0; (left = next - monotonic_seconds()) > 0;) {
        std::this_thread::sleep_for(std::chrono::duration<double>(std::min(left, between_checks)));
        if (context.IsCancelled() || is_leaving_) return;
      }
    }
  }

  observer& jobs_;
  const std::string token_;
  const std::chrono::seconds idle_limit_;
  std::atomic<bool> is_leaving_{false};

  std::mutex mutex_;
  std::map<std::string, local_client> clients_;  // by peer
  std::multiset<uid_t> streams_;
  std::multimap<profile_key, std::atomic<bool>> profiles_;  // those being taken, and whether each must end now
  steady_clock::time_point last_use_ = steady_clock::now();
};

service::service(observer& jobs, std::vector<address>& tcp, const key_set& keys, std::chrono::seconds idle_limit)
    : handlers_(std::make_unique<handlers>(jobs, keys.token, idle_limit)) {
  silence_grpc();
  // Reflection needs no call: its library adds itself to every server.
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  builder.RegisterService(handlers_.get());
  builder.SetMaxReceiveMessageSize(most_request_bytes);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, most_calls_of_a_connection);
  // Or two agents would share a port without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  std::vector<int> ports(tcp.size());
  std::string all;
  for (std::size_t at = 0; at < tcp.size(); ++at) {
    builder.AddListeningPort(tcp[at].host_and_port(), credentials_from(keys), &ports[at]);
    all += (at == 0 ? "" : " and ") + tcp[at].host_and_port();
  }
  handlers_->server = builder.BuildAndStart();
  if (!handlers_->server) {
    throw rt::failure(CORBEL_SYSTEM_ERROR,
                      tcp.empty()
                          ? "cannot start the gRPC server"
                          : "cannot listen on " + all + "\n  The port is taken, or the address is not this host's.");
  }
  handlers_->server->GetHealthCheckService()->SetServingStatus(v1::Agent::service_full_name(), true);
  for (std::size_t at = 0; at < tcp.size(); ++at) tcp[at].port = static_cast<std::uint16_t>(ports[at]);
}

void service::stop() {
  handlers_->leave();
  std::packaged_task<void()> shutdown(
      [&server = *handlers_->server] { server.Shutdown(std::chrono::system_clock::now() + time_to_finish); });
  const std::future<void> done = shutdown.get_future();
  std::thread(std::move(shutdown)).detach();
  done.wait_for(time_to_finish);
}

service::~service() {
  handlers_->leave();
  handlers_->server->Shutdown(std::chrono::system_clock::now() + time_to_finish);
  handlers_->server.reset();
}

void service::add_client(rt::unique_fd connection, uid_t user) {
  handlers_->note_client(connection.get(), user);
  grpc::AddInsecureChannelFromFd(handlers_->server.get(), connection.release());
}

std::size_t service::connections_of(uid_t user) const { return handlers_->connections_of(user); }

steady_clock::duration service::idle_time() const noexcept { return handlers_->idle_time(); }

void silence_grpc() {
  if (std::getenv("GRPC_VERBOSITY") != nullptr) return;
#if GRPC_CPP_VERSION_MINOR >= 65
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
#else
  ::gpr_set_log_function([](gpr_log_func_args* /*unheard*/) {});
#endif
}

}  // namespace corbel::agent
