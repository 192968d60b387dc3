// The end of a call, and handles.
#include "rt/comm/access/perform.hpp"

#include <memory>
#include <new>
#include <utility>

#include "rt/base/log.hpp"
#include "rt/base/shortage.hpp"
#include "rt/comm/access/unordered.hpp"
#include "rt/comm/network.hpp"

struct corbel_transfer_s {
  corbel::rt::comm::flight open;
};

namespace corbel::rt::comm {
namespace {

// An unordered operation works on a copy. A longer one blocks instead, which costs less than copying it would.
constexpr std::size_t most_unordered_bytes = 64 * 1024;

}  // namespace

void require_buffer(const void* buffer) {
  if (buffer == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "the caller's buffer is null");
}

corbel_status fail_call(const char* call, telemetry::site_id site) noexcept {
  return guarded([&]() -> corbel_status {
    try {
      throw;
    } catch (const explained_failure& caught) {
      return fail(caught.status(), caught.what());
    } catch (const failure& caught) {
      return fail(caught.status(), explain(call, site, caught.what()));
    }
  });
}

flight& performance::choose_flight() {
  // A handler reaches only its own locale's memory, and does that at once.
  if (how_ != CORBEL_UNORDERED || task::running_handler != task::unmarked) return own_;
  unordered_ = &own_unordered();
  earlier_parts_ = unordered_->open.parts_added();
  return call_.bytes <= most_unordered_bytes ? unordered_->open : own_;
}

corbel_status performance::give_up() noexcept {
  if (unordered_ != nullptr) unordered_->open.disown_parts_after(earlier_parts_);
  return fail_call(call_.name, call_.site);
}

corbel_status performance::conclude(bool has_result) noexcept {
  // Without memory for a handle, the operation is finished here.
  if (is_handle(how_) && !own_.is_empty()) *how_ = new (std::nothrow) corbel_transfer_s{std::move(own_)};
  if (error_ptr failed = own_.finish()) return raise(std::move(failed));
  if (call_.bytes == 0) return CORBEL_OK;
  if (unordered_ != nullptr && has_result) unordered_->note_result(call_.name, call_.site);
  count_access(call_.counted_as, call_.at, call_.bytes, call_.site, call_.array);
  return CORBEL_OK;
}

}  // namespace corbel::rt::comm

int corbel_transfer_test(corbel_transfer handle) noexcept {
  using namespace corbel::rt;
  if (handle == nullptr || handle->open.advance() || !is_running()) return 1;
  // A caller that only tests would otherwise wait for the progress thread to get a core. A handler is inside a poll.
  if (task::running_handler == task::unmarked) comm::net().engine.poll_as_worker();
  return static_cast<int>(handle->open.advance());
}

corbel_status corbel_transfer_wait(corbel_transfer handle) noexcept {
  using namespace corbel::rt;
  if (handle == nullptr) return CORBEL_OK;
  // No answer comes any more, so the parts cannot be freed.
  if (!is_running()) return fail_not_running("corbel_transfer_wait");
  error_ptr failed = std::unique_ptr<corbel_transfer_s>(handle)->open.finish();
  return failed ? raise(std::move(failed)) : CORBEL_OK;
}

void corbel_transfer_drop(corbel_transfer handle) noexcept {
  using namespace corbel::rt;
  if (handle == nullptr || !is_running()) return;
  error_ptr failed = std::unique_ptr<corbel_transfer_s>(handle)->open.finish();
  if (!failed) return;
  if (task::running_handler != task::unmarked) fatal({failed->message()});
  insist("there is no memory to pass an error on", [] {
    return &comm::own_unordered();
  })->open.keep_if_first(std::move(failed));
}
