// A locale's record of a team that it is a member of.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rt/comm/team/host_block.hpp"
#include "rt/comm/team/registry.hpp"
#include "rt/comm/team/roster.hpp"

namespace corbel::rt::comm::teams {

constexpr std::uint64_t world_id = 1;

// The locales that make a team meet in a founding team: they themselves, in ascending order. Its id is a hash of them,
// with this bit set, so each finds it alone. It stays, since it counts the meetings of those locales.
constexpr std::uint64_t founding_bit = std::uint64_t{1} << 63U;

enum class occupant : std::uint8_t { nobody, caller, stand_in };

struct team : registered {
  // Constant while the record has an id.
  roster members;

  std::atomic<occupant> inside{occupant::nobody};
  // Those that this locale has begun. Written by the occupant. Relaxed: to others it is a hint, which only grows.
  std::atomic<std::uint64_t> meetings{0};

  // The occupant's alone.
  bool may_share_memory = false;  // until the first meeting has tried
  bool had_absentee = false;
  std::optional<host_block> shared;
  std::uint64_t allocations = 0;

  // The main task's alone: whether the members' main tasks have met for a collective loop.
  bool has_every_main_task = false;

  // Says who is inside already, so `nobody` is success.
  occupant try_enter(occupant as) noexcept {
    occupant before = occupant::nobody;
    // Acquire: pairs with the release in `leave`.
    if (inside.compare_exchange_strong(before, as, std::memory_order_acquire)) sanitizer::acquire(&inside);
    return before;
  }
  void leave() noexcept {
    sanitizer::release(&inside);
    inside.store(occupant::nobody, std::memory_order_release);
  }
};

[[gnu::visibility("hidden")]] extern constinit registry<team> all_teams;

// The world's record is made at its first use, which may be a question that cannot fail.
team& make_world() noexcept;
inline team* find_team(std::uint64_t id) {
  team* const found = all_teams.find(id);
  return found == nullptr && id == world_id ? &make_world() : found;
}

std::vector<int> all_locales();

// Throws a failure unless `ascending` are different locales of the job, and this one is among them.
team& founding_team(std::span<const int> ascending);

team& add_team(std::uint64_t id, std::vector<int> locale_of_rank);

// No other member may still use its shared memory.
void remove_team(team& unused) noexcept;

std::uint64_t hash_of(std::span<const int> locales) noexcept;

}  // namespace corbel::rt::comm::teams
