// The slow paths of counting: giving a thread its rows, and passing them on when it ends.
#include "rt/telemetry/counters.hpp"

#include <algorithm>
#include <bit>
#include <new>
#include <unordered_map>
#include <utility>

#include "rt/base/thread.hpp"
#include "rt/telemetry/page_log.hpp"
#include "rt/telemetry/stack/mode.hpp"

namespace corbel::rt::telemetry::detail {
namespace {

constexpr std::uint32_t traffic_rows_per_record = 41;  // with its prefix, all but 8 bytes of 1 KiB

// Held by one thread at a time and never freed. Counters only grow, so the next holder simply adds to them, and the
// page grows with the most threads that there were at once.
struct thread_rows {
  row_index index{};
  first_memory_rows first;
  std::unordered_map<std::uint64_t, format::tally*> traffic;
  format::traffic_row* spare = nullptr;
  std::uint32_t spare_count = 0;
  thread_rows* next_idle = nullptr;
};

constinit row_index no_rows{};
constinit thread_local thread_rows* held = nullptr;
constinit thread_rows* idle = nullptr;  // under `page_mutex`, which orders one holder's counts before the next's

constinit thread_local row_keeper before_passing_on = nullptr;

void pass_on(void* rows) noexcept {
  if (before_passing_on != nullptr) before_passing_on();
  held = nullptr;
  own_rows = &no_rows;
  first_rows = {};
  const std::lock_guard lock(page_mutex());
  auto* const ended = static_cast<thread_rows*>(rows);
  ended->next_idle = std::exchange(idle, ended);
}

// Null if there is no page or no memory.
thread_rows* rows_of_this_thread() noexcept {
  if (log_header() == nullptr) return nullptr;
  if (held != nullptr) return held;
  const std::lock_guard lock(page_mutex());
  static const thread_exit_hook at_exit(pass_on);
  held = idle != nullptr ? std::exchange(idle, idle->next_idle) : new (std::nothrow) thread_rows;
  if (held == nullptr) {
    note_lost_count();
    return nullptr;
  }
  own_rows = &held->index;
  first_rows = held->first;
  at_exit.arm(held);
  return held;
}

template <class Cell>
Cell* append_rows(format::record_kind kind, std::size_t first, std::size_t rows, std::size_t columns = 1) noexcept {
  const format::record prefix{.bytes = 0,
                              .kind = kind,
                              .first = static_cast<std::uint32_t>(first),
                              .rows = static_cast<std::uint32_t>(rows),
                              .columns = static_cast<std::uint32_t>(columns)};
  const std::lock_guard lock(page_mutex());
  std::byte* const body = append_record(prefix, rows * columns * sizeof(Cell));
  if (body == nullptr) note_lost_count();
  return reinterpret_cast<Cell*>(body);
}

void add_memory_rows(thread_rows& own, site_id site) noexcept {
  const bool is_early = site < most_first_sites;
  const std::size_t first = is_early ? 0 : site - (site % sites_per_record);
  const std::size_t sites = std::max(sites_per_record, is_early ? std::bit_ceil(std::size_t{site} + 1) : 0);
  auto* const rows = append_rows<format::memory_row>(format::record_kind::memory, first, sites);
  if (rows == nullptr) return;
  for (std::size_t row = 0; row < sites; row += sites_per_record) {
    own.index.memory[(first + row) / sites_per_record] = rows + row;
  }
  // Without these, the heap's fastest paths give up at their first step.
  if (is_early && !records_stacks) first_rows = own.first = {sites, rows};
}

format::memory_row* memory_row_of(site_id site) noexcept {
  thread_rows* const own = rows_of_this_thread();
  if (own == nullptr) return nullptr;
  format::memory_row* row = nullptr;
  if (find_memory_row(site, row)) return row;
  add_memory_rows(*own, site);
  return find_memory_row(site, row) ? row : nullptr;
}

format::tally* traffic_row_of(thread_rows& own, std::uint64_t key) noexcept {
  auto known = own.traffic.find(key);
  if (known == own.traffic.end() && own.traffic.size() >= max_traffic_rows) {
    key = format::traffic_key(other_sites, unknown_site, static_cast<operation>(format::operation_in(key)));
    known = own.traffic.find(key);
  }
  if (known != own.traffic.end()) return known->second;

  if (own.spare_count == 0) {
    own.spare = append_rows<format::traffic_row>(format::record_kind::traffic, 0, traffic_rows_per_record);
    if (own.spare == nullptr) return nullptr;
    own.spare_count = traffic_rows_per_record;
  }
  try {
    own.traffic.emplace(key, &own.spare->sent);
  } catch (const std::bad_alloc&) {
    note_lost_count();
    return nullptr;
  }
  --own.spare_count;
  format::traffic_row& row = *own.spare++;
  // Relaxed: a reader that sees counts but no key yet skips the row.
  std::atomic_ref(row.key).store(key, std::memory_order_relaxed);
  return &row.sent;
}

}  // namespace

constinit thread_local const row_index* own_rows = &no_rows;
constinit thread_local first_memory_rows first_rows;

void count_allocation_slowly(site_id site, std::uint64_t bytes) noexcept {
  if (format::memory_row* row = memory_row_of(site)) add(row->allocated, bytes);
}

void count_free_slowly(site_id site, std::uint64_t bytes) noexcept {
  if (format::memory_row* row = memory_row_of(site)) add(row->freed, bytes);
}

// Relaxed: it is code.
constinit std::atomic<traffic_watcher> watcher_of_traffic{nullptr};

void count_traffic_slowly(std::uint64_t key, std::uint16_t peer, std::uint64_t bytes) noexcept {
  const traffic_watcher watcher = watcher_of_traffic.load(std::memory_order_relaxed);
  if (watcher != nullptr) watcher(key, peer, bytes);
  thread_rows* const own = rows_of_this_thread();
  if (own == nullptr) return;
  if (format::tally* sent = traffic_row_of(*own, key)) {
    if (watcher == nullptr) own->index.traffic[cache_slot(key)] = {key, sent};
    add(*sent, bytes);
  }
  format::tally*& peers = own->index.peers[peer / peers_per_record];
  if (peers == nullptr) {
    peers = append_rows<format::tally>(format::record_kind::peers, peer - peer % peers_per_record, peers_per_record,
                                       operation_names.size());
  }
  if (peers != nullptr) add(peers[peer_column(peer, static_cast<operation>(format::operation_in(key)))], bytes);
}

}  // namespace corbel::rt::telemetry::detail

namespace corbel::rt::telemetry {

void watch_traffic(traffic_watcher watcher) noexcept {
  detail::watcher_of_traffic.store(watcher, std::memory_order_relaxed);
}

format::memory_row* keep_memory_row(site_id site, row_keeper let_go) noexcept {
  detail::before_passing_on = let_go;
  return detail::memory_row_of(site);
}

}  // namespace corbel::rt::telemetry
