// A segment is mapped if the transport can do that. Otherwise its owner is asked for its size and its key.
#include "rt/comm/routes.hpp"

#include <sys/mman.h>

#include <array>
#include <map>
#include <mutex>

#include "rt/comm/handlers.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/windows.hpp"

namespace corbel::rt::comm {
namespace {

// No bytes: there is no such segment.
struct segment_facts {
  std::uint64_t bytes = 0;
  std::uint64_t is_registered = 0;
  std::uint64_t key = 0;
};

// Peers' segments that have been used, mapped or not, by the home of their global pointers.
struct known_segments {
  std::mutex mutex;
  std::map<std::uint64_t, segment_facts> by_home;
};

known_segments& known = *new known_segments;

// Two tasks may do this for one segment at the same time, and learn the same.
segment_facts find_out(corbel_gptr at, telemetry::site_id site) {
  const auto peer = static_cast<int>(locale_of(at));
  const std::uint32_t id = segment_id_of(at);
  if (const std::span<std::byte> mapping = net().way->map_segment(peer, id); !mapping.empty()) {
    if (!open_window(locale_of(at), id, mapping)) ::munmap(mapping.data(), mapping.size());
    return {.bytes = mapping.size()};
  }
  segment_facts facts;
  simple_request(peer, message_kind::describe_segment, std::array{bytes_of(id)},
                 std::as_writable_bytes(std::span(&facts, 1)), "the key to another locale's memory", site)
      .wait();
  return facts;
}

segment_facts facts_of(corbel_gptr at, telemetry::site_id site) {
  known_segments& table = known;
  {
    const std::lock_guard hold(table.mutex);
    if (const auto found = table.by_home.find(at.opaque_home); found != table.by_home.end()) return found->second;
  }
  const segment_facts facts = find_out(at, site);
  const std::lock_guard hold(table.mutex);
  if (facts.bytes != 0) table.by_home.emplace(at.opaque_home, facts);
  return facts;
}

}  // namespace

route route_to(corbel_gptr at, std::size_t bytes, telemetry::site_id site) {
  constexpr const char* past_the_end = "that is not within the locale's heap. Check the index and the length.";
  if (at.opaque_home == 0 && place_of(at) == 0) throw failure(CORBEL_BAD_ADDRESS, "the global pointer is null");
  if (locale_of(at) >= static_cast<std::uint32_t>(process.locales) || segment_id_of(at) >= mem::max_segments) {
    throw_bad_address(at, bytes, "the global pointer was not made by this job. Check that it was initialised.");
  }
  const bool in_heap = segment_id_of(at) != outside_heap;
  if (is_here(at)) {
    std::byte* const address = own_address(at, bytes);
    if (address == nullptr) throw_bad_address(at, bytes, in_heap ? past_the_end : "the locale has no such memory");
    if (const mem::segment* const home = mem::segment_by_id(segment_id_of(at))) {
      open_window(locale_of(at), home->id, {home->base, home->bytes});
    }
    return {address, std::nullopt};
  }
  if (!in_heap) return {};
  const segment_facts facts = facts_of(at, site);
  if (!fits(place_of(at), bytes, facts.bytes)) throw_bad_address(at, bytes, past_the_end);
  return {through_window(at, bytes), facts.is_registered != 0 ? std::optional(facts.key) : std::nullopt};
}

void handle_describe_segment(const message& arrived) {
  segment_facts facts;
  if (const mem::segment* const own = mem::segment_by_id(byte_reader(arrived.payload).value<std::uint32_t>())) {
    const std::optional<std::uint64_t> key = net().way->register_segment(*own);
    facts = {own->bytes, key ? 1U : 0U, key.value_or(0)};
  }
  answer(arrived.header, std::array{bytes_of(facts)});
}

}  // namespace corbel::rt::comm
