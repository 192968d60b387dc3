// The sweeps as a C++ programmer would write them.
#include <array>
#include <corbel/global_ptr.hpp>
#include <corbel/memory.hpp>
#include <corbel/task.hpp>

#include "bench/abi/sweeps.h"

std::int64_t allocate_from_cpp() {
  std::array<std::int64_t*, sweep_calls> blocks;
  for (std::size_t i = 0; i < sweep_calls; ++i) {
    blocks[i] = static_cast<std::int64_t*>(corbel::allocate(sweep_block_bytes));
    *blocks[i] = static_cast<std::int64_t>(i);
  }
  std::int64_t total = 0;
  for (std::int64_t* const block : blocks) {
    total += *block;
    corbel::deallocate(block);
  }
  return total;
}

void spawn_from_cpp(std::int64_t* total) {
  for (std::int64_t i = 0; i < sweep_calls; ++i) {
    corbel::sync([&](corbel::scope& tasks) { tasks.begin([total, i] { *total += i; }); });
  }
}

void put_from_cpp(corbel_gptr words, std::int64_t stamp) {
  const corbel::global_ptr<std::int64_t> first(words);
  // NOLINTNEXTLINE(element-access): one put is what is timed
  for (std::int64_t i = 0; i < sweep_calls; ++i) (first + i).put(stamp + i);
}
