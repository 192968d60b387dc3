// Has each locale of a job on this host record a profile, all at once, and passes on their parts.
#pragma once

#include <functional>

#include "agent/observer.hpp"
#include "agent/profile_model.hpp"

namespace corbel::agent {

// What the asker wants at the moment.
enum class profile_wish : std::uint8_t {
  go_on,
  end_now,
  drop,   // it is gone
  leave,  // the agent is stopping, and the asker may come back through the next
};

// Holds no lock, and one piece at a time. `send` returns false if the asker is gone. Returns whether all was sent.
// Throws a failure with CORBEL_BAD_ARGUMENT if the query's time or rate is out of range.
bool read_profile(const observer::located_job& job, const profile_query& query,
                  const std::function<profile_wish()>& wish, const std::function<bool(const profile_piece&)>& send);

}  // namespace corbel::agent
