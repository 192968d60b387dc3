// What `corbel ps` prints.
#pragma once

#include <agent.pb.h>

#include <string>

namespace corbel::cli {

std::string jobs_text(const agent::v1::ListJobsResponse& list);
std::string jobs_json(const agent::v1::ListJobsResponse& list);

}  // namespace corbel::cli
