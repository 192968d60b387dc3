// The standard streams of `corbel` and `corbel-watch`, and how either says that it has failed.
#pragma once

#include <fcntl.h>

#include <string_view>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/log.hpp"

namespace corbel::cli {

// The exit status for a mistake on the command line.
constexpr int usage_status = 2;

// Otherwise a pipe or socket could get the number of a stream that was closed, and with it the text meant for that
// stream. The stand-ins refuse writes and close at exec.
inline void reserve_standard_streams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", O_RDONLY | O_CLOEXEC) < 0) {
      rt::throw_errno("cannot open /dev/null");
    }
  }
}

inline void print_output(std::string_view text) {
  if (!rt::write_all(STDOUT_FILENO, text)) rt::throw_errno("cannot write to standard output");
}

// Returns `status`. It allocates nothing, since `what` may be that memory has run out.
inline int complain(const char* what, int status) noexcept {
  rt::write_to_stderr("corbel: ");
  rt::write_to_stderr(what);
  rt::write_to_stderr("\n");
  return status;
}

}  // namespace corbel::cli
