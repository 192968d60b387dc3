// The records of teams, and the questions that they answer.
#include "rt/comm/team/team.hpp"

#include <corbel/abi/team.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "rt/base/bytes.hpp"
#include "rt/base/shortage.hpp"
#include "rt/comm/network.hpp"

namespace corbel::rt::comm::teams {

constinit registry<team> all_teams;

team& add_team(std::uint64_t id, std::vector<int> locale_of_rank) {
  return all_teams.add(id, [&](team& made) {
    made.members = roster(std::move(locale_of_rank));
    made.meetings.store(0, std::memory_order_relaxed);
    const std::vector<int>& neighbours = made.members.neighbours;
    made.may_share_memory =
        (id & founding_bit) == 0 && neighbours.size() > 1 && std::ranges::all_of(neighbours, is_near);
    made.had_absentee = false;
    made.has_every_main_task = false;
  });
}

void remove_team(team& unused) noexcept {
  unused.shared.reset();
  // The record may serve a new team before the caller has left it. That team's first call then waits, as it would for a
  // stand-in, and is not refused. Relaxed: the registry's lock orders it.
  occupant caller = occupant::caller;
  unused.inside.compare_exchange_strong(caller, occupant::stand_in, std::memory_order_relaxed);
  all_teams.remove(unused);
}

std::vector<int> all_locales() {
  std::vector<int> all(static_cast<std::size_t>(process.locales));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

team& make_world() noexcept {
  return *insist("there is no memory for the team of all locales", [] { return &add_team(world_id, all_locales()); });
}

std::uint64_t hash_of(std::span<const int> locales) noexcept {
  return hash_bytes({reinterpret_cast<const char*>(locales.data()), locales.size_bytes()});
}

team& founding_team(std::span<const int> ascending) {
  const auto bad = [](const char* problem, int locale) {
    return failure(CORBEL_BAD_ARGUMENT, fmt::format("the list {} locale {}", problem, locale));
  };
  if (const auto pair = std::ranges::adjacent_find(ascending, std::greater_equal<>()); pair != ascending.end()) {
    throw bad("repeats", *pair);
  }
  if (!std::ranges::binary_search(ascending, process.locale)) throw bad("lacks the caller,", process.locale);
  for (const int end : {ascending.front(), ascending.back()}) {
    if (end < 0 || end >= process.locales) throw bad("has the unknown", end);
  }
  return add_team(hash_of(ascending) | founding_bit, {ascending.begin(), ascending.end()});
}

namespace {

const roster* roster_of(corbel_team handle) noexcept {
  const team* const found = is_running() ? find_team(handle.opaque) : nullptr;
  return found != nullptr ? &found->members : nullptr;
}

}  // namespace
}  // namespace corbel::rt::comm::teams

namespace teams = corbel::rt::comm::teams;

corbel_team corbel_world() noexcept { return {teams::world_id}; }

int corbel_team_size(corbel_team team) noexcept {
  const teams::roster* const members = teams::roster_of(team);
  return members != nullptr ? members->size() : -1;
}

int corbel_team_rank_of(corbel_team team, int locale) noexcept {
  const teams::roster* const members = teams::roster_of(team);
  if (members == nullptr) return -1;
  return locale == corbel::rt::process.locale ? members->rank : members->rank_of(locale);
}

int corbel_team_locale_at(corbel_team team, int rank) noexcept {
  const teams::roster* const members = teams::roster_of(team);
  return members != nullptr && rank >= 0 && rank < members->size() ? teams::at(members->locales, rank) : -1;
}
