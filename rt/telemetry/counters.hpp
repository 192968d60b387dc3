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

constexpr std::size_t sites_per_record = 64;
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

// The rows of sites 0 ... sites - 1 lie in one record, so that finding one takes no look-up. When it needs more, the
// thread moves on to a longer record, and the old one keeps its counts. That stops at `most_first_sites`, or else every
// thread would pay for every site of a large program.
constexpr std::size_t most_first_sites = 1024;
struct first_memory_rows {
  std::size_t sites = 0;
  format::memory_row* rows = nullptr;
};
extern constinit thread_local first_memory_rows first_rows;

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

// The calling thread's row for a site, or false if only a slow path can give it one.
inline bool find_memory_row(std::size_t site, format::memory_row*& row) noexcept {
  format::memory_row* const rows = detail::own_rows->memory[site / detail::sites_per_record];
  if (rows == nullptr) [[unlikely]]
    return false;
  row = rows + (site % detail::sites_per_record);
  return true;
}

// The same in fewer steps, but false for all except the program's first sites.
inline bool find_first_memory_row(std::size_t site, format::memory_row*& row) noexcept {
  if (site >= detail::first_rows.sites) [[unlikely]]
    return false;
  row = detail::first_rows.rows + site;
  return true;
}

inline void count_allocation(site_id site, std::uint64_t bytes) noexcept {
  if (format::memory_row* row = nullptr; find_memory_row(site, row)) [[likely]] {
    detail::add(row->allocated, bytes);
  } else {
    detail::count_allocation_slowly(site, bytes);
  }
}

// `site` and `bytes` are those of the allocation.
inline void count_free(site_id site, std::uint64_t bytes) noexcept {
  if (format::memory_row* row = nullptr; find_memory_row(site, row)) [[likely]] {
    detail::add(row->freed, bytes);
  } else {
    detail::count_free_slowly(site, bytes);
  }
}

// The calling thread's row for a site, for a caller that keeps it and adds to it directly. Null if there is no page or
// no memory. `let_go`, the same in every call, runs on this thread before its rows pass to another.
using row_keeper = void (*)() noexcept;
format::memory_row* keep_memory_row(site_id site, row_keeper let_go) noexcept;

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

// Calls `watcher` for each operation that is counted, with its `traffic_key`, until it is given null. It misses those
// of a kind that the thread has counted before, so it must be set from the start. From any thread.
using traffic_watcher = void (*)(std::uint64_t key, int peer, std::uint64_t bytes) noexcept;
void watch_traffic(traffic_watcher watcher) noexcept;

// Rows of (site, array, operation) that one thread keeps apart. Further ones are counted to other_sites.
constexpr std::size_t max_traffic_rows = 16384;

}  // namespace corbel::rt::telemetry
