// Random choices that follow from a seed alone, so that any locale, and the serial model, can make them again.
#pragma once

#include <corbel/job.hpp>
#include <cstddef>
#include <cstdint>

namespace soak {

using word = std::uint64_t;

// SplitMix64's finaliser, over both numbers.
constexpr word hash(word first, word second) noexcept {
  word bits = first * 0x9e3779b97f4a7c15U + second + 0x632be59bd9b4e019U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

class dice {
 public:
  constexpr explicit dice(word seed) noexcept : seed_(seed) {}

  word next() noexcept { return hash(seed_, ++rolls_); }
  // Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) noexcept {
    return low + static_cast<std::int64_t>(next() % static_cast<word>(high - low + 1));
  }
  std::size_t below(std::size_t count) noexcept { return next() % count; }
  bool one_in(word chances) noexcept { return next() % chances == 0; }
  int locale() noexcept { return static_cast<int>(between(0, corbel::num_locales() - 1)); }
  // From 1 to `most`, with each order of magnitude about as likely, so that sizes fall on both sides of any threshold.
  std::size_t size(std::size_t most) noexcept {
    std::size_t limit = most;
    while (limit > 8 && !one_in(3)) limit /= 8;
    return 1 + below(limit);
  }

 private:
  word seed_;
  word rolls_ = 0;
};

}  // namespace soak
