// Gathering the whole job's report at its end.
#pragma once

#include "rt/telemetry/report.hpp"

namespace corbel::rt::job {

// For locale 0, while all locales serve and none has work of the program's left. Throws a failure.
telemetry::report gather_report();

}  // namespace corbel::rt::job
