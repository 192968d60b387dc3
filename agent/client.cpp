// Every call goes to all agents through one completion queue, so a silent one costs the timeout once, not once each.
#include "agent/client.hpp"

#include <agent.grpc.pb.h>
#include <fmt/core.h>
#include <google/protobuf/arena.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>

#include "agent/merge.hpp"
#include "agent/messages.hpp"
#include "agent/profile_call.hpp"
#include "agent/service.hpp"
#include "agent/task_messages.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::agent {
namespace {

// An agent may reach its idle limit, or be replaced, just as a client connects. Any call can be made again.
constexpr int most_tries = 3;

// For an agent that let the last call time out, so that a live view is not held to the pace of a dead host.
constexpr std::chrono::duration<double> short_timeout{1};

// Keeps the line breaks of an agent's message, and nothing else that could drive a terminal.
std::string printable_lines(std::string_view text) {
  std::string lines;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines += rt::printable(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return lines + rt::printable(text);
}

std::string reason_for(const grpc::Status& status, const address& agent, double timeout) {
  const std::string& message = status.error_message();
  const auto says = [&](std::string_view words) { return message.find(words) != std::string::npos; };
  switch (status.error_code()) {
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return fmt::format("it did not answer in {:g} s", timeout);
    case grpc::StatusCode::UNAUTHENTICATED:
      return "it does not accept this token or certificate";
    case grpc::StatusCode::UNAVAILABLE:
      if (!agent.is_tcp()) return "it closed the connection; run `corbel agent` in a terminal to see why";
      if (says("Connection refused")) return "no agent listens there";
      if (says("DNS resolution failed")) return "there is no such host";
      if (says("andshake")) return "TLS failed; both ends need keys from one run of `corbel keys`";
      // The last of a chain of causes, such as "No route to host".
      return rt::printable(rt::trimmed(std::string_view(message).substr(message.rfind(':') + 1)));
    case grpc::StatusCode::UNIMPLEMENTED:
      return "it is of an older Corbel; stop it, or start it again";
    default:
      return fmt::format("gRPC status {}: {}", static_cast<int>(status.error_code()), rt::printable(message));
  }
}

// What a set of agents said to one call.
template <class Model>
struct answers {
  std::vector<Model> parts;
  std::vector<std::size_t> givers;  // of each part
  std::vector<absence> unreachable;
  std::string not_found;  // an agent's words

  void require_some() const {
    if (!parts.empty()) return;
    // A silent agent comes first, since it may well have the job that the others lack.
    std::vector<std::string> lines = describe(unreachable);
    if (!not_found.empty()) lines.push_back(not_found);
    std::string message;
    for (const std::string& line : lines) message += (message.empty() ? "" : "\n  ") + line;
    throw rt::failure(CORBEL_SYSTEM_ERROR, message);
  }
};

[[noreturn]] void throw_ambiguous(const std::string& wanted) {
  throw rt::failure(
      CORBEL_SYSTEM_ERROR,
      fmt::format("the ids of several jobs start with \"{}\"\n  `corbel ps` lists them.", rt::printable(wanted)));
}

agent_info model_of(const v1::AgentInfo& message) {
  return {message.version(), message.pid(), message.host(), message.idle_seconds()};
}

}  // namespace

class client::links {
 public:
  links(std::vector<address> agents, client_options options) : options_(std::move(options)) {
    for (address& each : agents) all_.push_back({std::move(each), nullptr});
  }

  [[nodiscard]] std::vector<std::size_t> everyone() const {
    std::vector<std::size_t> numbers(all_.size());
    std::iota(numbers.begin(), numbers.end(), std::size_t{0});
    return numbers;
  }

  // How long an agent may wait for its locales, and still answer in time.
  [[nodiscard]] double wait_seconds() const noexcept {
    return options_.timeout.count() - std::min(options_.timeout.count() / 3, 1.0);
  }

  // `start` is a stub's AsyncNAME.
  template <class Model, class Request, class Response>
  answers<Model> ask(std::vector<std::size_t> whom, const Request& request,
                     std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> (v1::Agent::Stub::*start)(
                         grpc::ClientContext*, const Request&, grpc::CompletionQueue*)) {
    struct call {
      std::size_t to = 0;
      grpc::ClientContext context;
      std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> reader;
      grpc::Status status;
      Response* response = nullptr;
    };
    answers<Model> said;
    for (int tries = 1; !whom.empty(); ++tries) {
      google::protobuf::Arena responses;
      grpc::CompletionQueue queue;
      std::deque<call> calls;
      for (const std::size_t to : std::exchange(whom, {})) {
        if (!connect(all_[to], said.unreachable)) continue;
        call& made = calls.emplace_back();
        made.to = to;
        made.response = google::protobuf::Arena::CreateMessage<Response>(&responses);
        prepare(made.context, all_[to]);
        made.reader = (*all_[to].stub.*start)(&made.context, request, &queue);
        made.reader->Finish(made.response, &made.status, &made);
      }
      await(queue, calls.size());
      for (const call& made : calls) {
        if (made.status.ok()) {
          said.parts.push_back(model_of(*made.response));
          said.givers.push_back(made.to);
        }
        if (settle(all_[made.to], made.status, tries, said.not_found, said.unreachable)) whom.push_back(made.to);
      }
    }
    return said;
  }

  // An agent that leaves is asked again at once, and the locales have gone on recording meanwhile.
  answers<part_set> take_profile(const v1::TakeProfileRequest& request, const std::function<bool()>& must_end) {
    answers<part_set> said;
    profile_calls calls(request, options_.timeout);
    std::vector<int> tries(all_.size());
    const auto start = [&](std::size_t to) {
      ++tries[to];
      if (!connect(all_[to], said.unreachable)) return;
      calls.start(to, *all_[to].stub, [this, to](grpc::ClientContext& context) { add_token(context, all_[to]); });
    };
    for (const std::size_t to : everyone()) {
      // Or the whole length of the profile would pass before that is noticed again.
      if (all_[to].timed_out) {
        settle(all_[to], {grpc::StatusCode::DEADLINE_EXCEEDED, ""}, 1, said.not_found, said.unreachable);
      } else {
        start(to);
      }
    }
    while (std::optional<profile_calls::outcome> ended = calls.next(must_end)) {
      if (!ended->parts.by_locale.empty()) said.parts.push_back(std::move(ended->parts));
      if (settle(all_[ended->to], ended->status, tries[ended->to], said.not_found, said.unreachable)) start(ended->to);
    }
    return said;
  }

 private:
  struct link {
    address agent;
    std::unique_ptr<v1::Agent::Stub> stub;
    bool timed_out = false;
  };

  std::shared_ptr<grpc::Channel> open_socket(const std::string& path, const grpc::ChannelArguments& arguments) const {
    const socket_name name(path);
    rt::unique_fd connection = name.connect();
    if (!connection && options_.start != nullptr) {
      options_.start(name);
      connection = name.connect();
    }
    if (!connection) throw rt::failure(CORBEL_SYSTEM_ERROR, "no agent listens there");
    if (!is_trusted_peer(connection.get()))
      throw rt::failure(CORBEL_SYSTEM_ERROR, "another user's process listens there");
    return grpc::CreateCustomInsecureChannelFromFd("corbel-agent", connection.release(), arguments);
  }

  bool connect(link& to, std::vector<absence>& unreachable) {
    if (to.stub) return true;
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    if (to.agent.is_tcp()) {
      const key_set& keys = options_.keys;
      if (!tls_) tls_ = grpc::SslCredentials({keys.authority, keys.private_key, keys.certificate});
      arguments.SetSslTargetNameOverride(agent_certificate_name);
      // A cluster's hosts are not behind its web proxy. And a new channel must not inherit an old one's back-off.
      arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
      arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
      to.stub = v1::Agent::NewStub(grpc::CreateCustomChannel("dns:///" + to.agent.host_and_port(), tls_, arguments));
      return true;
    }
    try {
      to.stub = v1::Agent::NewStub(open_socket(to.agent.socket_path, arguments));
    } catch (const rt::failure& problem) {
      unreachable.push_back({to.agent.text(), problem.what()});
    }
    return to.stub != nullptr;
  }

  void prepare(grpc::ClientContext& context, const link& to) const {
    const bool is_hurried = to.timed_out && all_.size() > 1;
    const auto timeout = is_hurried ? std::min(options_.timeout, short_timeout) : options_.timeout;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::ceil<std::chrono::nanoseconds>(timeout));
    add_token(context, to);
  }

  void add_token(grpc::ClientContext& context, const link& to) const {
    if (to.agent.is_tcp() && !options_.keys.token.empty()) {
      context.AddMetadata("authorization", "Bearer " + options_.keys.token);
    }
  }

  static void await(grpc::CompletionQueue& queue, std::size_t calls) {
    void* tag = nullptr;
    bool ok = false;
    for (; calls > 0; --calls) queue.Next(&tag, &ok);
    queue.Shutdown();
    queue.Next(&tag, &ok);
  }

  // True if the call should be made again.
  bool settle(link& to, const grpc::Status& status, int tries, std::string& not_found,
              std::vector<absence>& unreachable) const {
    const grpc::StatusCode code = status.error_code();
    to.timed_out = code == grpc::StatusCode::DEADLINE_EXCEEDED;
    if (code == grpc::StatusCode::INVALID_ARGUMENT) {
      throw rt::failure(CORBEL_SYSTEM_ERROR, printable_lines(status.error_message()));
    }
    if (code == grpc::StatusCode::NOT_FOUND) not_found = printable_lines(status.error_message());
    if (status.ok() || code == grpc::StatusCode::NOT_FOUND) return false;
    // A slow connection is left to go on.
    if (!to.timed_out) to.stub.reset();
    const bool has_left = code == grpc::StatusCode::UNAVAILABLE || code == grpc::StatusCode::CANCELLED;
    if (has_left && !to.agent.is_tcp() && tries < most_tries) return true;
    unreachable.push_back({to.agent.text(), reason_for(status, to.agent, options_.timeout.count())});
    return false;
  }

  client_options options_;
  std::shared_ptr<grpc::ChannelCredentials> tls_;
  std::vector<link> all_;
};

client::client(std::vector<address> agents, client_options options) {
  silence_grpc();
  if (agents.size() > 100) allow_many_connections();
  links_ = std::make_unique<links>(std::move(agents), std::move(options));
}

client::~client() = default;

agent_info client::info() {
  const auto said =
      links_->ask<agent_info>(links_->everyone(), v1::GetAgentInfoRequest(), &v1::Agent::Stub::AsyncGetAgentInfo);
  said.require_some();
  return said.parts.front();
}

job_list client::jobs(const std::string& wanted) {
  v1::ListJobsRequest request;
  request.set_job(rt::telemetry::valid_utf8(wanted));
  auto said = links_->ask<job_list>(links_->everyone(), request, &v1::Agent::Stub::AsyncListJobs);
  said.require_some();
  job_list all = merge(std::move(said.parts));
  if (!wanted.empty() && all.jobs.size() > 1) throw_ambiguous(wanted);
  all.notes.unreachable = std::move(said.unreachable);
  return all;
}

// Each agent picks a job by itself. Most often all pick the same; those that did not are asked again, by its id.
job_report client::report(report_query query) {
  const auto ask = [&](std::vector<std::size_t> whom) {
    v1::GetReportRequest request;
    fill(request, query);
    return links_->ask<job_report>(std::move(whom), request, &v1::Agent::Stub::AsyncGetReport);
  };
  answers<job_report> said = ask(links_->everyone());
  said.require_some();
  const std::string wanted = std::exchange(
      query.job,
      std::ranges::min_element(said.parts, {}, [](const job_report& part) { return rank_of(part.about); })->about.id);
  std::vector<job_report> parts;
  std::vector<std::size_t> others;
  for (std::size_t at = 0; at < said.parts.size(); ++at) {
    if (said.parts[at].about.id == query.job) {
      parts.push_back(std::move(said.parts[at]));
    } else {
      others.push_back(said.givers[at]);
    }
  }
  if (!others.empty() && !wanted.empty()) throw_ambiguous(wanted);
  answers<job_report> again = ask(std::move(others));
  for (job_report& part : again.parts) {
    if (part.about.id == query.job) parts.push_back(std::move(part));
  }
  job_report whole = merge(std::move(parts));
  whole.notes.unreachable = std::move(said.unreachable);
  for (absence& each : again.unreachable) whole.notes.unreachable.push_back(std::move(each));
  return whole;
}

job_tasks client::tasks(const std::string& id) {
  v1::GetTasksRequest request;
  request.set_job(rt::telemetry::valid_utf8(id));
  request.set_wait_seconds(links_->wait_seconds());
  auto said = links_->ask<job_tasks>(links_->everyone(), request, &v1::Agent::Stub::AsyncGetTasks);
  said.require_some();
  // One host may have been named twice.
  std::map<int, locale_tasks> by_locale;
  for (job_tasks& part : said.parts) {
    if (part.job != id) continue;
    for (locale_tasks& each : part.locales) by_locale.try_emplace(each.locale, std::move(each));
  }
  job_tasks whole{id, {}, std::move(said.unreachable)};
  for (auto& [locale, each] : by_locale) whole.locales.push_back(std::move(each));
  return whole;
}

job_parts client::profile(const std::string& id, double seconds, std::uint32_t hertz,
                          const std::function<bool()>& must_end) {
  v1::TakeProfileRequest request;
  request.set_job(rt::telemetry::valid_utf8(id));
  request.set_id(std::random_device()());
  request.set_seconds(seconds);
  request.set_rate(hertz);
  request.set_wait_seconds(links_->wait_seconds());
  answers<part_set> said = links_->take_profile(request, must_end);
  if (!said.unreachable.empty() || !said.not_found.empty()) said.require_some();
  job_parts whole{{}, std::move(said.unreachable)};
  for (part_set& each : said.parts) whole.parts.merge(std::move(each));
  return whole;
}

std::vector<std::string> describe(const std::vector<absence>& unreachable) {
  std::map<std::string, std::string> by_reason;
  for (const absence& each : unreachable) {
    std::string& agents = by_reason[each.reason];
    agents += (agents.empty() ? "" : ", ") + rt::printable(each.agent);
  }
  std::vector<std::string> lines;
  lines.reserve(by_reason.size());
  for (const auto& [reason, agents] : by_reason) lines.push_back(fmt::format("no answer from {}: {}", agents, reason));
  return lines;
}

}  // namespace corbel::agent
