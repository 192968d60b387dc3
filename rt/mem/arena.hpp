// jemalloc, as the heap uses it: an arena for each NUMA node. Nothing here is counted or limited.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace corbel::rt::mem::arena {

// jemalloc lays blocks below this size end to end from the start of a page. Larger ones start at a random cache line.
constexpr std::size_t first_large_bytes = 16384;

// Throws a failure.
void create_all(std::vector<unsigned> numa_nodes, bool shared);

// Chooses the arena from which the calling thread takes, and tells which one that is. An unknown node gives the first.
void choose(unsigned numa_node) noexcept;
unsigned chosen() noexcept;

// Null if the system refuses. `bytes` is not zero.
void* take(std::size_t bytes, std::size_t alignment, bool zeroed) noexcept;
void give(void* block) noexcept;
bool resize_in_place(void* block, std::size_t bytes) noexcept;

// Many blocks of one size. `take_batch` returns how many it got. The last few that were given are held back until
// `finish_batches`.
std::size_t take_batch(std::span<void*> blocks, std::size_t bytes) noexcept;
void give_batch(std::span<void* const> blocks, std::size_t bytes) noexcept;
void finish_batches() noexcept;

// Free pages that are still resident. `decay` discards those that have been free for long enough, and `purge` all.
std::uint64_t dirty_bytes() noexcept;
void decay() noexcept;
void purge() noexcept;

}  // namespace corbel::rt::mem::arena
