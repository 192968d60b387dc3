// Adding up work by worker.
#include "cli/report/imbalance.hpp"

#include <numeric>
#include <set>

namespace corbel::cli::report {
namespace {

struct tally {
  spread sums;
  std::set<int> locales;  // on which anything of it was seen

  void add(const profile& taken, const sample& each) {
    locales.insert(each.locale);
    const statement_kind kind = innermost_statement(taken, each)->kind;
    const bool moves_data =
        each.doing == state::communication && (is_transfer(kind) || kind == statement_kind::assignment);
    const bool meets = kind == statement_kind::barrier || kind == statement_kind::collective;
    if (meets || (is_waiting(each) && !moves_data)) {
      sums.waited_inside += each.ticks;
    } else {
      sums.work[{each.locale, each.worker}] += each.ticks;
      sums.total += each.ticks;
    }
  }
};

template <class MayBeLocal>
std::vector<spread> finished(const profile& taken, std::map<row, tally> tallies, MayBeLocal may_be_local) {
  const auto all_workers = std::accumulate(taken.workers.begin(), taken.workers.end(), std::int64_t{0});
  std::vector<spread> rows;
  for (auto& [of, each] : tallies) {
    if (each.sums.total == 0) continue;
    spread& made = rows.emplace_back(std::move(each.sums));
    made.of = of;
    made.busiest = std::ranges::max_element(made.work, {}, [](const auto& part) { return part.second; })->first;
    if (each.locales.size() == 1 && may_be_local(of)) made.only_locale = made.busiest.locale;
    made.workers = static_cast<std::uint64_t>(
        made.only_locale < 0 ? all_workers : taken.workers[static_cast<std::size_t>(made.only_locale)]);
  }
  sort_by(rows, [](const spread& each) { return std::pair(most(each.total), each.of); });
  return rows;
}

}  // namespace

std::map<int, ticks> spread::by_locale() const {
  std::map<int, ticks> sums;
  for (const auto& [who, time] : work) sums[who.locale] += time;
  return sums;
}

std::vector<spread> spread_by_loop(const profile& taken) {
  std::map<row, tally> tallies;
  std::vector<const sample*> counted_for(taken.statements.size());
  for (const sample& each : taken.samples) {
    if (busy_ticks(each) == 0) continue;
    if (each.follows != none) {
      tallies[each.follows].sums.waited_after += each.ticks;
      tallies[each.follows].locales.insert(each.locale);
    }
    for (row node = each.nest; node != none; node = taken.nests[node].outer) {
      const row loop = taken.nests[node].statement;
      if (taken.statements[loop].kind != statement_kind::loop || counted_for[loop] == &each) continue;
      counted_for[loop] = &each;
      tallies[loop].add(taken, each);
    }
  }
  // A loop over a range names no array, and was never meant for the other locales.
  return finished(taken, std::move(tallies), [&](row loop) {
    return taken.statements[loop].writes.empty() && taken.statements[loop].reads.empty();
  });
}

std::vector<spread> spread_by_variable(const profile& taken) {
  std::map<row, tally> tallies;
  for (const sample& each : taken.samples) {
    if (busy_ticks(each) == 0) continue;
    for (const row variable : written_in(taken, each.nest)) tallies[variable].add(taken, each);
  }
  return finished(taken, std::move(tallies), [](row) { return false; });
}

}  // namespace corbel::cli::report
