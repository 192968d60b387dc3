// Four patterns. Each needs both a count that shows the habit and sampled time that shows it to matter.
#include "cli/report/advice.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "rt/base/text.hpp"

namespace corbel::cli::report {
namespace {

using rt::format_count;

constexpr ticks least_ticks = 10;  // fewer may be chance
constexpr double least_share_to_hoist = 0.02;
constexpr double least_share = 0.05;
constexpr std::uint64_t least_creations = 10;
constexpr std::uint64_t least_transfers = 1000;
constexpr std::uint64_t small_transfer_bytes = 256;
constexpr std::uint64_t reads_for_each_change = 20;
constexpr double least_longest_to_mean = 1.25;
constexpr double least_share_of_run_to_balance = 0.10;

// Counts come from the file, and may be anything.
void add_count(std::uint64_t& sum, std::uint64_t more) { sum = more > ~sum ? ~std::uint64_t{0} : sum + more; }

std::string times_text(std::uint64_t count) { return count == 1 ? "once" : format_count(count, "time"); }

// The small transfers of one direction on one variable, from all lines that make them.
struct small_transfers {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  ticks time = 0;
  std::map<place, ticks> lines;
};

class adviser {
 public:
  adviser(const profile& taken, const names& named, const ticks_by_state& total)
      : taken_(taken), named_(named), total_(total), inside_(taken.statements.size()), remote_(inside_) {
    for (const sample& each : taken.samples) {
      if (each.nest != none && each.doing == state::communication)
        remote_[taken.nests[each.nest].statement] += each.ticks;
      for (row node = each.nest; node != none; node = taken.nests[node].outer) {
        add_count(inside_[taken.nests[node].statement], busy_ticks(each));
      }
    }
  }

  void hoist(std::vector<advice>& found) const {
    struct life {
      std::uint64_t made = 0;
      std::uint64_t freed = 0;
      ticks time = 0;
      place where;
    };
    std::map<row, life> lives;
    for (row at = 0; at < taken_.statements.size(); ++at) {
      const statement& each = taken_.statements[at];
      const bool makes = each.kind == statement_kind::creation;
      if (each.writes.empty() || (!makes && each.kind != statement_kind::destruction)) continue;
      life& its = lives[each.writes.front()];
      add_count(makes ? its.made : its.freed, each.runs);
      add_count(its.time, inside_[at]);
      if (makes) its.where = place_of(each);
    }
    // An array that the locales make together counts once for each of them.
    const std::uint64_t often = std::max<std::uint64_t>(least_creations, 2 * taken_.workers.size() + 1);
    for (const auto& [variable, its] : lives) {
      if (std::min(its.made, its.freed) < often || !matters(its.time, least_share_to_hoist)) continue;
      found.push_back({"hoist", its.where, variable_name(variable), seconds_of(taken_, its.time),
                       fmt::format("{} was made and freed {}. That took {}.", subject(variable), times_text(its.made),
                                   stake_text(its.time)),
                       "Hoist it out of the loop: make it once, and use it again."});
    }
  }

  void replicate(std::vector<advice>& found) const {
    for (const auto& [variable, reads] : transfers_of({statement_kind::get})) {
      const std::uint64_t changes = changes_of(variable);
      if (!is_habit(reads) || changes > reads.count / reads_for_each_change) continue;
      if (is_coarray(variable)) {
        found.push_back(transfer_advice("replicate", variable, reads, "read", ""));
        found.back().remedy = "Read a whole section into a local array before the loop, as in copy(:) = a(:)[image].";
        continue;
      }
      const std::string rarely = variable == none ? ""
                                 : changes == 0   ? ", and never written"
                                                  : ", and written only " + times_text(changes);
      found.push_back(transfer_advice("replicate", variable, reads, "read", rarely));
      // One change may be the loop that fills it.
      found.back().remedy =
          changes <= 1 ? "Replicate it, or give it a halo if the reads are of neighbours."
                       : "Give it a halo if the reads are of neighbours. Otherwise gather what a loop needs before the "
                         "loop, with an index_plan if the indices stay the same. Replicate it only if it is small: "
                         "each change then sends all of it to every locale.";
    }
  }

  void aggregate(std::vector<advice>& found) const {
    for (const auto& [variable, writes] : transfers_of({statement_kind::put, statement_kind::atomic})) {
      if (!is_habit(writes)) continue;
      found.push_back(transfer_advice("aggregate", variable, writes, "written", ""));
      found.back().remedy =
          is_coarray(variable)
              ? "Collect the values in a local array, and write them as one section."
              : "Aggregate the writes: send them through an aggregator, or as one scatter. If the loop "
                "acts on an atomic's result, leave that to the owner: in a later loop, or in a handler.";
    }
  }

  void balance(const spread& loop, std::vector<advice>& found) const {
    const double saving = loop.saving();
    if (!is_worth_evening(loop.longest(), loop.mean())) return;
    // Nothing is lost where the others had other work meanwhile.
    const double lost = saving * static_cast<double>(loop.workers);
    const auto slack = static_cast<double>(loop.waited_after + loop.waited_inside + total_[state::idle]);
    if (slack < lost / 2) return;

    const statement& each = taken_.statements[loop.of];
    const std::string variable = each.writes.empty() ? "" : variable_name(each.writes.front());
    const place barrier = barrier_after(loop.of);
    const std::string wait = matters(loop.waited_after, least_share)
                                 ? fmt::format("The others waited {} at the barrier after it, at {}.",
                                               seconds_text(seconds_of(taken_, loop.waited_after)), named_.of(barrier))
                                 : "The others waited for its end.";
    found.push_back(
        {"balance", place_of(each), variable, seconds_of(taken_, std::min(lost, slack)),
         fmt::format("The loop{} is uneven: worker {} of locale {} worked {}, and the mean is {}. {}",
                     variable.empty() ? "" : fmt::format(" that writes \"{}\"", variable), loop.busiest.worker,
                     loop.busiest.locale, seconds_text(seconds_of(taken_, loop.longest())),
                     seconds_text(seconds_of(taken_, loop.mean())), wait),
         fmt::format("Even work would save {} of the run's {}. Spread the costly iterations, as a cyclic or "
                     "block-cyclic distribution does.",
                     seconds_text(seconds_of(taken_, saving)), seconds_text(run_seconds()))});
  }

  // For loops that Corbel does not see, such as Fortran's. All that a locale does counts as one.
  void balance_locales(std::vector<advice>& found) const {
    std::map<place, ticks> waits{{place{}, 0}};
    std::vector<ticks> work(taken_.workers.size());
    for (const sample& each : taken_.samples) {
      const statement* const inner = innermost_statement(taken_, each);
      const bool meets =
          inner != nullptr && (inner->kind == statement_kind::barrier || inner->kind == statement_kind::collective);
      if (!meets)
        work[static_cast<std::size_t>(each.locale)] += each.doing == state::synchronisation ? 0 : busy_ticks(each);
      if (meets && each.follows == none) waits[place_of(*inner)] += each.ticks;
    }
    const auto [barrier, waited] = *std::ranges::max_element(waits, {}, [](const auto& line) { return line.second; });
    if (!matters(waited, least_share) || std::ranges::count(taken_.workers, 0) != 0) return;
    const auto longest = std::ranges::max_element(work);
    const double mean = std::accumulate(work.begin(), work.end(), 0.0) / static_cast<double>(work.size());
    if (!is_worth_evening(*longest, mean)) return;
    found.push_back(
        {"balance", barrier, "", seconds_of(taken_, waited),
         fmt::format("The work is uneven: locale {} worked {}, and the mean is {}. The others waited {} here.",
                     longest - work.begin(), seconds_text(seconds_of(taken_, *longest)),
                     seconds_text(seconds_of(taken_, mean)), seconds_text(seconds_of(taken_, waited))),
         "Spread the work that comes before this line evenly over the locales."});
  }

 private:
  [[nodiscard]] double run_seconds() const { return static_cast<double>(taken_.length_ns) / 1e9; }
  [[nodiscard]] bool is_worth_evening(ticks longest, double mean) const {
    const double saving = static_cast<double>(longest) - mean;
    // The count of a worker's samples varies by about its root.
    return static_cast<double>(longest) >= least_longest_to_mean * mean &&
           saving >= std::max(double{least_ticks}, 3 * std::sqrt(mean)) &&
           seconds_of(taken_, saving) >= least_share_of_run_to_balance * run_seconds();
  }
  [[nodiscard]] bool matters(ticks time, double least) const {
    return time >= least_ticks && share_of(time, total_.busy()) >= least;
  }
  [[nodiscard]] bool is_habit(const small_transfers& each) const {
    return each.count >= least_transfers && matters(each.time, least_share);
  }
  // By the name that the coarray library gives. Its local writes are not seen, so nothing can be said about changes.
  [[nodiscard]] bool is_coarray(row variable) const {
    return variable != none && (taken_.variables[variable].name + " ").starts_with("coarray ");
  }
  [[nodiscard]] std::string variable_name(row variable) const {
    return variable == none ? "" : named_.of(taken_.variables[variable]);
  }
  [[nodiscard]] std::string subject(row variable) const {
    return variable == none ? "Memory outside any array" : fmt::format("\"{}\"", variable_name(variable));
  }
  [[nodiscard]] std::string stake_text(ticks time) const {
    return fmt::format("{}, {} of the busy time", seconds_text(seconds_of(taken_, time)),
                       percent_text(share_of(time, total_.busy())));
  }

  // The traffic knows an array by its name alone.
  [[nodiscard]] std::string_view traffic_name(row variable) const {
    return variable == none ? std::string_view() : taken_.variables[variable].name;
  }

  [[nodiscard]] std::map<row, small_transfers> transfers_of(const std::set<statement_kind>& kinds) const {
    using site = std::tuple<std::string_view, std::uint32_t, std::string_view, std::string_view>;
    std::map<site, std::pair<std::uint64_t, std::uint64_t>> traffic;
    for (const auto& each : taken_.by_site) {
      auto& [count, bytes] = traffic[{each.file, each.line, each.array, each.op}];
      add_count(count, each.count);
      add_count(bytes, each.bytes);
    }
    std::map<row, small_transfers> sums;
    for (row at = 0; at < taken_.statements.size(); ++at) {
      const statement& each = taken_.statements[at];
      if (!kinds.contains(each.kind)) continue;
      const std::vector<row>& touched = each.writes.empty() ? each.reads : each.writes;
      const row variable = touched.empty() ? none : touched.front();
      // That of a coarray has no name.
      const site by_name{each.file, each.line, traffic_name(variable), name_of(each.kind)};
      const auto [count, bytes] =
          traffic[traffic.contains(by_name) ? by_name : site{each.file, each.line, "", name_of(each.kind)}];
      if (count == 0 || bytes / count > small_transfer_bytes) continue;
      small_transfers& sum = sums[variable];
      add_count(sum.count, count);
      add_count(sum.bytes, bytes);
      sum.time += remote_[at];
      sum.lines[place_of(each)] += remote_[at];
    }
    return sums;
  }

  // Each run of a statement that writes it, and each remote store into it.
  [[nodiscard]] std::uint64_t changes_of(row variable) const {
    std::uint64_t changes = 0;
    for (const statement& each : taken_.statements) {
      const bool fills = each.kind != statement_kind::creation && each.kind != statement_kind::destruction;
      if (fills && std::ranges::binary_search(each.writes, variable)) add_count(changes, each.runs);
    }
    for (const auto& each : taken_.by_site) {
      if (each.array == traffic_name(variable) && (each.op == "put" || each.op == "atomic" || each.op == "download")) {
        add_count(changes, each.count);
      }
    }
    return changes;
  }

  [[nodiscard]] advice transfer_advice(std::string_view kind, row variable, const small_transfers& all,
                                       std::string_view verb, std::string_view aside) const {
    const auto worst = std::ranges::max_element(all.lines, {}, [](const auto& line) { return line.second; });
    const std::string others =
        all.lines.size() == 1 ? "" : fmt::format(" here and at {}", format_count(all.lines.size() - 1, "other line"));
    return {kind,
            worst->first,
            variable_name(variable),
            seconds_of(taken_, all.time),
            fmt::format("{} was {} remotely {}{}, {} at a time{}. That took {}.", subject(variable), verb,
                        times_text(all.count), others, format_count(all.bytes / all.count, "byte"), aside,
                        stake_text(all.time)),
            {}};
  }

  // Where most was waited.
  [[nodiscard]] place barrier_after(row loop) const {
    std::map<place, ticks> waits{{place{}, 0}};
    for (const sample& each : taken_.samples) {
      if (each.follows == loop && each.nest != none) waits[place_of(*innermost_statement(taken_, each))] += each.ticks;
    }
    return std::ranges::max_element(waits, {}, [](const auto& line) { return line.second; })->first;
  }

  const profile& taken_;
  const names& named_;
  const ticks_by_state& total_;
  std::vector<ticks> inside_;  // by statement
  std::vector<ticks> remote_;  // likewise; a get of the locale's own element is no communication
};

}  // namespace

std::vector<advice> advise(const profile& taken, const names& named, const ticks_by_state& total,
                           const std::vector<spread>& loops) {
  const adviser rules(taken, named, total);
  std::vector<advice> found;
  rules.hoist(found);
  rules.replicate(found);
  rules.aggregate(found);
  for (const spread& loop : loops) rules.balance(loop, found);
  if (std::ranges::count(found, "balance", &advice::kind) == 0) rules.balance_locales(found);
  std::sort(found.begin(), found.end(), [](const advice& a, const advice& b) {
    return std::tie(b.seconds, a.where, a.finding) < std::tie(a.seconds, b.where, b.finding);
  });
  return found;
}

}  // namespace corbel::cli::report
