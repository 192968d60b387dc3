// What a sample was doing, by the names of the frames of Corbel's that it was in. So no hot path has to say it.
#pragma once

#include <cstdint>

#include "rt/profile/profile.hpp"

namespace corbel::rt::profile {

enum class call_class : std::uint8_t {
  other,
  access,  // a get, put or atomic
  gpu_copy,
  barrier,
  collective,
  message,  // any other communication
  join,
  wait,
  allocation,
};

// `stack` is a row of `in.stacks`. `is_waiting` says whether the task spins or is parked.
call_class classify(const profile& in, row stack, bool is_waiting);

// Whether a frame that has `outside` around it, or null, is one that views fold away.
bool is_runtime_frame(const telemetry::frame& call, const frame* outside);

}  // namespace corbel::rt::profile
