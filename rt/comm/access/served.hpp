// Access by message: the owner does it. For memory outside the heap, for a segment that is neither mapped nor
// registered, and for atomics on any that is not mapped. Each call blocks the task and throws a failure.
#pragma once

#include <corbel/abi/comm.h>

#include <cstddef>

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

void served_put(corbel_gptr target, const void* source, std::size_t bytes, telemetry::site_id site);
void served_get(void* target, corbel_gptr source, std::size_t bytes, telemetry::site_id site);
void served_fetch_add(corbel_gptr target, corbel_type type, const void* operand, void* before, telemetry::site_id site);

}  // namespace corbel::rt::comm
