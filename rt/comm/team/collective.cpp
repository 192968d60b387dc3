// Entering a collective call, and the barriers.
#include "rt/comm/team/collective.hpp"

#include <fmt/core.h>

#include <memory>

#include "rt/base/shortage.hpp"
#include "rt/comm/comm.hpp"
#include "rt/comm/permission.hpp"
#include "rt/comm/team/meeting.hpp"
#include "rt/telemetry/counters.hpp"
#include "rt/telemetry/transfer_note.hpp"

namespace corbel::rt::comm {
namespace teams {
namespace {

[[noreturn, gnu::cold]] void throw_unknown_team() {
  throw failure(CORBEL_BAD_ARGUMENT,
                "this locale is no member of the team, or the team has been freed\n"
                "  Only its members may use a team's handle.");
}

team& enter(std::uint64_t id) {
  team* const found = find_team(id);
  if (found == nullptr) throw_unknown_team();
  if (is_forbidden() && found->members.size() > 1) [[unlikely]] {
    throw_forbidden(at(found->members.locales, found->members.rank == 0 ? 1 : 0));
  }
  if (const corbel_status state = published_state(); state != CORBEL_OK) [[unlikely]] {
    throw failure(state, state == CORBEL_STOPPED ? "this locale has stopped" : "this locale has failed");
  }
  for (occupant before; (before = found->try_enter(occupant::caller)) != occupant::nobody; pause_for_occupant()) {
    if (before == occupant::caller) {
      throw failure(CORBEL_BAD_STATE,
                    "another task of this locale is in a collective call on the team\n"
                    "  Have one task on each member make the calls, or give each task a team of its own.");
    }
  }
  // The last occupant may have freed it. Relaxed: entering has acquired that.
  if (found->id.load(std::memory_order_relaxed) != id) {
    found->leave();
    throw_unknown_team();
  }
  return *found;
}

team& enter_for(std::uint64_t id, call_kind kind, telemetry::site_id site) {
  try {
    return enter(id);
  } catch (const failure& caught) {
    throw failure_of(kind, site, caught.status(), caught.what());
  }
}

}  // namespace

failure failure_of(call_kind kind, telemetry::site_id site, corbel_status status, std::string_view problem) {
  return {status, fmt::format("{} at {}: {}", name_of(kind), telemetry::describe_site(site), problem)};
}

collective::collective(std::uint64_t team_id, call_kind kind, telemetry::site_id site)
    : team_(enter_for(team_id, kind, site)), rule_{{kind}, nullptr, site} {
  using telemetry::operation;
  telemetry::note_transfer(site, telemetry::unknown_site,
                           kind == call_kind::barrier ? operation::barrier : operation::collective);
}

void collective::refuse(corbel_status status, std::string_view problem) {
  note own(own_header(status == CORBEL_NO_MEMORY ? verdict::no_memory : verdict::bad_argument));
  rule_.how = nullptr;
  meeting::attend(team_, own, rule_);
  // Every member returns the same status, even if another has a weightier reason than this one.
  const corbel_status agreed = status_of(own.outcome);
  throw failure_of(rule_.call.kind, site(), agreed, agreed == status ? std::string(problem) : explain(own, site()));
}

void collective::set_root(int root) {
  rule_.call.root = root;
  if (root >= 0 && root < members().size()) [[likely]]
    return;
  refuse(CORBEL_BAD_ARGUMENT,
         fmt::format("the root is {}, but the team's ranks are 0 to {}", root, members().size() - 1));
}

scratch collective::take_scratch(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  scratch taken = make_scratch(bytes);
  if (!taken) refuse(CORBEL_NO_MEMORY, fmt::format("there is no memory for a buffer of {} bytes", bytes));
  return taken;
}

void collective::meet(note& own, combiner* how) {
  rule_.how = how;
  meeting::attend(team_, own, rule_);
  if (own.outcome != verdict::agreed) [[unlikely]]
    throw failure_of(rule_.call.kind, site(), status_of(own.outcome), explain(own, site()));
}

void collective::send(int rank, stage part, std::uint64_t step, bytes_in bytes) const noexcept {
  if (bytes.empty()) return;
  const int to = at(members().locales, rank);
  send_bytes(to, label_for(part, step), bytes, site());
  telemetry::count_traffic(site(), telemetry::unknown_site, telemetry::operation::collective, to, bytes.size());
}

void collective::receive(int rank, stage part, std::uint64_t step, bytes_out target) const noexcept {
  if (!target.empty()) incoming(*this, rank, part, step, target).wait();
}

}  // namespace teams

void finish_barrier() {
  if (process.locales == 1) return;
  // It has no id, so it never pairs with a team of the program's. Only the main task comes here.
  static teams::team* const everyone = insist("there is no memory to meet the other locales at the end", [] {
    auto made = std::make_unique<teams::team>();
    made->members.locales = teams::all_locales();
    made->members.rank = process.locale;
    return made.release();
  });
  teams::begin_finalizing();
  teams::meeting::attend_last(*everyone);
  teams::dismiss_stand_ins();
}

}  // namespace corbel::rt::comm

namespace teams = corbel::rt::comm::teams;

corbel_status corbel_team_barrier(corbel_team team, corbel_site site) noexcept {
  return teams::run_collective(team, teams::call_kind::barrier, site, [](teams::collective& call) {
    // The others are met even if it fails, so that none is left waiting.
    const corbel_status fenced = corbel_fence();
    call.meet();
    return fenced;
  });
}
