// Running a program as a job.
#pragma once

#include <corbel/abi/job.h>
#include <corbel/error.hpp>

#include <cstdio>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {

inline int here() noexcept { return corbel_here(); }
inline int num_locales() noexcept { return corbel_num_locales(); }

namespace detail {

// Prints the last error and returns the exit status for it.
inline int report_failure(const char* preface) noexcept {
  const corbel_error* const last = corbel_last_error();
  std::fflush(stdout);
  std::fprintf(stderr, "corbel: locale %d: %s%s\n", last != nullptr ? last->locale : here(), preface,
               last != nullptr ? last->message : "out of memory");
  // An exception may own blocks, which would count as leaks.
  corbel_error_attach(nullptr, nullptr);
  return 1;
}

}  // namespace detail

// Starts the job, runs `main` on locale 0 while the other locales serve, and stops the job. Returns what `main`
// returns, or 0 if that is void; an exception from `main`, or a failure to start or stop, is printed and gives 1.
// The arguments are the program's, and Corbel takes none of them.
template <class Main>
int run(int /*argc*/, char** /*argv*/, Main&& main) noexcept {
  if (corbel_init() != CORBEL_OK) return detail::report_failure("");
  int exit_status = 0;
  if (here() == 0) {
    const corbel_status status = detail::invoke_body([&] {
      if constexpr (std::is_void_v<std::invoke_result_t<Main>>) {
        std::forward<Main>(main)();
      } else {
        exit_status = std::forward<Main>(main)();
      }
    });
    if (status != CORBEL_OK)
      exit_status = detail::report_failure(status == CORBEL_EXCEPTION ? "uncaught exception: " : "");
  }
  if (corbel_finalize() != CORBEL_OK) {
    const int failed = detail::report_failure("");
    if (exit_status == 0) exit_status = failed;
  }
  return exit_status;
}

template <class Main>
int run(Main&& main) noexcept {
  return corbel::run(0, nullptr, std::forward<Main>(main));
}

}  // namespace v1
}  // namespace corbel
