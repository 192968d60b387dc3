// What all operations share off their fast paths: how they complete, how they fail, and that they are counted.
#pragma once

#include <corbel/abi/comm.h>

#include <cstddef>

#include "rt/base/sanitizer.hpp"
#include "rt/comm/access/flight.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/permission.hpp"
#include "rt/telemetry/counters.hpp"
#include "rt/telemetry/transfer_note.hpp"

namespace corbel::rt::comm {

// Whether an access that a window shows must still take the slow path, which has the error for one that is forbidden,
// and tells a program's ThreadSanitizer what it cannot see.
inline bool needs_care(corbel_gptr at) noexcept {
  if (!sanitizer::in_library && sanitizer::has_tsan()) [[unlikely]]
    return true;
  // What `is_forbidden` looks at first. Asking here keeps the common case in a straight line.
  if (task::running_handler != task::unmarked || task::may_be_marked()) [[unlikely]]
    return is_forbidden() && !is_here(at);
  return false;
}

inline void count_access(telemetry::operation what, corbel_gptr at, std::size_t bytes, telemetry::site_id site,
                         telemetry::site_id array) noexcept {
  if (!is_here(at)) [[likely]]
    telemetry::count_traffic(site, array, what, static_cast<int>(locale_of(at)), bytes);
}

// Before the access, for the profiler.
inline void note_access(telemetry::operation what, corbel_gptr at, telemetry::site_id site,
                        telemetry::site_id array) noexcept {
  telemetry::note_transfer(site, array, what, locale_of(at));
}

inline bool is_handle(const corbel_transfer* how) noexcept { return how != CORBEL_BLOCKING && how != CORBEL_UNORDERED; }

inline void clear_handle(corbel_transfer* how) noexcept {
  if (how != CORBEL_BLOCKING && how != CORBEL_UNORDERED) *how = nullptr;
}

// Throws a failure if it is null.
void require_buffer(const void* buffer);

// Turns the exception that is being handled into the call's error.
corbel_status fail_call(const char* call, telemetry::site_id site) noexcept;

struct unordered_operations;

// One call, from its start to its return.
class performance {
 public:
  performance(const access_call& call, corbel_transfer* how) noexcept : call_(call), how_(how) {}

  flight& choose_flight();
  corbel_status conclude(bool has_result) noexcept;
  // For the exception that is being handled. Nothing of the call is stored afterwards, so its buffers may go.
  corbel_status give_up() noexcept;

 private:
  const access_call& call_;
  corbel_transfer* how_;
  unordered_operations* unordered_ = nullptr;  // the task's, if this is one of them
  std::uint64_t earlier_parts_ = 0;            // of those
  flight own_{flight::buffers::borrowed};
};

// `start(flight&)` checks the operation, and does it or adds its parts. It throws a failure, which is given the site.
template <class Start>
corbel_status perform(const access_call& call, corbel_transfer* how, bool has_result, Start start) noexcept {
  clear_handle(how);
  if (!is_running()) return fail_not_running(call.name);
  note_access(call.counted_as, call.at, call.site, call.array);
  performance one(call, how);
  try {
    start(one.choose_flight());
  } catch (...) {
    return one.give_up();
  }
  return one.conclude(has_result);
}

}  // namespace corbel::rt::comm
