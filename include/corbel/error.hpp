// Corbel's exceptions, and how any exception crosses the C ABI and comes back.
#pragma once

#include <corbel/abi/status.h>
#include <corbel/detail/exception_types.hpp>

#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

namespace corbel {
inline namespace v1 {

// A failure that Corbel found, or a status that a body written in C returned. Lack of memory is a std::bad_alloc.
class error : public std::runtime_error {
 public:
  error(corbel_status code, const std::string& message, int origin, std::string_view bytes = {})
      : std::runtime_error(message), status_(code), locale_(origin), payload_(std::string(bytes)) {}

  [[nodiscard]] corbel_status status() const noexcept { return status_; }
  // Where it arose.
  [[nodiscard]] int locale() const noexcept { return locale_; }
  // What a C body passed to corbel_fail.
  [[nodiscard]] std::string_view payload() const noexcept { return payload_.bytes(); }

 private:
  corbel_status status_;
  int locale_;
  detail::shared_text payload_;
};

// Stands in for an exception of the program's own type that came out of a remote call. `what()` is the original's.
class remote_error : public error {
 public:
  remote_error(const std::string& message, int origin) : error(CORBEL_EXCEPTION, message, origin) {}
};

namespace detail {

// Records the exception that is being handled as the task's error, in a form for this locale and one for others.
[[gnu::cold, gnu::noinline]] inline corbel_status fail_with_current_exception() noexcept {
  corbel_status status = CORBEL_EXCEPTION;
  try {
    throw;
  } catch (const std::exception& caught) {
    try {
      if (typeid(caught) == typeid(error) || typeid(caught) == typeid(remote_error)) {
        const auto& own = static_cast<const error&>(caught);
        if (own.status() != CORBEL_OK) status = own.status();
        corbel_fail_from(own.locale(), status, own.what(), own.payload().data(), own.payload().size());
      } else {
        const std::string description = describe_standard_exception(caught);
        corbel_fail(status, caught.what(), description.data(), description.size());
      }
    } catch (const std::bad_alloc&) {
      corbel_fail(status, caught.what(), nullptr, 0);
    }
  } catch (...) {
    corbel_fail(status, "an exception that does not derive from std::exception", nullptr, 0);
  }
  // Objects on the program's own statuses are not the headers'. Such an `error` is rebuilt whole without one.
  if (status > 0) return status;
  corbel_error_attach(new (std::nothrow) std::exception_ptr(std::current_exception()),
                      [](void* object) { delete static_cast<std::exception_ptr*>(object); });
  return status;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_last_error(corbel_status status) {
  const corbel_error* const last = corbel_last_error();
  // Only lack of memory keeps an error from being recorded.
  if (last == nullptr || last->status != status) throw std::bad_alloc();
  if (status < 0 && last->object != nullptr) {
    // The error lets go of the exception, so that it ends with its handler and not at the task's next failure.
    std::exception_ptr original = std::move(*static_cast<std::exception_ptr*>(last->object));
    corbel_error_attach(nullptr, nullptr);
    std::rethrow_exception(std::move(original));
  }
  const std::string_view payload(static_cast<const char*>(last->payload), last->payload_bytes);
  if (status == CORBEL_NO_MEMORY) throw with_message<std::bad_alloc>(last->message);
  if (status != CORBEL_EXCEPTION) throw error(status, last->message, last->locale, payload);
  throw_if_standard(payload, last->message);
  throw remote_error(last->message, last->locale);
}

inline void check(corbel_status status) {
  if (status != CORBEL_OK) [[unlikely]]
    throw_last_error(status);
}

// Throws the error that the runtime would, for a misuse that a header finds.
[[noreturn, gnu::cold]] inline void throw_error(corbel_status status, const char* message) {
  throw_last_error(corbel_fail(status, message, nullptr, 0));
}

// Runs the program's code where the C ABI expects a status.
template <class Body>
corbel_status invoke_body(Body&& body) noexcept {
  try {
    std::forward<Body>(body)();
    return CORBEL_OK;
  } catch (...) {
    return fail_with_current_exception();
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
