// A locale's transports, and which of them leads to each peer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "rt/comm/transport.hpp"

namespace corbel::rt::comm {

// Constant once the job runs.
struct ways {
  std::unique_ptr<transport> near;    // shared memory; null if no peer is near
  std::unique_ptr<transport> far;     // libfabric; null if all are, and the CPU does the atomics
  std::vector<std::uint8_t> is_near;  // by locale

  [[nodiscard]] transport& to(int peer) const noexcept {
    return is_near[static_cast<std::size_t>(peer)] != 0 ? *near : *far;
  }
};

}  // namespace corbel::rt::comm
