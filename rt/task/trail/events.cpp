// One array for all threads. A task or statement is written when it ends, and those that began in time get spare room.
#include "rt/task/trail/events.hpp"

#include <algorithm>

#include "rt/task/worker.hpp"
#include "rt/telemetry/counters.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/stack/pages.hpp"

namespace corbel::rt::task::trail {
namespace {

constexpr std::size_t event_room = most_events + (most_events / 8);

// Release and acquire: whoever finds the array finds it mapped.
constinit std::atomic<event*> events{nullptr};
// Relaxed: it only shares out places.
constinit std::atomic<std::uint64_t> events_taken{0};

void record(event_kind kind, event made) noexcept {
  const std::uint64_t place = events_taken.fetch_add(1, std::memory_order_relaxed);
  if (place == most_events) {
    wants_events.store(false, std::memory_order_relaxed);
    telemetry::watch_traffic(nullptr);
  }
  if (place >= event_room) return;
  made.worker = -1;
  if (worker* const self = this_worker; self != nullptr && !self->is_guest()) {
    if (self->running->track == 0) self->running->track = ++self->tracks;
    made.worker = self->index;
    made.track = self->running->track - 1;
  }
  event& into = events.load(std::memory_order_acquire)[place];
  std::memcpy(&into, &made, offsetof(event, kind));
  // Release: pairs with the acquire in `events_so_far`.
  std::atomic_ref(into.kind).store(static_cast<std::uint32_t>(kind), std::memory_order_release);
}

void record_span(event_kind kind, std::uint64_t start, int peer, site_id site, std::uint32_t detail) noexcept {
  const std::uint64_t length = std::max(event_time(), start) - start;
  record(kind, {start, length, 0, 0, peer, 0, site, telemetry::unknown_site, detail, 0});
}

void record_message(std::uint64_t key, int peer, std::uint64_t bytes) noexcept {
  namespace format = telemetry::format;
  record(event_kind::message, {event_time(), 0, bytes, 0, peer, 0, format::site_in(key), format::array_in(key),
                               static_cast<std::uint32_t>(format::operation_in(key)), 0});
}

}  // namespace

bool start_events() noexcept {
  if (telemetry::map_once(events, event_room * sizeof(event)) == nullptr) return false;
  wants_events.store(true, std::memory_order_relaxed);
  telemetry::watch_traffic(record_message);
  return true;
}

std::vector<event> events_so_far(std::uint64_t& dropped) {
  const std::uint64_t taken = events_taken.load(std::memory_order_relaxed);
  dropped = taken > most_events ? std::max<std::uint64_t>(taken, event_room + 1) - event_room : 0;
  std::vector<event> complete;
  for (event& each : std::span(events.load(std::memory_order_acquire), std::min<std::size_t>(taken, event_room))) {
    if (std::atomic_ref(each.kind).load(std::memory_order_acquire) != 0) complete.push_back(each);
  }
  return complete;
}

std::uint64_t event_time() noexcept { return telemetry::wall_time(); }

void record_task(std::uint64_t start, site_id site, node_id spawned_by) noexcept {
  const bool is_remote = kind_of(spawned_by) == node_kind::remote_stack;
  record_span(event_kind::task, start, is_remote ? static_cast<int>(node_at(spawned_by).value >> 32U) : -1, site, 0);
}

void record_statement(std::uint64_t start, statement_kind kind, site_id site) noexcept {
  record_span(event_kind::statement, start, -1, site, static_cast<std::uint32_t>(kind));
}

}  // namespace corbel::rt::task::trail
