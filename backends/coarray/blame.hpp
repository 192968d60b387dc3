// Tells the profiler which coarray a coindexed access writes or reads.
#pragma once

#include <corbel/abi/statement.h>

namespace corbel::caf {

// gfortran passes no name. A coarray is known by the line that allocates it, and by a number that tells apart those of
// one line. `call` is the return address of that allocation.
corbel_site variable_for(const void* call, corbel_site site);

extern const int* const profiling;

// Either token may be null, or stand for no coarray.
class blamed_access {
 public:
  [[gnu::always_inline]] blamed_access(const void* written, const void* read, corbel_site site) noexcept
      // Relaxed: the library looks again.
      : has_begun_(__atomic_load_n(profiling, __ATOMIC_RELAXED) != 0) {
    if (has_begun_) [[unlikely]]
      begin(storage_, written, read, site);
  }
  blamed_access(const blamed_access&) = delete;
  blamed_access& operator=(const blamed_access&) = delete;
  [[gnu::always_inline]] ~blamed_access() {
    if (has_begun_) [[unlikely]]
      corbel_statement_end(&storage_);
  }

 private:
  static void begin(corbel_statement& storage, const void* written, const void* read, corbel_site site) noexcept;

  corbel_statement storage_;
  bool has_begun_;
};

}  // namespace corbel::caf
