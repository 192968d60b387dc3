// The memory behind this locale's page: a file that grows by extents, each mapped once and for good.
//
// Disk space is reserved before it is mapped, so a full disk or `ulimit -f` raises no signal. Once the file cannot grow
// the log goes on in private memory: readers of the file see it marked incomplete, and `copy_log` still sees it all.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <mutex>
#include <string>
#include <string_view>

#include "rt/base/file.hpp"
#include "rt/telemetry/page_format.hpp"

namespace corbel::rt::telemetry {

// Guards the end of the log, and the making of sites and of threads' rows.
std::mutex& page_mutex() noexcept;

// Starts the log with `header`, in `file` if that is open and has room; returns whether it is in the file, and sets
// errno if not. Throws without memory. The caller holds `page_mutex`.
bool start_log(unique_fd file, const format::header& header);

// Null before `start_log` and after `detach_log`.
format::header* log_header() noexcept;

// Adds a record with `body_bytes` after its prefix: first `text`, then zeros. Returns the body, or null if there is no
// log or no memory. The caller holds `page_mutex`.
std::byte* append_record(format::record prefix, std::size_t body_bytes,
                         std::initializer_list<std::string_view> text = {}) noexcept;

// Notes that a count could not be kept anywhere.
void note_lost_count() noexcept;

// The page as a reader would see it if the file had always had room. Empty if there is no log.
std::string copy_log();

// For the child of a fork: puts private zeros in place of the log, since threads' pointers into it remain.
void detach_log() noexcept;

}  // namespace corbel::rt::telemetry
