// The rules for a job's exit status and its one message.
#include "cli/launch/verdict.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cli/launch/signals.hpp"
#include "rt/boot/protocol.hpp"

namespace corbel::cli {
namespace {

std::optional<int> own_status(const locale_record& locale) {
  return locale.ended_by_us ? std::nullopt : locale.wait_status;
}

bool breaks_job(const locale_record& locale, bool anyone_waits) {
  const std::optional<int> status = own_status(locale);
  if (status && WIFSIGNALED(*status)) return true;
  return (status || locale.vanished) && (locale.reached == stage::joined || anyone_waits);
}

// A dying process closes its sockets one by one, so a peer can notice, fail and be seen to end before it does. These
// are the ways in which such a peer ends: an error that is reported, one that is not caught, and a broken pipe.
bool may_be_follower(const locale_record& locale) {
  const std::optional<int> status = own_status(locale);
  if (!status || locale.aborts) return false;
  if (WIFSIGNALED(*status)) return WTERMSIG(*status) == SIGABRT || WTERMSIG(*status) == SIGPIPE;
  return WEXITSTATUS(*status) == EXIT_FAILURE && locale.reached == stage::joined;
}

verdict blame(std::size_t index, const locale_record& locale, bool alone) {
  const std::optional<int> status = own_status(locale);
  if (!status) {
    return {EXIT_FAILURE,
            fmt::format("locale {} left the job without calling corbel_finalize\n"
                        "  Its program died under a wrapper, called exec, or closed Corbel's descriptors.",
                        index)};
  }
  if (WIFSIGNALED(*status)) {
    const int number = WTERMSIG(*status);
    // A shell is as quiet about `program | head`.
    if (alone && number == SIGPIPE) return {status_for_signal(number), ""};
    return {status_for_signal(number), fmt::format("locale {} was killed by {}{}", index, describe_signal(number),
                                                   WCOREDUMP(*status) != 0 ? ", core dumped" : "")};
  }
  const int code = WEXITSTATUS(*status);
  if (locale.aborts || (alone && code == 0)) return {code, ""};
  const char* when = "while the others were waiting for it";
  if (locale.reached == stage::silent) when = "without calling corbel_init, while the others were waiting for it";
  if (locale.reached == stage::joined) when = "without calling corbel_finalize";
  return {code == 0 ? EXIT_FAILURE : code, fmt::format("locale {} exited with status {} {}", index, code, when)};
}

}  // namespace

std::optional<std::size_t> first_cause(std::span<const locale_record> locales) {
  const bool anyone_waits = std::ranges::any_of(locales, &locale_record::waiting);
  const auto rank = [&](std::size_t index) {
    return std::pair(may_be_follower(locales[index]), locales[index].left_at);
  };
  std::optional<std::size_t> cause;
  for (std::size_t index = 0; index < locales.size(); ++index) {
    if (breaks_job(locales[index], anyone_waits) && (!cause || rank(index) < rank(*cause))) cause = index;
  }
  return cause;
}

verdict judge(std::span<const locale_record> locales) {
  if (const auto cause = first_cause(locales)) return blame(*cause, locales[*cause], locales.size() == 1);
  for (const locale_record& locale : locales) {
    if (const int status = own_status(locale).value_or(0); status != 0) return {WEXITSTATUS(status), ""};
  }
  return {std::ranges::any_of(locales, &locale_record::leaks) ? rt::boot::leak_exit_status : 0, ""};
}

}  // namespace corbel::cli
