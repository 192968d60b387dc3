// STREAM Triad, a = b + scalar * c: its size and its timing.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "bench/support/measure.hpp"

namespace bench::triad {

// 160 MB an array, so that no cache holds one.
constexpr std::int64_t elements = 20'000'000;
constexpr double b_value = 1;
constexpr double c_value = 2;

// Each pass has a scalar of its own, so the check shows that the last one ran.
constexpr std::size_t passes = 21;
constexpr double expected_sum = elements * (b_value + passes * c_value);

// The median time of `pass(scalar)`, which leaves out the first one's page faults.
template <class Pass>
double median_seconds(Pass pass) {
  std::array<double, passes> seconds{};
  for (std::size_t i = 0; i < passes; ++i) seconds[i] = seconds_of([&] { pass(static_cast<double>(i + 1)); });
  std::ranges::sort(seconds);
  return seconds[passes / 2];
}

inline void check_and_report(double sum_of_a, double seconds) {
  require(sum_of_a == expected_sum, "the sum of the result");
  report(seconds, elements);
}

// A peer's array: on huge pages, and untouched so that each thread can touch its own part first.
inline auto allocate(std::int64_t count) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const std::size_t bytes = (static_cast<std::size_t>(count) * sizeof(double) / huge_page + 1) * huge_page;
  void* const block = std::aligned_alloc(huge_page, bytes);
  require(block != nullptr, "there is memory for the arrays");
  madvise(block, bytes, MADV_HUGEPAGE);
  return std::unique_ptr<double, void (*)(void*)>(static_cast<double*>(block), std::free);
}

}  // namespace bench::triad
