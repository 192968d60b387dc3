// The fence, and the one at the end of a task. The operations hang from the task as a task-local value.
#include "rt/comm/access/unordered.hpp"

#include <fmt/core.h>

#include <memory>
#include <new>
#include <utility>

#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/shortage.hpp"
#include "rt/task/restrictions.hpp"
#include "rt/task/scope.hpp"
#include "rt/task/worker.hpp"

namespace corbel::rt::comm {
namespace {

const std::uint64_t unordered_key = corbel_task_local_key();

error_ptr complete(unordered_operations& own) noexcept {
  error_ptr failed = own.open.finish();
  // Within a host they were plain stores.
  full_fence();
  own.unfenced_call = nullptr;
  return failed;
}

error_ptr missing_fence(const unordered_operations& own) noexcept {
  if (own.unfenced_call == nullptr) return nullptr;
  return insist("there is no memory to pass an error on", [&] {
    const std::string message = fmt::format(
        "unordered {} at {}: its task ended without a fence, so the result may not have been stored\n"
        "  Call corbel::fence in the same task, before the result is used.",
        own.unfenced_call, telemetry::describe_site(own.unfenced_site));
    return std::make_unique<error>(CORBEL_BAD_STATE, process.locale, message, "");
  });
}

error_ptr settle(unordered_operations& own) noexcept {
  own.open.forget_results();
  own.open.keep_if_first(missing_fence(own));
  return complete(own);
}

void at_end_of_task(void* value) noexcept {
  // A thread of the program's may outlive the job, and no answer comes after that.
  if (!is_running()) return;
  const std::unique_ptr<unordered_operations> own(static_cast<unordered_operations*>(value));
  if (task::scope* const joiner = task::this_worker->top->parent) {
    if (error_ptr failed = settle(*own)) joiner->record_failure(raise(std::move(failed)));
    return;
  }
  if (const error_ptr misuse = missing_fence(*own)) say({misuse->message()});
  own->unfenced_call = nullptr;
  if (const error_ptr failed = settle(*own)) {
    fatal({failed->message(), "\n  No task is left to report this to. Call corbel::fence to get it as an error."});
  }
}

}  // namespace

unordered_operations* find_unordered() noexcept {
  if (task::running_handler != task::unmarked) return nullptr;
  return static_cast<unordered_operations*>(corbel_task_local_get(unordered_key));
}

unordered_operations& own_unordered() {
  if (unordered_operations* const found = find_unordered()) return *found;
  auto made = std::make_unique<unordered_operations>();
  if (corbel_task_local_set(unordered_key, made.get(), at_end_of_task) != CORBEL_OK) throw std::bad_alloc();
  return *made.release();
}

corbel_status settle_unordered(corbel_status status) noexcept {
  unordered_operations* const own = find_unordered();
  if (own == nullptr) return status;
  error_ptr failed = settle(*own);
  return status == CORBEL_OK && failed ? raise(std::move(failed)) : status;
}

}  // namespace corbel::rt::comm

corbel_status corbel_fence() noexcept {
  using namespace corbel::rt;
  if (!is_running()) return fail_not_running("corbel_fence");
  comm::unordered_operations* const own = comm::find_unordered();
  error_ptr failed = own != nullptr ? comm::complete(*own) : nullptr;
  return failed ? raise(std::move(failed)) : CORBEL_OK;
}
