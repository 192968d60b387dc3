// A trail on its way to another locale. It travels as numbers of the sender's tree, which the profile joins at the end.
#pragma once

#include <cstdint>

#include "rt/task/trail/position.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::task::trail {

struct remote_origin {
  std::uint64_t filter;
  node_id stack;
  node_id nest;
  std::uint16_t stack_locale;
  std::uint16_t nest_locale;
  std::uint32_t is_statements_own;  // the call has the site of the innermost statement
};

// For a call that the caller makes now. Only while profiling.
remote_origin origin_for_another_locale(telemetry::site_id site) noexcept;

// The origin for the task that serves the call; 0 if this locale is not profiling. It follows none of the numbers.
node_id adopt(const remote_origin& arrived, telemetry::site_id site) noexcept;

}  // namespace corbel::rt::task::trail
