// How a Fortran statement fails: through its STAT= and ERRMSG=, or else by error termination.
#pragma once

#include <corbel/abi/status.h>

#include <new>

#include "backends/coarray/gfortran.hpp"

namespace corbel::caf {

struct statement {
  const char* name;
  corbel_site site;
  int* stat = nullptr;
  char* errmsg = nullptr;
  std::size_t errmsg_length = 0;
};

// These throw, and `execute` catches. A program can handle a failure; a refusal always ends the job, since it stands
// for a mistake in the program or for something that the compiler does not convey.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(int stat, const char* format, ...);
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void refuse(const char* format, ...);
[[noreturn, gnu::cold]] void fail_by(corbel_status status);

inline void check(corbel_status status) {
  if (status != CORBEL_OK) [[unlikely]]
    fail_by(status);
}

// In a statement of all images, a shortage that the others know nothing of. With STAT= this image would go on, and
// its next such statement would pair with the one that they still wait in.
[[noreturn, gnu::cold]] void refuse_own_shortage();

template <class Step>
void in_step_with_others(Step step) {
  try {
    step();
  } catch (const std::bad_alloc&) {
    refuse_own_shortage();
  }
}

// As malloc, but never null.
void* allocate_plain(std::size_t bytes);

// Prints a message that names the image and the statement.
void tell(const statement& about, const char* text) noexcept;

// Each deals with the exception that is being handled. The second makes it the error of a remote handler.
[[gnu::cold]] void conclude_failed(const statement& failed) noexcept;
[[gnu::cold]] corbel_status fail_handler() noexcept;

template <class Body>
[[gnu::always_inline]] inline void execute(const statement& what, Body body) noexcept {
  try {
    body();
    if (what.stat != nullptr) *what.stat = 0;
  } catch (...) {
    conclude_failed(what);
  }
}

}  // namespace corbel::caf
