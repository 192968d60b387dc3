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

// Neither makes the directory, and neither touches one that `run_directory` would refuse.
void remove_pages_of(std::string_view job) noexcept;
void remove_dead_pages() noexcept;

// "DIRECTORY/JOB.LOCALE.PID.page", for a page of this process. Until its header is written it has `draft_suffix` too.
std::string own_page_path(const std::string& directory, std::string_view job, int locale);
constexpr std::string_view draft_suffix = ".new";

// The paths of the pages in `directory`, live or dead, in no order. Leaves out the caller's own: see `mark_alive`.
std::vector<std::string> list_pages(const std::string& directory);

// A page is alive while its owner holds a POSIX lock on it. The kernel drops that however the owner ends, a child does
// not inherit it, and a reused pid does not bring it back. But it also goes when the owner closes any descriptor of the
// file, so an owner must never open its page again.
bool mark_alive(int page) noexcept;

struct live_page {
  unique_fd file;
  pid_t owner;  // as the caller's pid namespace knows it; 0 if it does not
};

// Nothing if `path` is gone, dead or not a regular file. Never blocks.
std::optional<live_page> open_live_page(const std::string& path) noexcept;

}  // namespace corbel::rt::telemetry
