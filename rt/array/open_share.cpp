// Loops with no spawn: the caller walks its own indices, alone or as one member of a team.
#include <fmt/core.h>

#include <memory>

#include "rt/array/halo_exchange.hpp"
#include "rt/array/outcome.hpp"
#include "rt/array/share.hpp"
#include "rt/array/statements.hpp"
#include "rt/array/view.hpp"
#include "rt/base/sizes.hpp"
#include "rt/comm/team/absence.hpp"
#include "rt/comm/team/team.hpp"
#include "rt/task/lifecycle.hpp"

namespace corbel::rt::array {
namespace {

[[noreturn]] void refuse_loop(site_id site, std::string_view problem) {
  throw failure(CORBEL_BAD_ARGUMENT, fmt::format("the loop at {}: {}", telemetry::describe_site(site), problem));
}

// `prepare(share)` sees to the halos.
template <class Prepare>
corbel_status open_share(corbel_share** opened, const corbel_domain* domain, int locale, const corbel_array_use* uses,
                         std::size_t use_count, corbel_site site, Prepare prepare) noexcept {
  *opened = nullptr;
  return attempt("a loop over a domain", [&] {
    auto own = std::make_unique<corbel_share>(domain, telemetry::id_of(site));
    if (uses == nullptr && use_count != 0) refuse_loop(own->site(), "its uses are null");
    if (locale < 0 || locale >= process.locales) refuse_loop(own->site(), fmt::format("there is no locale {}", locale));
    if (locale != process.locale && use_count != 0) {
      refuse_loop(own->site(), fmt::format("it is over the indices of locale {}, and runs on locale {} with arrays",
                                           locale, process.locale));
    }
    require_possible_count("a loop's list of uses", use_count, sizeof *uses);
    own->add_checked({uses, use_count});
    own->number_indices(locale);
    begin_loop(own->mark, *own);
    prepare(*own);
    *opened = own.release();
  });
}

void require_members(corbel_team team, const layout& indices, site_id site) {
  if (indices.size() == 0) return;
  const locale_span owners = indices.owners();
  for (int locale = owners.lowest; locale <= owners.highest; ++locale) {
    if (corbel_team_rank_of(team, locale) >= 0) continue;
    share theirs(indices, site);
    theirs.number_indices(locale);
    if (theirs.size() != 0) refuse_loop(site, fmt::format("it needs locale {}, which is not in its team", locale));
  }
}

// Under corbel::run only one locale's main task runs the program, and its loop would quietly leave out the others'
// indices. So the main tasks meet once, which fails if the others are in corbel_finalize.
void require_right_task(corbel_team team, site_id site) {
  if (!task::is_main_task()) {
    if (comm::teams::context_of_running_task().joint_call != 0) return;
  } else if (comm::teams::team* const own = comm::teams::find_team(team.opaque);
             own != nullptr && own->has_every_main_task) {
    return;
  } else if (const corbel_status status = corbel_team_barrier(team, telemetry::handle_of(site));
             status != CORBEL_STOPPED) {
    require_ok(status);
    if (own != nullptr) own->has_every_main_task = true;
    return;
  }
  throw failure(CORBEL_BAD_STATE,
                fmt::format("the collective loop at {} was not begun by every member's right task\n"
                            "  Call it from the body of coforall_locales itself, or from the main task of each member.",
                            telemetry::describe_site(site)));
}

void prepare_collective(share& own, corbel_team team) {
  const int members = corbel_team_size(team);
  if (members < 0) refuse_loop(own.site(), "this locale is no member of its team");
  if (members > 1) require_right_task(team, own.site());
  if (members < process.locales) require_members(team, own.indices(), own.site());
  const std::span<loop_array> arrays = own.arrays();
  for (const loop_array& use : arrays) {
    if (use.array.with_halo() == nullptr) continue;
    if (members < process.locales && reads_halo(use.intent)) require_members(team, use.array.indices(), own.site());
    if (writes(use.intent)) expose(use.array);
  }
  for (auto use = arrays.begin(); use != arrays.end() && own.indices().size() != 0; ++use) {
    const auto reads_its_halo = [&](const loop_array& other) {
      return reads_halo(other.intent) && &other.array.record() == &use->array.record();
    };
    if (use->array.with_halo() != nullptr && std::ranges::find_if(arrays, reads_its_halo) == use) {
      exchange_halos(use->array);
    }
  }
}

}  // namespace
}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_share_open(corbel_share** opened, const corbel_domain* domain, int locale,
                                const corbel_array_use* uses, size_t use_count, corbel_site site) noexcept {
  return open_share(opened, domain, locale, uses, use_count, site, [](share& own) {
    if (own.size() == 0) return;
    for (const loop_array& use : own.arrays()) {
      if (writes(use.intent)) expose(use.array);
      if (reads_halo(use.intent)) carry_out(use.array, {.refresh = 1});
    }
  });
}

corbel_status corbel_share_open_collective(corbel_share** opened, corbel_team team, const corbel_domain* domain,
                                           const corbel_array_use* uses, size_t use_count, corbel_site site) noexcept {
  return open_share(opened, domain, process.locale, uses, use_count, site,
                    [team](share& own) { prepare_collective(own, team); });
}

void corbel_share_close(corbel_share* share) noexcept { delete share; }
