// The error for forbidden communication, and the lock under which handlers run.
#include "rt/comm/permission.hpp"

#include <corbel/abi/remote.h>
#include <fmt/core.h>

#include <utility>

#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/spin_lock.hpp"

namespace corbel::rt::comm {
namespace {

// Handlers are short and never block, so a spin lock will do.
alignas(cache_line) constinit spin_lock one_handler_at_a_time;

}  // namespace

void throw_forbidden(int peer) {
  if (task::running_handler != task::unmarked) {
    throw failure(CORBEL_BAD_STATE, fmt::format("the handler that was sent from {} cannot communicate with locale {}\n"
                                                "  Use corbel::on for code that does.",
                                                telemetry::describe_site(task::running_handler), peer));
  }
  throw failure(CORBEL_BAD_STATE, fmt::format("it communicates with locale {}, inside the local_only at {}", peer,
                                              telemetry::describe_site(task::running_mark())));
}

handler_section::handler_section(telemetry::site_id site) noexcept
    : callers_error_(std::exchange(last_error, nullptr)), is_outermost_(task::running_handler == task::unmarked) {
  own_values_.emplace(site);
  if (!is_outermost_) return;
  one_handler_at_a_time.lock();
  sanitizer::acquire(&one_handler_at_a_time);
  task::running_handler = site != task::unmarked ? site : telemetry::other_sites;
}

handler_section::~handler_section() {
  own_values_.reset();
  while (last_error != nullptr) delete std::exchange(last_error, nullptr);
  last_error = callers_error_;
  if (!is_outermost_) return;
  task::running_handler = task::unmarked;
  sanitizer::release(&one_handler_at_a_time);
  one_handler_at_a_time.unlock();
}

}  // namespace corbel::rt::comm

corbel_status corbel_local_only(corbel_task_fn body, void* argument, corbel_site site) noexcept {
  namespace rt = corbel::rt;
  if (!rt::is_running()) return rt::fail_not_running("corbel_local_only");
  if (body == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_local_only was given a null body");
  const rt::task::marked_section inside(rt::telemetry::id_of(site));
  return body(argument);
}
