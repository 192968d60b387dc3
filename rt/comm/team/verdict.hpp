// The error for a meeting that did not agree.
#pragma once

#include <corbel/abi/status.h>

#include <string>

#include "rt/comm/team/note.hpp"

namespace corbel::rt::comm::teams {

const char* name_of(call_kind kind) noexcept;

corbel_status status_of(verdict outcome) noexcept;

// What happened and what to do. Blocks the task while it asks the blamed locales for their sites.
std::string explain(const note& result, telemetry::site_id site);

}  // namespace corbel::rt::comm::teams
