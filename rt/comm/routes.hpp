// Finding out, once for each segment, how this locale can reach it.
#pragma once

#include <corbel/abi/comm.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

// With neither, the owner must serve the access.
struct route {
  std::byte* mapped = nullptr;       // the bytes themselves
  std::optional<std::uint64_t> key;  // for a transfer
};

// May block the task. Throws a failure for a bad address.
route route_to(corbel_gptr at, std::size_t bytes, telemetry::site_id site);

}  // namespace corbel::rt::comm
