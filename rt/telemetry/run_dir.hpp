// The run directory, which holds one user's telemetry pages and agent socket on one host.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/file.hpp"

namespace corbel::rt::telemetry {

// CORBEL_RUN_DIR, else $XDG_RUNTIME_DIR/corbel, else /tmp/corbel-UID, as an absolute path. Makes it if need be.
// Throws a failure if it cannot, or if another user owns it or can write to it.
std::string run_directory();

// Lines for the end of a message, after a line break, if the run directory is full or read-only. Otherwise empty.
std::string advice_on_run_directory();

// The same path, but nothing if it does not exist or would be refused.
std::optional<std::string> existing_run_directory() noexcept;

// "DIRECTORY/JOB.LOCALE.PID.page", for a page of this process. Until its header is written it has `draft_suffix` too.
std::string own_page_path(const std::string& directory, std::string_view job, int locale);
constexpr std::string_view draft_suffix = ".new";

// What the agent has seen of a job over time is in the file "JOB.history".
constexpr std::string_view history_suffix = ".history";

// The JOB of a page's path, and nothing for any other. The directory may also hold the user's own files.
std::optional<std::string_view> job_of_page(std::string_view path);

// The paths of the pages in `directory`, live or dead, in no order. Leaves out the caller's own: see `mark_alive`.
std::vector<std::string> list_pages(const std::string& directory);
// Those of one job, in the run directory.
std::vector<std::string> pages_of(std::string_view job);

// A page is alive while its owner holds a POSIX lock on it. The kernel drops that however the owner ends, a child does
// not inherit it, and a reused pid does not bring it back. But it also goes when the owner closes any descriptor of the
// file, so an owner must never open its page again.
bool mark_alive(int page) noexcept;

struct page_file {
  unique_fd file;
  bool is_alive = false;
  pid_t owner = 0;  // as the caller's pid namespace knows it; 0 if it does not
};

// Nothing if `path` is gone, a link or not a regular file. Never blocks.
std::optional<page_file> open_page_file(const std::string& path, bool to_write = false) noexcept;

}  // namespace corbel::rt::telemetry
