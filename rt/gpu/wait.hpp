// Waits for a stream, besides those of device.hpp.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "rt/base/thread.hpp"
#include "rt/gpu/device.hpp"

namespace corbel::rt::gpu {

// As `synchronize`, for a caller that has no use for a failure.
void wait_regardless(stream& on, site_id site) noexcept;

class completion;

// A stream's work in stretches, which are started together and waited for in turn, so that a profile tells them apart.
class stretches {
 public:
  stretches(stream& on, site_id site) noexcept;
  stretches(const stretches&) = delete;
  stretches& operator=(const stretches&) = delete;
  ~stretches();

  // What has been started since the last call is one: such copies of `variable`, or else kernels.
  void end(std::optional<telemetry::operation> copy = {}, site_id variable = telemetry::unknown_site);
  // Returns when the last one ended, which may be long before the task had a worker again.
  clock::time_point wait();

 private:
  struct stretch {
    std::unique_ptr<completion> ended;
    std::optional<telemetry::operation> copy;
    site_id variable;
  };

  stream& on_;
  site_id site_;
  std::vector<stretch> all_;
  std::size_t waited_for_ = 0;
};

// As corbel_gpu_begin_wait.
corbel_status begin_wait(corbel_scope* scope, stream& on, site_id site);

}  // namespace corbel::rt::gpu
