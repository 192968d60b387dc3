// Remote calls: a function runs on one locale, or on many by way of a tree.
#pragma once

#include <corbel/abi/remote.h>

#include <string_view>

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

// No locale passes a call on to more than this many others.
constexpr int fan_out = 3;

struct call {
  corbel_remote_fn fn;
  std::string_view argument;
  telemetry::site_id site;
  telemetry::site_id array = telemetry::unknown_site;
  bool counted = true;
};

// Runs the call once on each of `count` locales from `first_locale`; the caller need not be among them. When all have
// ended, `receive` (which may be null) gets the replies that are not empty, in the order of the locales, also if some
// failed. Returns the error of the lowest locale that failed, or else the first of `receive`.
corbel_status on_range(int first_locale, int count, const call& what, corbel_receive_fn receive,
                       void* context) noexcept;

// The same for a pass that frees something, and may be repeated. To give it up would leave parts that nothing can free,
// so a shortage of memory is outwaited, or ends the job.
corbel_status free_on_range(int first_locale, int count, const call& pass) noexcept;

// Fails as a call on all locales would inside corbel_local_only or a handler. The second also says so on standard
// error, since it is for destructors, which cannot.
corbel_status may_call_all(telemetry::site_id site) noexcept;
corbel_status may_free_on_all(telemetry::site_id site) noexcept;

// The site of the call that a body serves, as this locale numbers it.
telemetry::site_id site_of_call(const corbel_reply* reply) noexcept;

}  // namespace corbel::rt::comm
