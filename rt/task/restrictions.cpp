// Marks live in frames and scopes.
#include "rt/task/restrictions.hpp"

#include <utility>

#include "rt/base/log.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/scope.hpp"

namespace corbel::rt::task {

constinit std::atomic<bool> marks_in_use{false};
constinit thread_local telemetry::site_id running_handler = unmarked;

site_id running_mark() noexcept {
  if (!may_be_marked() || this_worker == nullptr || this_worker->top == nullptr) return unmarked;
  const frame& own = *this_worker->top;
  return own.mark != unmarked || own.parent == nullptr ? own.mark : own.parent->mark();
}

marked_section::marked_section(site_id mark) noexcept
    : before_(std::exchange(current_worker().top->mark, mark != unmarked ? mark : telemetry::other_sites)) {
  // Relaxed: see the declaration. The look keeps the line shared.
  if (!may_be_marked()) marks_in_use.store(true, std::memory_order_relaxed);
}

marked_section::~marked_section() { this_worker->top->mark = before_; }

void stop_for_wait_in_handler() noexcept {
  const telemetry::site_record& where = telemetry::site_of(running_handler);
  fatal({"the handler that was sent from ", where.file, ":", digits(where.line),
         " tried to wait\n  A handler has no task of its own. Use corbel::on for code that may block."});
}

}  // namespace corbel::rt::task
