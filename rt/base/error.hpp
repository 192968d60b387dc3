// The error behind a status: how the runtime raises one, and hands it from a task to its joiner.
#pragma once

#include <corbel/abi/status.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace corbel::rt {

// Thrown inside the runtime on slow paths. `guarded` turns it into a status before it reaches the ABI.
class failure : public std::runtime_error {
 public:
  failure(corbel_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] corbel_status status() const noexcept { return status_; }

 private:
  corbel_status status_;
};

// Throws a failure that reads "WHAT: the text of errno".
[[noreturn]] void throw_errno(std::string_view what);

class error {
 public:
  error(corbel_status status, int locale, std::string_view message, std::string_view payload);
  error(const error&) = delete;
  error& operator=(const error&) = delete;
  ~error() { attach(nullptr, nullptr); }

  [[nodiscard]] const corbel_error& view() const noexcept { return view_; }
  [[nodiscard]] corbel_status status() const noexcept { return view_.status; }
  [[nodiscard]] std::string_view message() const noexcept { return message_; }
  [[nodiscard]] std::string_view payload() const noexcept { return payload_; }

  // Releases the object that was attached before.
  void attach(void* object, void (*release)(void*)) noexcept;

 private:
  std::string message_;
  std::string payload_;
  corbel_error view_;
  void (*release_)(void*) = nullptr;
};

using error_ptr = std::unique_ptr<error>;

// The running task's last error, owned. The scheduler saves and restores it around each switch.
extern constinit thread_local error* last_error;

// Makes `raised` the running task's last error and returns its status.
corbel_status raise(error_ptr raised) noexcept;

// As `raise`, for a new error. Without memory for it, the status is returned alone.
corbel_status fail(corbel_status status, std::string_view message, std::string_view payload = {}) noexcept;

// Takes the error behind `status`, which a body has just returned. If the body recorded none, one is made up. Null
// only without memory.
error_ptr take_error(corbel_status status) noexcept;

// Raises the exception that is being handled.
corbel_status fail_with_current_exception() noexcept;

// Runs `action`, which returns a status, and lets no exception out.
template <class Action>
corbel_status guarded(Action&& action) noexcept {
  try {
    return std::forward<Action>(action)();
  } catch (...) {
    return fail_with_current_exception();
  }
}

}  // namespace corbel::rt
