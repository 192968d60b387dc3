// Amounts, rates and times in few characters.
#pragma once

#include <cstdint>
#include <string>

#include "agent/model.hpp"

namespace corbel::cli {

// At most five characters: "512", "1.5K", "340M". Sizes go by 1,024 and counts by 1,000.
std::string short_size(double bytes);
std::string short_count(double count);

// "1.5 MiB/s", "12.5/s".
std::string byte_rate_text(double bytes_per_second);
std::string count_rate_text(double per_second);

// "4.5 s", "12 min", "3.2 h", "40 days".
std::string span_text(double seconds);

// How long the job has run, or ran: "0:12:03", or "<0:12:03" if the time of its end is not known.
double running_seconds(const agent::job& whole);
std::string running_time_text(const agent::job& whole);

// 'heat.cpp:41 "grid"'. Not yet made printable.
std::string site_text(const std::string& file, std::uint32_t line, const std::string& name);
// The same, and it says if the blocks are a GPU's.
std::string site_text(const rt::telemetry::leak& row);

}  // namespace corbel::cli
