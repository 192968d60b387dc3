// A client's connections to its agents. Every call goes to all through one completion queue, so a silent one costs the
// timeout once, not once each.
#pragma once

#include <agent.grpc.pb.h>
#include <google/protobuf/arena.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "agent/client.hpp"
#include "rt/base/error.hpp"

namespace corbel::agent {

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

class client::links {
 public:
  links(std::vector<address> agents, client_options options);

  [[nodiscard]] std::vector<std::size_t> everyone() const;

  // How long an agent may wait for its locales, and still answer in time.
  [[nodiscard]] double wait_seconds() const noexcept;

  // `start` is a stub's AsyncNAME, and `convert` turns its response into the model.
  template <class Model, class Request, class Response>
  answers<Model> ask(std::vector<std::size_t> whom, const Request& request,
                     std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> (v1::Agent::Stub::*start)(
                         grpc::ClientContext*, const Request&, grpc::CompletionQueue*),
                     Model (*convert)(const Response&)) {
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
        made.response = Response::default_instance().New(&responses);
        prepare(made.context, all_[to]);
        made.reader = (*all_[to].stub.*start)(&made.context, request, &queue);
        made.reader->Finish(made.response, &made.status, &made);
      }
      await(queue, calls.size());
      for (const call& made : calls) {
        if (made.status.ok()) {
          said.parts.push_back(convert(*made.response));
          said.givers.push_back(made.to);
        }
        if (settle(all_[made.to], made.status, tries, said.not_found, said.unreachable)) whom.push_back(made.to);
      }
    }
    return said;
  }

  // An agent that leaves is asked again at once, and the locales have gone on recording meanwhile.
  answers<part_set> take_profile(const v1::TakeProfileRequest& request, const std::function<bool()>& must_end);

 private:
  struct link {
    address agent;
    std::unique_ptr<v1::Agent::Stub> stub;
    bool timed_out = false;
  };

  [[nodiscard]] std::shared_ptr<grpc::Channel> open_socket(const std::string& path,
                                                           const grpc::ChannelArguments& arguments) const;
  bool connect(link& to, std::vector<absence>& unreachable);
  void prepare(grpc::ClientContext& context, const link& to) const;
  void add_token(grpc::ClientContext& context, const link& to) const;
  static void await(grpc::CompletionQueue& queue, std::size_t calls);
  // True if the call should be made again.
  bool settle(link& to, const grpc::Status& status, int tries, std::string& not_found,
              std::vector<absence>& unreachable) const;

  client_options options_;
  std::shared_ptr<grpc::ChannelCredentials> tls_;
  std::vector<link> all_;
};

}  // namespace corbel::agent
