// Messages, and where they go.
#include "backends/coarray/statement.hpp"

#include <corbel/abi/ending.h>
#include <corbel/abi/job.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

namespace corbel::caf {
namespace {

// As for gfortran's own run-time errors.
constexpr int error_status = 2;

struct problem {
  int stat;
  bool is_fatal;
  char text[1024];
};

problem current_problem() noexcept {
  try {
    throw;
  } catch (const problem& caught) {
    return caught;
  } catch (...) {
    // The standard library throws nothing else here than for a request that is too large.
    return {stat_no_memory, false, "out of memory"};
  }
}

}  // namespace

void fail(int stat, const char* format, ...) {
  problem made{stat, false, {}};
  std::va_list values;
  va_start(values, format);
  std::vsnprintf(made.text, sizeof made.text, format, values);
  va_end(values);
  throw problem(made);
}

void refuse(const char* format, ...) {
  problem made{stat_error, true, {}};
  std::va_list values;
  va_start(values, format);
  std::vsnprintf(made.text, sizeof made.text, format, values);
  va_end(values);
  throw problem(made);
}

void fail_by(corbel_status status) {
  const corbel_error* const error = corbel_last_error();
  const char* const text = error != nullptr ? error->message : "out of memory";
  if (status == CORBEL_NO_MEMORY) fail(stat_no_memory, "%s", text);
  refuse("%s", text);
}

void refuse_own_shortage() { refuse("there is no memory to take part, and the other images would wait for ever"); }

void* allocate_plain(std::size_t bytes) {
  void* const block = std::malloc(std::max<std::size_t>(bytes, 1));
  if (block == nullptr) fail(stat_no_memory, "cannot allocate %zu bytes", bytes);
  return block;
}

void tell(const statement& about, const char* text) noexcept {
  char line[16] = "";
  if (const std::uint32_t number = corbel_site_line(about.site)) std::snprintf(line, sizeof line, ":%u", number);
  std::fprintf(stderr, "corbel: image %d: %s at %s%s: %s\n", corbel_here() + 1, about.name,
               corbel_site_file(about.site), line, text);
}

void conclude_failed(const statement& failed) noexcept {
  const problem why = current_problem();
  if (failed.stat != nullptr && !why.is_fatal) {
    *failed.stat = why.stat;
    if (failed.errmsg == nullptr) return;
    std::memset(failed.errmsg, ' ', failed.errmsg_length);
    std::memcpy(failed.errmsg, why.text, std::min(std::strcspn(why.text, "\n"), failed.errmsg_length));
    return;
  }
  tell(failed, why.text);
  // For `corbel ps`.
  corbel_fail(error_status, why.text, nullptr, 0);
  corbel_abort(error_status);
}

corbel_status fail_handler() noexcept {
  const problem why = current_problem();
  return corbel_fail(why.stat == stat_no_memory ? CORBEL_NO_MEMORY : CORBEL_BAD_ARGUMENT, why.text, nullptr, 0);
}

}  // namespace corbel::caf
