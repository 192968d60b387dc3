// Leaks, for a person: the table, a single leak with its stack, and what excused the others.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "rt/base/text.hpp"
#include "rt/telemetry/leak_order.hpp"
#include "rt/telemetry/report_text.hpp"
#include "rt/telemetry/table.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr std::size_t screenful_of_frames = 16;

// Parameters of the terminal's SGR sequence.
constexpr std::string_view plain_ink;
constexpr std::string_view bold_ink = "1";
constexpr std::string_view red_ink = "1;31";
constexpr std::string_view faint_ink = "2";

std::string inked(std::string_view line, std::string_view ink, bool colour) {
  return colour && !ink.empty() ? fmt::format("\x1b[{}m{}\x1b[0m\n", ink, line) : fmt::format("{}\n", line);
}

struct leak_totals {
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;
  std::set<decltype(site_key(leak{}))> sites;

  void add(const leak& row) {
    bytes += row.bytes;
    blocks += row.blocks;
    sites.insert(site_key(row));
  }

  // "3,000 bytes leaked in 3 blocks at 1 site".
  [[nodiscard]] std::string text(std::string_view verb = {}) const {
    return fmt::format("{}{}{} in {} at {}", format_count(bytes, "byte"), verb.empty() ? "" : " ", verb,
                       format_count(blocks, "block"), format_count(sites.size(), "site"));
  }
};

template <class Wanted>
leak_totals total_of(const std::vector<leak>& rows, Wanted wanted) {
  leak_totals total;
  for (const leak& row : rows) {
    if (wanted(row)) total.add(row);
  }
  return total;
}

std::string site_text(const leak& row) {
  std::string text = place_text(row.file, row.line);
  if (row.kind != "block") text += row.kind == "gpu" ? " GPU memory" : " " + row.kind;
  if (!row.name.empty() && row.name != row.file) text += fmt::format(" \"{}\"", row.name);
  if (row.reach == reachability::indirect) text += ", lost through another block";
  if (!row.process.empty()) text += fmt::format(", in the child \"{}\"", row.process);
  if (row.baseline_blocks != 0 && !row.in_baseline) {
    text += fmt::format(", up from {} in the baseline", format_count(row.baseline_blocks, "block"));
  }
  return text;
}

std::string on_locales(const std::vector<int>& locales) {
  return fmt::format("on locale{} {}", locales.size() == 1 ? "" : "s", locales_text(locales));
}

std::string frame_text(const frame& call) {
  std::string where =
      call.file.empty() ? fmt::format("{}+{:#x}", call.module, call.offset) : place_text(call.file, call.line);
  if (call.function.empty()) return where;
  return fmt::format("{} at {}{}", call.function, where, call.inlined ? " (inlined)" : "");
}

std::vector<std::string> stack_lines(std::span<const frame> stack, std::size_t most_frames) {
  std::vector<std::string> lines;
  // Both ends of a deep stack are shown: what allocated, and what it was for.
  const std::size_t frames = stack.size();
  const std::size_t skipped = frames - std::min(frames, most_frames);
  const std::size_t gap = skipped > 1 ? most_frames - (most_frames / 4) : frames;
  for (std::size_t at = 0; at < frames; ++at) {
    const frame& call = stack[at];
    if (at == gap) lines.push_back("... " + format_count(skipped, "more frame"));
    if (!call.spawned_from.empty()) lines.push_back(fmt::format("-- spawned {} by", on_locales(call.spawned_from)));
    if (at < gap || at >= gap + skipped) lines.push_back(fmt::format("#{} {}", at, frame_text(call)));
  }
  return lines;
}

// How many rows of each site are shown. Every site gets one before any gets two.
std::vector<std::size_t> share_rows(const std::vector<site_leaks>& sites, std::size_t most_rows) {
  std::vector<std::size_t> shares(sites.size());
  if (most_rows == all_sites) {
    std::ranges::transform(sites, shares.begin(), [](const site_leaks& each) { return each.size(); });
    return shares;
  }
  for (std::size_t round = 0, left = most_rows; round < most_rows; ++round) {
    for (std::size_t at = 0; at < sites.size() && left > 0; ++at) {
      if (round >= sites[at].size()) continue;
      ++shares[at];
      --left;
    }
  }
  return shares;
}

std::string leak_table(const report& from, std::size_t most_rows, bool colour) {
  using enum table::align;
  table rows({{"bytes", right}, {"blocks", right}, {"locales", left}, {"site", left}});
  std::vector<std::string_view> inks{faint_ink};
  const auto add = [&](std::string_view ink, std::vector<std::string> cells) {
    rows.add(std::move(cells));
    inks.push_back(ink);
  };
  const auto add_leak = [&](const ranked_leak& each, bool with_source) {
    const leak& row = *each.row;
    std::string site = site_text(row);
    if (each.blocks_held != 0) {
      site += fmt::format(", which holds {} in {}", format_count(each.bytes_held, "more byte"),
                          format_count(each.blocks_held, "block"));
    }
    add(bold_ink, {format_count(row.bytes), format_count(row.blocks), locales_text(row.locales), site});
    if (with_source && !row.source.empty()) add(plain_ink, {"", "", "", "| " + row.source});
    for (const std::string& line : stack_lines(row.stack, most_rows == all_sites ? all_sites : screenful_of_frames)) {
      add(faint_ink, {"", "", "", "  " + line});
    }
  };
  const std::vector<site_leaks> sites = rank_sites(from.leaks);
  const std::vector<std::size_t> shares = share_rows(sites, most_rows);
  leak_totals rest;
  for (std::size_t at = 0; at < sites.size(); ++at) {
    const std::size_t shown = shares[at];
    for (std::size_t each = 0; each < shown; ++each) add_leak(sites[at][each], each == 0);
    leak_totals unshown;
    for (const ranked_leak& each : std::span(sites[at]).subspan(shown)) (shown == 0 ? rest : unshown).add(*each.row);
    if (unshown.sites.empty()) continue;
    add(plain_ink, {format_count(unshown.bytes), format_count(unshown.blocks), "",
                    "at that site, from " + format_count(sites[at].size() - shown, "more stack")});
  }
  if (!rest.sites.empty()) {
    add(plain_ink, {format_count(rest.bytes), format_count(rest.blocks), "",
                    fmt::format("at {}; the JSON report lists all", format_count(rest.sites.size(), "more site"))});
  }
  const std::string lines = rows.text();
  std::string text;
  std::size_t start = 0;
  for (const std::string_view ink : inks) {
    const std::size_t end = lines.find('\n', start);
    text += inked(std::string_view(lines).substr(start, end - start), ink, colour);
    start = end + 1;
  }
  return text;
}

std::string suppressions_text(const report& from, std::size_t most_rows) {
  using enum table::align;
  std::vector<std::pair<leak_totals, const suppression*>> rules;
  leak_totals all;
  std::size_t unused = 0;
  for (const suppression& rule : from.suppressions) {
    leak_totals hidden;
    for (const leak& row : rule.hidden) {
      hidden.add(row);
      all.add(row);
    }
    unused += rule.hidden.empty() ? 1U : 0U;
    rules.emplace_back(hidden, &rule);
  }
  std::sort(rules.begin(), rules.end(), [](const auto& a, const auto& b) {
    return std::tie(b.first.bytes, b.first.blocks, a.second) < std::tie(a.first.bytes, a.first.blocks, b.second);
  });
  table rows({{"bytes", right}, {"blocks", right}, {"rule", left}, {"from", left}});
  for (const auto& [hidden, rule] : std::span(rules).first(std::min(most_rows, rules.size()))) {
    const bool used = !hidden.sites.empty();
    rows.add({used ? format_count(hidden.bytes) : "unused", used ? format_count(hidden.blocks) : "",
              "leak:" + rule->pattern, place_text(rule->file, rule->line)});
  }
  if (rules.size() > most_rows) rows.add({"", "", "and " + format_count(rules.size() - most_rows, "more rule"), ""});
  return fmt::format("Suppressions hid {}{}\n{}", all.sites.empty() ? "nothing" : all.text(),
                     unused == 0 ? "" : fmt::format("; {} unused", format_count(unused, "rule")), rows.text());
}

}  // namespace

std::string_view verb_of(const report& from) noexcept { return from.leaks_are == leak_state::live ? "live" : "leaked"; }

std::string leak_headline(const leak& row, std::string_view verb) {
  return printable(fmt::format("{} {} in {} {} at {}", format_count(row.bytes, "byte"), verb,
                               format_count(row.blocks, "block"), on_locales(row.locales), site_text(row)));
}

std::string stack_text(std::span<const frame> stack, std::string_view indent) {
  std::string text;
  for (const std::string& line : stack_lines(stack, all_sites)) text += fmt::format("\n{}{}", indent, printable(line));
  return text;
}

std::string leak_details(const leak& row) {
  return (row.source.empty() ? "" : "\n  | " + printable(row.source)) + stack_text(row.stack, "    ");
}

std::string leaks_text(const report& from, std::size_t most_rows, bool colour) {
  if (from.leaks_are == leak_state::off) return "Leaks were not checked: the job ran with --leaks off.\n";
  const leak_totals total = total_of(from.leaks, [](const leak& row) { return !row.in_baseline; });
  if (total.sites.empty()) return fmt::format("Nothing {}{}.\n", from.leaks.empty() ? "" : "new ", verb_of(from));
  const std::string_view news = from.baseline.empty() ? "" : ", new since the baseline";
  return inked(total.text(verb_of(from)).append(news), red_ink, colour) + leak_table(from, most_rows, colour);
}

std::string excuses_text(const report& from, std::size_t most_rows) {
  std::string text;
  const auto tell = [&](const leak_totals& total, const std::string& excuse) {
    if (!total.sites.empty()) text += fmt::format("{}: {}\n", excuse, total.text());
  };
  const auto total_that_is = [&](reachability reach) {
    return total_of(from.not_leaks, [reach](const leak& row) { return row.reach == reach; });
  };
  tell(total_of(from.leaks, [](const leak& row) { return row.in_baseline; }), "Known from " + printable(from.baseline));
  tell(total_that_is(reachability::kept), "Kept on purpose");
  // Their sites are not all looked up.
  if (const leak_totals held = total_that_is(reachability::reachable); held.blocks != 0) {
    text += fmt::format("Still reachable: {} in {}\n", format_count(held.bytes, "byte"),
                        format_count(held.blocks, "block"));
  }
  return from.suppressions.empty() ? text : text + suppressions_text(from, most_rows);
}

}  // namespace corbel::rt::telemetry
