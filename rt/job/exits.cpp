#include "rt/job/exits.hpp"

#include <corbel/abi/ending.h>
#include <corbel/abi/job.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/thread.hpp"
#include "rt/jit/lifecycle.hpp"
#include "rt/job/profile_answer.hpp"
#include "rt/job/undertaker.hpp"
#include "rt/job/whole_profile.hpp"
#include "rt/leakcheck/tracing/tracing.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::job {
namespace {

constinit boot::membership* own_membership = nullptr;
constinit bool exits_for_leaks = false;

// What a locale did that ends the job, as in "locale 2 aborted". It allocates nothing, since memory may be the cause.
class last_deed {
 public:
  template <class Detail>
  last_deed(fmt::format_string<const Detail&> deed, const Detail& detail) noexcept {
    preface_ = fmt::format_to_n(text_.data(), text_.size(), "locale {} ", process.locale).size;
    size_ = preface_ + fmt::format_to_n(&text_[preface_], text_.size() - preface_, deed, detail).size;
  }

  [[nodiscard]] std::string_view with_locale() const noexcept { return {text_.data(), std::min(size_, text_.size())}; }
  [[nodiscard]] std::string_view alone() const noexcept { return with_locale().substr(preface_); }

 private:
  std::array<char, 1024> text_{};
  std::size_t preface_ = 0;
  std::size_t size_ = 0;
};

void wind_up(int status) {
  hurry_profile_answers();
  jit::stop();
  leakcheck::leave_remains_to_launcher();
  if (is_running()) keep_last_error();
  rescue_whole_profile();
  telemetry::note_exit(status);
  const last_deed deed("exited with status {} without calling corbel_finalize", status);
  // First, since a launcher may kill the others once they have heard.
  if (call_undertaker(deed.with_locale())) exits_for_leaks = true;
  own_membership->abandon(deed.alone());
}

// Both are sequentially consistent, since they are off any hot path.
constinit std::atomic<pid_t> first_to_exit{0};
constinit std::atomic<std::uint32_t> is_wound_up{0};

// The first thread to come does it. Any other waits for that, since it would go on to end the process.
void wind_up_once(int status) {
  if (pid_t first = 0; first_to_exit.compare_exchange_strong(first, ::gettid())) {
    wind_up(status);
    is_wound_up = 1;
    futex_wake(is_wound_up);
  } else if (first != ::gettid()) {
    // Bounded, since this thread may hold a lock that the first one needs.
    const clock::time_point limit = clock::now() + std::chrono::minutes(1);
    while (is_wound_up == 0 && clock::now() < limit) futex_wait(is_wound_up, 0, limit);
  }
}

// A program that ignores what corbel_finalize found, and has no launcher to do it, still fails for its leaks.
void at_exit(int status, void* /*unused*/) {
  if (is_forked()) return;
  wind_up_once(status);
  // glibc lets a handler call exit: the remaining handlers run, and the last status counts.
  if (status != 0 || !exits_for_leaks) return;
  telemetry::note_exit(boot::leak_exit_status);
  std::exit(boot::leak_exit_status);
}

}  // namespace

// Threads that call exit at once share out the handlers, and one that finds none left ends the process. So there is one
// for each worker, and some for the program's own threads.
void catch_exits(boot::membership& joined, std::size_t workers) noexcept {
  own_membership = &joined;
  constexpr std::size_t other_threads = 8;
  for (std::size_t count = 0; count < workers + other_threads; ++count) ::on_exit(at_exit, nullptr);
}

void fail_for_leaks_at_exit() noexcept { exits_for_leaks = true; }

void keep_last_error() noexcept {
  if (last_error != nullptr) telemetry::note_last_error(last_error->message());
}

void tell_of_failed_start(boot::membership* joined) noexcept {
  const std::string_view why = last_error != nullptr ? last_error->message() : "out of memory";
  const last_deed deed("cannot start: {}", why.substr(0, why.find('\n')));
  call_undertaker(deed.with_locale());
  if (joined != nullptr) joined->abandon(deed.alone());
}

}  // namespace corbel::rt::job

void corbel_abort(int status) noexcept {
  using namespace corbel::rt;
  if (is_running()) {
    job::keep_last_error();
    job::call_undertaker(job::last_deed("aborted with status {}", status).with_locale(), true);
    job::own_membership->abort(status);
  }
  std::exit(status);
}
