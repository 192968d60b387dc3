// A client's open TakeProfile calls, to any number of agents, on one completion queue.
#pragma once

#include <agent.grpc.pb.h>

#include <chrono>
#include <functional>
#include <list>
#include <optional>

#include "agent/profile_model.hpp"

namespace corbel::agent {

class profile_calls {
 public:
  struct outcome {
    std::size_t to = 0;
    grpc::Status status;
    part_set parts;  // those that came whole
  };

  // An agent has the recording's time and twice the timeout for its first piece, and the timeout for each further one.
  profile_calls(v1::TakeProfileRequest request, std::chrono::duration<double> timeout);
  profile_calls(const profile_calls&) = delete;
  profile_calls& operator=(const profile_calls&) = delete;
  // Cancels those that are open.
  ~profile_calls();

  // `agent` must last until the call's outcome. `authorise` may be used until then too.
  void start(std::size_t to, v1::Agent::Stub& agent, std::function<void(grpc::ClientContext&)> authorise);

  // Waits for a call to end. Nothing if none is open.
  std::optional<outcome> next(const std::function<bool()>& must_end);

 private:
  struct call;

  call& open(v1::Agent::Stub& agent, const std::function<void(grpc::ClientContext&)>& authorise, bool end_now);
  void keep_time(bool must_end);
  std::optional<outcome> step(call& made, bool is_ok);

  const v1::TakeProfileRequest request_;
  const double timeout_;
  double last_look_ = 0;
  grpc::CompletionQueue queue_;
  std::list<call> calls_;
};

}  // namespace corbel::agent
