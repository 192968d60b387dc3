// Finding out, once for each segment, how this locale can reach it.
#pragma once

#include <corbel/abi/gptr.h>

#include <cstddef>

namespace corbel::rt::comm {

// With neither, the owner must serve the access.
struct route {
  std::byte* mapped = nullptr;  // the bytes themselves
  bool by_fabric = false;
};

// Throws a failure if the pointer is null, or names no locale or segment that this job can have.
void require_of_this_job(corbel_gptr at, std::size_t bytes);

// Throws a failure for a bad address, or if the caller may not communicate.
route route_to(corbel_gptr at, std::size_t bytes);

}  // namespace corbel::rt::comm
