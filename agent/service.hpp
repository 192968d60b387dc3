// The gRPC side of the agent, which answers calls on threads of its own.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "rt/base/file.hpp"

namespace corbel::agent {

class service {
 public:
  // `idle_limit` is only told to clients.
  service(std::string run_directory, std::chrono::seconds idle_limit);
  service(const service&) = delete;
  service& operator=(const service&) = delete;
  // Gives the calls in progress a moment to finish.
  ~service();

  // Takes a non-blocking socket.
  void add_client(rt::unique_fd connection);

  // Since the last new client or call.
  [[nodiscard]] std::chrono::steady_clock::duration idle_time() const noexcept;

 private:
  class handlers;
  std::unique_ptr<handlers> handlers_;
};

}  // namespace corbel::agent
