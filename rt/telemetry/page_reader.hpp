// Reading other processes' pages. It uses read(), not mmap, so a file that shrinks raises no signal.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rt/telemetry/page_parser.hpp"
#include "rt/telemetry/report.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::rt::telemetry {

// None of these blocks, and none may be used on the caller's own page. Each throws a failure for a page that is cut
// short, corrupt or of another version.

page_summary read_summary(const page_file& page);

// Copies the page into `space`, which only grows, and returns the part that holds it.
std::string_view read_bytes(const page_file& page, std::string& space);

// What the page holds now, or held when its locale ended. Nothing if it is gone.
std::optional<report> read_last_page(const std::string& path);

// 0 if it cannot be found out.
std::uint64_t resident_bytes(pid_t process);

}  // namespace corbel::rt::telemetry
