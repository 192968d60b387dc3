// The work of the rows that one process drives: each operation is complete before the next begins.
//
// A `Remote` is the other process's memory: `words` words and then a block of `block_bytes`, all zero at first. It has
// put(index, value), get(index), fetch_add(index, value), put_block(source) and get_block(target).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "bench/support/measure.hpp"

namespace bench {

constexpr std::int64_t words = 512;
constexpr std::size_t page_bytes = 4096;
constexpr std::size_t block_bytes = std::size_t{1} << 20U;
constexpr std::size_t block_words = block_bytes / sizeof(std::int64_t);
constexpr std::size_t remote_bytes = words * sizeof(std::int64_t) + block_bytes;

// Times `sweep`, which does `words` operations. A pass is about a millisecond of sweeps, or else one, so that neither
// the clock shows in an operation of 2 ns nor one of 20 us makes the run long.
template <class Sweep>
void time_sweeps(Sweep sweep) {
  sweep();
  const auto sweeps = static_cast<std::int64_t>(std::clamp(1e-3 / seconds_of(sweep), 1.0, 1000.0));
  repeat_and_report(static_cast<double>(words * sweeps), [&] {
    for (std::int64_t done = 0; done < sweeps; ++done) sweep();
  });
}

template <class Remote>
void time_put(const Remote& remote) {
  std::int64_t stamp = 0;
  time_sweeps([&] {
    const std::int64_t first = ++stamp;
    for (std::int64_t i = 0; i < words; ++i) remote.put(i, first + i);
  });
  for (std::int64_t i = 0; i < words; ++i) require(remote.get(i) == stamp + i, "the last put to each word arrived");
}

template <class Remote>
void time_get(const Remote& remote) {
  for (std::int64_t i = 0; i < words; ++i) remote.put(i, i);
  time_sweeps([&] {
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < words; ++i) total += remote.get(i);
    require(total == words * (words - 1) / 2, "each get saw its word");
  });
}

template <class Remote>
void time_fetch_add(const Remote& remote) {
  std::int64_t sweeps = 0;
  time_sweeps([&] {
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < words; ++i) total += remote.fetch_add(i, 1);
    require(total == words * sweeps++, "each fetch-add saw those before it");
  });
}

// A copy's speed depends on how its two ends are aligned, so every program has both at the start of a page.
struct alignas(page_bytes) block {
  std::int64_t items[block_words];
};

template <class Remote>
void time_block_put(const Remote& remote) {
  constexpr int puts_in_a_pass = 32;
  const auto source = std::make_unique<block>();
  std::iota(source->items, source->items + block_words, 0);
  repeat_and_report(puts_in_a_pass, [&] {
    for (int done = 0; done < puts_in_a_pass; ++done) {
      ++source->items[0];
      remote.put_block(source->items);
    }
  });
  std::vector<std::int64_t> arrived(block_words);
  remote.get_block(arrived.data());
  require(std::ranges::equal(arrived, source->items), "the last block arrived whole");
}

// `ask(n)` has the other process work out n + 1.
template <class Ask>
void time_round_trip(Ask ask) {
  std::int64_t number = 0;
  time_sweeps([&] {
    const std::int64_t first = number;
    for (std::int64_t i = 0; i < words; ++i) number = ask(number);
    require(number == first + words, "each question was answered");
  });
}

}  // namespace bench
