// For a driver's calls that block or take long.
#pragma once

#include <functional>

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::gpu {

// Runs `work` on a spare thread while the task blocks, and passes on what it throws. Outside a job it just calls it.
void run_aside(const std::function<void()>& work, telemetry::site_id site = telemetry::unknown_site);

}  // namespace corbel::rt::gpu
