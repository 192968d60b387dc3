// Opening a connection, and what the status of a call means for it.
#include "agent/links.hpp"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>

#include <algorithm>
#include <numeric>

#include "agent/profile_call.hpp"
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

}  // namespace

client::links::links(std::vector<address> agents, client_options options) : options_(std::move(options)) {
  for (address& each : agents) all_.push_back({std::move(each), nullptr});
}

std::vector<std::size_t> client::links::everyone() const {
  std::vector<std::size_t> numbers(all_.size());
  std::iota(numbers.begin(), numbers.end(), std::size_t{0});
  return numbers;
}

double client::links::wait_seconds() const noexcept {
  return options_.timeout.count() - std::min(options_.timeout.count() / 3, 1.0);
}

answers<part_set> client::links::take_profile(const v1::TakeProfileRequest& request,
                                              const std::function<bool()>& must_end) {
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

std::shared_ptr<grpc::Channel> client::links::open_socket(const std::string& path,
                                                          const grpc::ChannelArguments& arguments) const {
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

bool client::links::connect(link& to, std::vector<absence>& unreachable) {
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

void client::links::prepare(grpc::ClientContext& context, const link& to) const {
  const bool is_hurried = to.timed_out && all_.size() > 1;
  const auto timeout = is_hurried ? std::min(options_.timeout, short_timeout) : options_.timeout;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::ceil<std::chrono::nanoseconds>(timeout));
  add_token(context, to);
}

void client::links::add_token(grpc::ClientContext& context, const link& to) const {
  if (to.agent.is_tcp() && !options_.keys.token.empty()) {
    context.AddMetadata("authorization", "Bearer " + options_.keys.token);
  }
}

void client::links::await(grpc::CompletionQueue& queue, std::size_t calls) {
  void* tag = nullptr;
  bool ok = false;
  for (; calls > 0; --calls) queue.Next(&tag, &ok);
  queue.Shutdown();
  queue.Next(&tag, &ok);
}

bool client::links::settle(link& to, const grpc::Status& status, int tries, std::string& not_found,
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

}  // namespace corbel::agent
