// Where communication is forbidden: inside corbel_local_only, and inside the program's handlers.
#pragma once

#include <optional>

#include "rt/base/error.hpp"
#include "rt/task/restrictions.hpp"
#include "rt/task/spawn.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

// For every operation that involves another locale, before it has any effect. It costs two loads.
inline bool is_forbidden() noexcept {
  return task::running_handler != task::unmarked || (task::may_be_marked() && task::running_mark() != task::unmarked);
}

// Throws a failure with CORBEL_BAD_STATE that says why. The caller adds the operation and its site.
[[noreturn]] void throw_forbidden(int peer);

inline void require_permission(int peer) {
  if (is_forbidden()) [[unlikely]]
    throw_forbidden(peer);
}

// Surrounds each run of one or more of the program's handlers, on any thread. It keeps the locale's other handlers out,
// forbids waiting and communication, and shields the last error and the task-local values of the task whose stack it
// borrows. Inside another section it does only the shielding.
class handler_section {
 public:
  explicit handler_section(telemetry::site_id site) noexcept;
  handler_section(const handler_section&) = delete;
  handler_section& operator=(const handler_section&) = delete;
  ~handler_section();

 private:
  error* callers_error_;
  bool is_outermost_;
  std::optional<task::nested_task> own_values_;
};

}  // namespace corbel::rt::comm
