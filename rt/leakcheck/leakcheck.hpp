// The end of a job: says what leaked and saves the report.
#pragma once

#include "rt/base/options.hpp"
#include "rt/telemetry/report.hpp"

namespace corbel::rt::leakcheck {

// For locale 0, with the merged snapshots of all locales. Prints the leaks to standard error and writes the file that
// --report names. Returns whether the job must fail for its leaks. Throws a failure if the file cannot be written.
bool conclude(telemetry::report whole_job, const options& in_force);

}  // namespace corbel::rt::leakcheck
