// The transfer or collective that a thread began last, so that a profile's sample can name its line and its array.
#pragma once

#include <atomic>
#include <cstdint>

#include "rt/telemetry/page_format.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::telemetry {

// A `traffic_key`, with the peer above it. Nothing clears it: only the stack says whether the call is still under way.
// Relaxed: it is read by this thread's signal handler alone.
[[gnu::visibility("hidden")]] inline constinit thread_local std::atomic<std::uint64_t> latest_transfer{0};
constexpr unsigned transfer_key_bits = 40;

inline void note_transfer(site_id site, site_id array, operation op, std::uint32_t peer = 0) noexcept {
  latest_transfer.store(format::traffic_key(site, array, op) | std::uint64_t{peer} << transfer_key_bits,
                        std::memory_order_relaxed);
}

}  // namespace corbel::rt::telemetry
