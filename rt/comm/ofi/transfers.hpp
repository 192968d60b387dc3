// What the NIC does to the heap of a locale that is not near, without that locale's CPU.
#pragma once

#include <corbel/abi/comm.h>
#include <corbel/abi/number.h>

#include <cstddef>

#include "rt/base/options.hpp"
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
// Throws a failure for a bad address or memory that its owner cannot register, and has then started nothing.
void start_transfer(const transfer& what, completion& done, telemetry::site_id site);

// Set before the job runs.
[[gnu::visibility("hidden")]] extern constinit bool the_nic_does_atomics;

// If true, every atomic on the heap must go through `start_atomic`, also on a near locale's and on the caller's own: a
// NIC's atomics and a CPU's do not exclude each other. Always false in a job of one locale.
inline bool atomics_by_nic() noexcept { return the_nic_does_atomics; }

// The operation suits the type. The operands are copied by the start, and nothing local needs to be aligned.
struct atomic_request {
  corbel_gptr remote;  // in the heap of any locale, and aligned for the type
  corbel_type type;
  corbel_op op;
  const void* operand;   // not read by a load
  const void* expected;  // read by a compare-and-swap alone
  void* before;          // null if the old value is not wanted; in use until the operation has ended
};

// Only if `atomics_by_nic()`. Otherwise as `start_transfer`.
void start_atomic(const atomic_request& what, completion& done, telemetry::site_id site);

// Once the network exists, and before its transports close.
void start_transfers(const options& chosen) noexcept;
void stop_transfers() noexcept;

}  // namespace corbel::rt::comm
