// What the NIC does to the heap of a locale that is not near, without that locale's CPU.
#pragma once

#include <corbel/abi/comm.h>

#include <cstddef>

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

class completion {
 public:
  // Called once for each operation that was started: from any thread, perhaps before the start returns, and perhaps
  // under the transport's lock, so it must neither block nor send. `fault` is null if the operation has taken effect at
  // both ends; otherwise it is a lasting text that says why the peer cannot be reached.
  virtual void ended(const char* fault) noexcept = 0;

 protected:
  ~completion() = default;
};

struct transfer {
  bool writes;
  corbel_gptr remote;  // in the heap
  void* local;         // anywhere; in use until the transfer has ended
  std::size_t bytes;   // any number but zero
};

// May block the task, for a key or for room, which bounds the operations in flight. Transfers complete in any order.
// Throws a failure for a bad address, and has then started nothing.
void start_transfer(const transfer& what, completion& done, telemetry::site_id site);

}  // namespace corbel::rt::comm
