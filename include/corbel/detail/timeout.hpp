// Durations and deadlines as the C ABI's timeouts.
#pragma once

#include <corbel/abi/task.h>

#include <chrono>

namespace corbel {
inline namespace v1 {
namespace detail {

// Rounds up, and takes anything beyond a century for no limit, so that duration::max() does not overflow.
template <class Rep, class Period>
corbel_timeout to_timeout(std::chrono::duration<Rep, Period> duration) noexcept {
  const double seconds = std::chrono::duration<double>(duration).count();
  if (!(seconds > 0)) return 0;
  return seconds > 3.2e9 ? CORBEL_FOREVER : std::chrono::ceil<std::chrono::nanoseconds>(duration).count();
}

template <class Clock, class Duration>
corbel_timeout to_timeout(std::chrono::time_point<Clock, Duration> deadline) noexcept {
  using seconds = std::chrono::duration<long double>;
  return to_timeout(seconds(deadline.time_since_epoch()) - seconds(Clock::now().time_since_epoch()));
}

// For a wait that is made in several steps.
class countdown {
 public:
  explicit countdown(corbel_timeout timeout) noexcept : timeout_(timeout) {
    if (is_running()) start_ = std::chrono::steady_clock::now();
  }
  [[nodiscard]] corbel_timeout left() const noexcept {
    return is_running() ? timeout_ - std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count()
                        : timeout_;
  }

 private:
  [[nodiscard]] bool is_running() const noexcept { return timeout_ > 0 && timeout_ != CORBEL_FOREVER; }

  corbel_timeout timeout_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
