// Making and freeing teams.
#include <algorithm>
#include <tuple>
#include <vector>

#include "rt/comm/team/collective.hpp"
#include "rt/comm/team/meeting.hpp"
#include "rt/comm/team/tokens.hpp"

namespace corbel::rt::comm::teams {
namespace {

// Ends a call that makes teams. `made` is this member's, or null. After this meeting every member has its record, so a
// message for an unknown team can only be for one that has been freed.
corbel_team confirm(collective& call, team* made) {
  try {
    call.meet();
  } catch (...) {
    if (made != nullptr) remove_team(*made);
    throw;
  }
  if (made != nullptr) count_as_live(made->id.load(std::memory_order_relaxed), call.site());
  return {made != nullptr ? made->id.load(std::memory_order_relaxed) : 0};
}

corbel_team founders_of(std::span<const int> locales, telemetry::site_id site) {
  if (locales.size() > max_locales) {
    throw failure_of(call_kind::make, site, CORBEL_BAD_ARGUMENT, "the list has more than 65,536 locales");
  }
  std::vector<int> ascending(locales.begin(), locales.end());
  std::ranges::sort(ascending);
  try {
    return {founding_team(ascending).id.load(std::memory_order_relaxed)};
  } catch (const failure& caught) {
    throw failure_of(call_kind::make, site, caught.status(), caught.what());
  }
}

corbel_team make(collective& call, std::span<const int> locales) {
  call.call().detail = hash_of(locales);
  note named(call.own_header());
  if (call.members().rank == 0) {
    const std::uint64_t id = fresh_id();
    named.set_payload(&id, sizeof id);
  }
  call.meet(named);
  return confirm(call, call.prepare([&] {
    return &add_team(named.payload_as<std::uint64_t>(), {locales.begin(), locales.end()});
  }));
}

struct choice {
  std::int64_t colour;
  std::int64_t key;
  std::uint64_t id;  // of the new team, if this member gets its rank 0
};

team& add_team_of(const roster& parent, const std::vector<choice>& choices, std::int64_t colour) {
  std::vector<int> chosen;
  for (int rank = 0; rank < parent.size(); ++rank) {
    if (at(choices, rank).colour == colour) chosen.push_back(rank);
  }
  std::ranges::sort(chosen, {}, [&](int rank) { return std::tuple(at(choices, rank).key, rank); });
  const std::uint64_t id = at(choices, chosen.front()).id;
  for (int& each : chosen) each = at(parent.locales, each);
  return add_team(id, std::move(chosen));
}

corbel_team split(collective& call, std::int64_t colour, std::int64_t key) {
  const std::vector<choice> choices = all_gather(call, choice{colour, key, fresh_id()});
  if (colour < 0) return confirm(call, nullptr);
  return confirm(call, call.prepare([&] { return &add_team_of(call.members(), choices, colour); }));
}

}  // namespace
}  // namespace corbel::rt::comm::teams

namespace rt = corbel::rt;
namespace teams = corbel::rt::comm::teams;

corbel_status corbel_team_create(corbel_team* made, const int* locales, int count, corbel_site site) noexcept {
  if (made != nullptr) *made = {};
  if (!rt::is_running()) return rt::fail_not_running("corbel_team_create");
  const std::span<const int> list(locales, locales != nullptr ? static_cast<size_t>(std::max(count, 0)) : 0);
  return rt::guarded([&] {
    const corbel_team founders = teams::founders_of(list, rt::telemetry::id_of(site));
    return teams::run_collective(founders, teams::call_kind::make, site, [&](teams::collective& call) {
      call.require(made != nullptr, "`made` is null");
      *made = teams::make(call, list);
      return CORBEL_OK;
    });
  });
}

corbel_status corbel_team_split(corbel_team* made, corbel_team team, int64_t colour, int64_t key,
                                corbel_site site) noexcept {
  if (made != nullptr) *made = {};
  return teams::run_collective(team, teams::call_kind::split, site, [&](teams::collective& call) {
    call.require(made != nullptr, "`made` is null");
    *made = teams::split(call, colour, key);
    return CORBEL_OK;
  });
}

corbel_status corbel_team_destroy(corbel_team team, corbel_site site) noexcept {
  const corbel_status status = teams::run_collective(team, teams::call_kind::free, site, [&](teams::collective& call) {
    call.require(team.opaque != teams::world_id, "the world cannot be destroyed");
    call.require(call.of().allocations == 0, "the team still has blocks\n  Deallocate them first.");
    call.meet();
    teams::meeting::stop_sharing(call.of(), call.site());
    teams::remove_team(call.of());
    return CORBEL_OK;
  });
  // A team that has lost a member can never be freed, which is no fault of the caller's.
  if (status == CORBEL_OK || status == CORBEL_STOPPED || status == CORBEL_FAILED) teams::count_as_freed(team.opaque);
  return status;
}
