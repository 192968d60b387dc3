// The events of a timeline: this locale's first tasks, statements and messages, with their times.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "rt/task/trail/statement.hpp"

namespace corbel::rt::task::trail {

constexpr std::size_t most_events = std::size_t{1} << 18U;

enum class event_kind : std::uint8_t { unfinished, task, statement, message };

// It is in a profile's parts as it stands here.
struct event {
  std::uint64_t start;  // see `wall_time`
  std::uint64_t length;
  std::uint64_t bytes;
  std::int32_t worker;
  std::int32_t peer;
  std::uint32_t track;
  site_id site;
  site_id array;
  std::uint32_t detail;  // a statement_kind or a telemetry::operation
  std::uint32_t kind;    // an event_kind
};

// Set while there is room for more. Relaxed: a hint, after which `record` looks for itself.
[[gnu::visibility("hidden")]] inline constinit std::atomic<bool> wants_events{false};

// At most once, before this locale sends anything that is counted. False if there is no memory.
bool start_events() noexcept;

// Those that are complete. `dropped` is at least 1 if any did not fit: they are no longer counted from then on.
std::vector<event> events_so_far(std::uint64_t& dropped);

std::uint64_t event_time() noexcept;
// 0 if no event is wanted.
inline std::uint64_t start_of_event() noexcept {
  return wants_events.load(std::memory_order_relaxed) ? event_time() : 0;
}

// Each ends now.
void record_task(std::uint64_t start, site_id site, node_id spawned_by) noexcept;
void record_statement(std::uint64_t start, statement_kind kind, site_id site) noexcept;

}  // namespace corbel::rt::task::trail
