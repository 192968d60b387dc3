// The inputs of the programs, and the comparison of their results.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>

#include "bench/array/peer_memory.hpp"

namespace bench {

template <class T>
std::span<T> zeros(std::size_t count) {
  return {peer_array<T>(static_cast<std::int64_t>(count)), count};
}

// The same for every run with that seed.
template <class T>
std::span<T> random_numbers(std::size_t count, T least, T most, unsigned seed) {
  const std::span<T> all = zeros<T>(count);
  std::mt19937_64 engine(seed);
  std::uniform_real_distribution<T> between(least, most);
  for (T& each : all) each = between(engine);
  return all;
}

// False for a NaN.
inline bool is_near(double found, double expected, double tolerance) { return std::abs(found - expected) <= tolerance; }

}  // namespace bench
