// The work of the put and get rows: one word at a time, each complete before the next, walking over a page of the
// other process.
#pragma once

#include <cstdint>

#include "bench/support/measure.hpp"

namespace bench {

constexpr std::int64_t words = 512;
constexpr std::int64_t sweeps_in_a_pass = 500;

// `put(index, value)` and `get(index)`.
template <class Put, class Get>
void time_put(Put put, Get get) {
  std::int64_t stamp = 0;
  repeat_and_report(words * sweeps_in_a_pass, [&] {
    for (std::int64_t sweep = 0; sweep < sweeps_in_a_pass; ++sweep) {
      ++stamp;
      for (std::int64_t i = 0; i < words; ++i) put(i, stamp + i);
    }
  });
  for (std::int64_t i = 0; i < words; ++i) require(get(i) == stamp + i, "the last put to each word arrived");
}

template <class Put, class Get>
void time_get(Put put, Get get) {
  for (std::int64_t i = 0; i < words; ++i) put(i, i);
  repeat_and_report(words * sweeps_in_a_pass, [&] {
    std::int64_t total = 0;
    for (std::int64_t sweep = 0; sweep < sweeps_in_a_pass; ++sweep) {
      for (std::int64_t i = 0; i < words; ++i) total += get(i);
    }
    require(total == sweeps_in_a_pass * words * (words - 1) / 2, "each get saw its word");
  });
}

}  // namespace bench
