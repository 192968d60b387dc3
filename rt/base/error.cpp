// Raising errors, and the part of the C ABI that reads them.
#include "rt/base/error.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <new>
#include <system_error>

#include "rt/base/process.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/sizes.hpp"
#include "rt/base/thread.hpp"

namespace corbel::rt {

constinit thread_local error* last_error = nullptr;

void throw_errno(std::string_view what) {
  const int code = errno;
  throw failure(code == ENOMEM ? CORBEL_NO_MEMORY : CORBEL_SYSTEM_ERROR,
                fmt::format("{}: {}", what, std::generic_category().message(code)));
}

error::error(corbel_status status, int locale, std::string_view message, std::string_view payload)
    : message_(message),
      payload_(payload),
      view_{sizeof(corbel_error), status, locale, message_.c_str(), payload_.data(), payload_.size(), nullptr} {}

void error::attach(void* object, void (*release)(void*)) noexcept {
  void* const old_object = std::exchange(view_.object, object);
  const auto old_release = std::exchange(release_, release);
  if (old_release != nullptr) old_release(old_object);
}

corbel_status raise(error_ptr raised) noexcept {
  static const thread_exit_hook drop_at_exit([](void*) { delete std::exchange(last_error, nullptr); });
  drop_at_exit.arm(&last_error);
  const corbel_status status = raised ? raised->status() : CORBEL_NO_MEMORY;
  // Releasing the old error runs the program's code, which may fail in its turn; the new one must be stored last.
  while (last_error != nullptr) delete std::exchange(last_error, nullptr);
  last_error = raised.release();
  return status;
}

namespace {

// The status and the message are worth more than the payload. Null without memory.
error_ptr without_payload(int locale, corbel_status status, std::string_view message, std::size_t bytes) noexcept {
  try {
    const char* const why = bytes > max_buffer_bytes ? impossible_size : "there is no memory for it.";
    return std::make_unique<error>(
        status, locale, fmt::format("{}\n  Its payload of {} bytes is dropped: {}", message, bytes, why), "");
  } catch (const std::exception&) {
    return nullptr;
  }
}

corbel_status fail_from(int locale, corbel_status status, std::string_view message, std::string_view payload) noexcept {
  try {
    require_possible_size("a payload", payload.size());
    raise(std::make_unique<error>(status, locale, message, payload));
  } catch (const std::exception&) {
    raise(payload.empty() ? nullptr : without_payload(locale, status, message, payload.size()));
  }
  return status;
}

}  // namespace

corbel_status fail(corbel_status status, std::string_view message, std::string_view payload) noexcept {
  return fail_from(process.locale, status, message, payload);
}

error_ptr take_error(corbel_status status) noexcept {
  error_ptr taken(std::exchange(last_error, nullptr));
  if (taken && taken->status() == status) return taken;
  try {
    if (status == CORBEL_NO_MEMORY) return std::make_unique<error>(status, process.locale, "out of memory", "");
    // Corbel's own statuses come with a message, unless memory was short a moment ago.
    const char* const doubt = status < 0 ? ", and gave no message or had no memory for one" : "";
    return std::make_unique<error>(status, process.locale, fmt::format("a task returned status {}{}", status, doubt),
                                   "");
  } catch (const std::exception&) {
    return nullptr;
  }
}

corbel_status fail_with_current_exception() noexcept {
  try {
    throw;
  } catch (const failure& caught) {
    return fail(caught.status(), caught.what());
  } catch (const std::bad_alloc&) {
    // With the advice, which may be all that the user sees, and with no allocation for it.
    std::array<char, 256> text{};
    const auto written = fmt::format_to_n(text.data(), text.size(), "out of memory{}", advice_on_limits());
    return fail(CORBEL_NO_MEMORY, {text.data(), written.out});
  } catch (const std::exception& caught) {
    return fail(CORBEL_SYSTEM_ERROR, caught.what());
  } catch (...) {
    return fail(CORBEL_SYSTEM_ERROR, "a callback threw an exception across the C ABI");
  }
}

}  // namespace corbel::rt

const corbel_error* corbel_last_error() noexcept {
  const corbel::rt::error* const last = corbel::rt::last_error;
  return last != nullptr ? &last->view() : nullptr;
}

corbel_status corbel_fail_from(int locale, corbel_status status, const char* message, const void* payload,
                               size_t payload_bytes) noexcept {
  if (status == CORBEL_OK) return CORBEL_OK;
  return corbel::rt::fail_from(locale, status, message != nullptr ? message : "",
                               {static_cast<const char*>(payload), payload != nullptr ? payload_bytes : 0});
}

corbel_status corbel_fail(corbel_status status, const char* message, const void* payload,
                          size_t payload_bytes) noexcept {
  return corbel_fail_from(corbel::rt::process.locale, status, message, payload, payload_bytes);
}

void corbel_error_attach(void* object, void (*release)(void*)) noexcept {
  if (corbel::rt::last_error != nullptr) {
    corbel::rt::last_error->attach(object, release);
  } else if (release != nullptr) {
    release(object);
  }
}
