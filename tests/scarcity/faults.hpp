// Making the n-th request for a resource fail. The program defines the functions that ask, so Corbel needs no hook.
#pragma once

#include <atomic>
#include <cstdint>

namespace corbel::test {

enum class resource : std::uint8_t {
  none,
  operator_new,
  malloc,  // and its kin, when called by a library in C
  system,  // mappings, memory files and threads
};

// What is to fail. It may lie in memory that a job's locales share, since a message to change it could itself fail.
// All accesses are sequentially consistent.
struct fault_plan {
  std::atomic<resource> wanted{resource::none};
  std::atomic<int> locale{0};
  std::atomic<int> started{0};             // locales that are through corbel_init
  std::atomic<std::int64_t> failures{1};   // of that many requests in a row
  std::atomic<bool> skips_repeats{false};  // a request does not count if an earlier one had the same nearest callers
  std::atomic<std::int64_t> countdown{0};  // the request that takes it to zero fails

  [[nodiscard]] bool has_struck() const noexcept { return countdown <= 0; }
};

void follow(fault_plan& plan);

// Counts a request, and says whether it must fail. The first that does is described on standard error, as
//   fault: MODULE+OFFSET MODULE+OFFSET ...
// with the innermost caller first.
bool must_fail(resource asked) noexcept;

}  // namespace corbel::test
