// The ways in which a locale ends without corbel_finalize: exit, corbel_abort, and a start that fails.
#pragma once

#include <cstddef>

#include "rt/boot/membership.hpp"

namespace corbel::rt::job {

// From now on `exit` winds the job up. `joined` is never destroyed.
void catch_exits(boot::membership& joined, std::size_t workers) noexcept;

// The process then ends with the status for leaks, in place of 0.
void fail_for_leaks_at_exit() noexcept;

// Corbel cannot know whether the caller's last error is why the program stops. It is shown only if that then fails.
void keep_last_error() noexcept;

// Passes the caller's last error on to the other locales and the report. `joined` is null if it has met none.
void tell_of_failed_start(boot::membership* joined) noexcept;

}  // namespace corbel::rt::job
