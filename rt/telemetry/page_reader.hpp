// Reading other processes' pages. It uses read(), not mmap, so a file that shrinks raises no signal.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "rt/telemetry/page_parser.hpp"
#include "rt/telemetry/report.hpp"

namespace corbel::rt::telemetry {

// Each gives nothing if the page is gone or its locale has ended, and throws a failure if it is alive but unreadable.
// Neither blocks, and neither may be used on the caller's own page.
std::optional<page_summary> read_summary(const std::string& path);
std::optional<report> read_page(const std::string& path);

// 0 if it cannot be found out.
std::uint64_t resident_bytes(pid_t process);

}  // namespace corbel::rt::telemetry
