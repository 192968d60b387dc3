// Between the report model and its protobuf messages.
#pragma once

#include <agent.pb.h>

#include "rt/telemetry/report.hpp"

namespace corbel::agent {

void fill(v1::Memory& message, const rt::telemetry::locale_memory& from);
void fill(v1::Report& message, const rt::telemetry::report& from);

rt::telemetry::report report_of(const v1::Report& message);

}  // namespace corbel::agent
