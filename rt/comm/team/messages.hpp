// The verbs of teams' messages, and the two that are questions.
#pragma once

#include <corbel/abi/status.h>

#include <cstdint>
#include <string>

#include "rt/comm/outbox.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm::teams {

enum class verb : std::uint8_t {
  letter,  // see post.hpp, as for the next two
  piece,
  wake,
  reminder,  // see absence.hpp
  ask_site,
  ask_state
};

inline envelope envelope_for(int locale, verb what) noexcept {
  return {locale, message_kind::team, static_cast<std::uint8_t>(what)};
}

// "heat.cpp:18" for a site as `locale` numbers it. Both block the task, and neither needs a worker there.
std::string ask_for_site(int locale, telemetry::site_id theirs, telemetry::site_id site);
corbel_status ask_for_state(int locale, telemetry::site_id site);

}  // namespace corbel::rt::comm::teams
