// Counting, which is always on. Each thread adds to rows of its own in the telemetry page.
//
// Any thread may count, but not from a signal handler. Before the page is opened, and in the child of a fork, counts go
// nowhere. A thread's first count for a group of sites or peers takes a lock; no later one does.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "rt/telemetry/page_format.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::telemetry {
namespace detail {

constexpr std::size_t sites_per_record = 128;
constexpr std::size_t max_peers = 65536;
constexpr std::size_t peers_per_record = 64;
constexpr unsigned traffic_cache_bits = 8;

// Where a thread's rows are. A null pointer, or another key, sends the call to the slow path.
struct row_index {
  struct cached_row {
    std::uint64_t key;
    format::tally* sent;
  };
  std::array<format::memory_row*, max_sites / sites_per_record> memory;
  std::array<cached_row, std::size_t{1} << traffic_cache_bits> traffic;
  std::array<format::tally*, max_peers / peers_per_record> peers;
};

// Never null: a thread starts with an empty index that all share and none writes.
extern constinit thread_local const row_index* own_rows;
// A copy of the start of own_rows->memory, one load nearer, for the allocator's fastest paths.
extern constinit thread_local std::array<format::memory_row*, 32> first_rows;

// Relaxed, and no read-modify-write: this thread is the only writer, and a reader needs no order between counters.
// The final report is exact because it is taken after the tasks that counted were joined.
inline void add(std::uint64_t& counter, std::uint64_t amount) noexcept {
#if defined(__x86_64__) && !defined(CORBEL_UNDER_TSAN)
  // The same in one instruction, which GCC does not make of the three below.
  asm("addq %1, %0" : "+m"(counter) : "er"(amount) : "cc");
#else
  const std::atomic_ref<std::uint64_t> shared(counter);
  shared.store(shared.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
#endif
}
inline void add(format::tally& tally, std::uint64_t bytes) noexcept {
  add(tally.count, 1);
  add(tally.bytes, bytes);
}

constexpr std::size_t cache_slot(std::uint64_t key) noexcept {
  return key * 0x9e3779b97f4a7c15 >> (64 - traffic_cache_bits);
}
constexpr std::size_t peer_column(std::uint16_t peer, operation op) noexcept {
  return peer % peers_per_record * operation_names.size() + static_cast<std::size_t>(op);
}

[[gnu::cold]] void count_allocation_slowly(site_id site, std::uint64_t bytes) noexcept;
[[gnu::cold]] void count_free_slowly(site_id site, std::uint64_t bytes) noexcept;
[[gnu::cold]] void count_traffic_slowly(std::uint64_t key, std::uint16_t peer, std::uint64_t bytes) noexcept;

}  // namespace detail

inline void count_allocation(site_id site, std::uint64_t bytes) noexcept {
  if (format::memory_row* rows = detail::own_rows->memory[site / detail::sites_per_record]) [[likely]] {
    detail::add(rows[site % detail::sites_per_record].allocated, bytes);
  } else {
    detail::count_allocation_slowly(site, bytes);
  }
}

// `site` and `bytes` are those of the allocation.
inline void count_free(site_id site, std::uint64_t bytes) noexcept {
  if (format::memory_row* rows = detail::own_rows->memory[site / detail::sites_per_record]) [[likely]] {
    detail::add(rows[site % detail::sites_per_record].freed, bytes);
  } else {
    detail::count_free_slowly(site, bytes);
  }
}

// One operation of this locale's on `peer`. `array` is the site whose name is the array's name, or unknown_site.
inline void count_traffic(site_id site, site_id array, operation op, int peer, std::uint64_t bytes) noexcept {
  const auto to = static_cast<std::uint16_t>(peer);
  const std::uint64_t key = format::traffic_key(site, array, op);
  const detail::row_index& index = *detail::own_rows;
  const detail::row_index::cached_row& cached = index.traffic[detail::cache_slot(key)];
  format::tally* const peers = index.peers[to / detail::peers_per_record];
  if (cached.key == key && peers != nullptr) [[likely]] {
    detail::add(*cached.sent, bytes);
    detail::add(peers[detail::peer_column(to, op)], bytes);
  } else {
    detail::count_traffic_slowly(key, to, bytes);
  }
}

// Rows of (site, array, operation) that one thread keeps apart. Further ones are counted to other_sites.
constexpr std::size_t max_traffic_rows = 16384;

}  // namespace corbel::rt::telemetry
