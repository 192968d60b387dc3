// A body sees the same whichever locale called it, its own included.
#include "rt/comm/call/body.hpp"

#include <cstdint>
#include <new>

#include "rt/base/process.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/sizes.hpp"
#include "rt/comm/access/unordered.hpp"
#include "rt/comm/call/remote.hpp"
#include "rt/comm/permission.hpp"
#include "rt/comm/team/absence.hpp"
#include "rt/leakcheck/tracing/origin.hpp"
#include "rt/task/spawn.hpp"

namespace corbel::rt::comm {
namespace {

[[gnu::noinline]] corbel_status call_from_origin(corbel_remote_fn body, std::string_view argument,
                                                 corbel_reply& reply) {
  const telemetry::stack_id origin = reply.origin != 0 ? reply.origin : leakcheck::origin_of_spawn();
  small_bytes copy;
  if (reinterpret_cast<std::uintptr_t>(argument.data()) % argument_alignment != 0) {
    copy.append(argument);
    argument = copy.view();
  }
  return leakcheck::run_from(origin, [&] { return body(argument.data(), argument.size(), &reply); });
}

error_ptr call_aligned(corbel_remote_fn body, std::string_view argument, corbel_reply& reply) noexcept {
  return error_behind(settle_unordered(guarded([&] {
    if (telemetry::records_stacks) [[unlikely]]
      return call_from_origin(body, argument, reply);
    if (reinterpret_cast<std::uintptr_t>(argument.data()) % argument_alignment == 0) {
      return body(argument.data(), argument.size(), &reply);
    }
    small_bytes copy;
    copy.append(argument);
    return body(copy.view().data(), argument.size(), &reply);
  })));
}

}  // namespace

error_ptr error_behind(corbel_status status) noexcept {
  if (status == CORBEL_OK) [[likely]]
    return nullptr;
  error_ptr why = insist("there is no memory to pass an error on", [&] {
    error_ptr taken = take_error(status);
    if (!taken) throw std::bad_alloc();
    return taken;
  });
  why->attach(nullptr, nullptr);
  return why;
}

error_ptr run_body(run_as role, corbel_remote_fn body, std::string_view argument, corbel_reply& reply,
                   std::uint64_t joint_call) noexcept {
  if (role == run_as::handler) {
    const handler_section inside(reply.site);
    return call_aligned(body, argument, reply);
  }
  // Its task-local values are gone before the caller goes on.
  const task::nested_task own(reply.site);
  if (joint_call == 0) return call_aligned(body, argument, reply);
  const teams::joint_body joint(joint_call);
  error_ptr failed = call_aligned(body, argument, reply);
  if (failed) teams::abandon_joint_call(joint_call, reply.site);
  return failed;
}

telemetry::site_id site_of_call(const corbel_reply* reply) noexcept { return reply->site; }

}  // namespace corbel::rt::comm

corbel_status corbel_reply_write(corbel_reply* reply, const void* data, size_t bytes) noexcept {
  if (reply == nullptr || (data == nullptr && bytes != 0)) {
    return corbel::rt::fail(CORBEL_BAD_ARGUMENT, "corbel_reply_write: `reply` or `data` is null");
  }
  if (!reply->wanted || bytes == 0) return CORBEL_OK;
  return corbel::rt::guarded([&] {
    corbel::rt::require_possible_size("a reply", bytes);
    reply->bytes.append({static_cast<const char*>(data), bytes});
    return CORBEL_OK;
  });
}
