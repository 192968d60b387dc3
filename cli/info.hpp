// `corbel info`: what a job would find on this host, and what it would make of it.
#pragma once

#include <string>

#include "cli/job_options.hpp"

namespace corbel::cli {

std::string describe_host(const job_options& job);

}  // namespace corbel::cli
