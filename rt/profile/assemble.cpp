// From the locales' parts to a profile: samples, traffic, events and source lines.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "rt/base/error.hpp"
#include "rt/base/topology.hpp"
#include "rt/profile/classify.hpp"
#include "rt/profile/joiner.hpp"
#include "rt/profile/recording.hpp"
#include "rt/profile/source_lines.hpp"
#include "rt/profile/tick.hpp"
#include "rt/telemetry/frame_owner.hpp"

namespace corbel::rt::profile {
namespace {

namespace format = telemetry::format;
namespace trail = task::trail;
using telemetry::operation;
using trail::node_kind;
using part_list = std::vector<std::optional<locale_part>>;

static_assert(static_cast<int>(trail::statement_kind::destruction) == static_cast<int>(statement_kind::destruction));

// Nothing unless the noted operation is one that the stack can be in.
std::optional<statement_kind> transfer_in(call_class inside, tick_key key) {
  const auto is = [&](operation op) { return format::operation_in(key.transfer) == static_cast<std::uint64_t>(op); };
  if (inside == call_class::barrier && is(operation::barrier)) return statement_kind::barrier;
  if (inside == call_class::collective && is(operation::collective)) return statement_kind::collective;
  if (inside == call_class::gpu_copy && is(operation::upload)) return statement_kind::upload;
  if (inside == call_class::gpu_copy && is(operation::download)) return statement_kind::download;
  if (inside != call_class::access) return std::nullopt;
  if (is(operation::get)) return statement_kind::get;
  if (is(operation::put)) return statement_kind::put;
  return is(operation::atomic) ? std::optional(statement_kind::atomic) : std::nullopt;
}

state state_of(call_class inside, tick_key key) {
  switch (inside) {
    case call_class::access:
      return key.transfer_is_remote != 0 || key.is_waiting != 0 ? state::communication : state::computing;
    case call_class::gpu_copy:
    case call_class::collective:
    case call_class::message:
      return state::communication;
    case call_class::barrier:
    case call_class::join:
    case call_class::wait:
      return state::synchronisation;
    case call_class::allocation:
      return state::allocating;
    case call_class::other:
      break;
  }
  return key.is_asleep != 0 ? state::synchronisation : state::computing;
}

class assembly {
 public:
  assembly(const part_list& parts, profile& into) : into_(into), rows_(parts, into) {}

  void add_samples(const locale_part& part) {
    std::vector<std::uint64_t> ticks_of_worker(part.threadless_ns.size());
    for (trail::node_id id = 1; id < part.nodes.size(); ++id) {
      const part_node& each = part.nodes[id];
      if (each.kind == node_kind::nest && each.count != 0) add_runs(part.locale, id, each);
      const auto key = std::bit_cast<tick_key>(each.value);
      if (each.kind != node_kind::tick || key.worker >= ticks_of_worker.size()) continue;
      sample& sum = row_like(sample_for(part.locale, part.nodes[each.outer], key));
      (key.is_overlapped != 0 ? sum.overlapped_ticks : sum.ticks) += in_common_ticks(part, each.count);
      if (key.is_overlapped == 0) ticks_of_worker[key.worker] += each.count;
    }
    for (std::size_t worker = 0; worker < ticks_of_worker.size(); ++worker) {
      const std::uint64_t threadless = part.threadless_ns[worker] / part.tick_ns;
      if (threadless != 0) {
        row_like({part.locale, static_cast<int>(worker), state::idle}).ticks += in_common_ticks(part, threadless);
      }
      // A few are always on their way.
      if (ticks_of_worker[worker] + threadless + 100 < part.length_ns / part.tick_ns / 2)
        lacking_samples.insert(static_cast<unsigned>(part.locale));
    }
    if (part.nodes.size() == trail::most_nodes) full.insert(static_cast<unsigned>(part.locale));
  }

  void add_events(const locale_part& part, std::uint64_t began) {
    into_.events.dropped += part.dropped_events;
    const auto locales = static_cast<int>(into_.workers.size());
    for (const trail::event& each : part.events) {
      if (each.kind < 1 || each.kind > 3 || each.peer < -1 || each.peer >= locales || each.worker < -1 ||
          each.worker >= static_cast<int>(part.threadless_ns.size())) {
        continue;
      }
      const auto kind = static_cast<event_kind>(each.kind - 1);
      into_.events.events.push_back({kind, part.locale, each.worker, each.track, std::max(each.start, began) - began,
                                     each.length, label_of(kind, part.locale, each), each.peer, each.bytes});
    }
  }

  std::set<unsigned> lacking_samples;
  std::set<unsigned> full;

 private:
  [[nodiscard]] std::uint64_t in_common_ticks(const locale_part& part, std::uint64_t ticks) const {
    return part.tick_ns == into_.tick_ns ? ticks : ticks * part.tick_ns / into_.tick_ns;
  }

  void add_runs(int locale, trail::node_id id, const part_node& nest) {
    rows_.nest_of(locale, id);
    const row own = rows_.statement_of(locale, static_cast<trail::node_id>(nest.value));
    if (own != none) into_.statements[own].runs += nest.count;
  }

  sample& row_like(const sample& wanted) {
    const auto [found, is_new] = samples_.try_emplace(
        {wanted.locale, wanted.worker, wanted.doing, wanted.stack, wanted.nest, wanted.follows}, into_.samples.size());
    return is_new ? into_.samples.emplace_back(wanted) : into_.samples[found->second];
  }

  sample sample_for(int locale, const part_node& context, tick_key key) {
    sample made{locale, static_cast<int>(key.worker), state::idle};
    if (key.is_idle != 0) return made;
    made.stack = rows_.stack_of(locale, context.outer);
    made.nest = rows_.nest_of(locale, static_cast<trail::node_id>(context.value));
    const call_class inside = classify(into_, made.stack, key.is_waiting != 0);
    made.doing = state_of(inside, key);
    if (made.nest != none) {
      const statement_kind around = into_.statements[into_.nests[made.nest].statement].kind;
      if (around == statement_kind::creation || around == statement_kind::destruction) made.doing = state::allocating;
      if (around == statement_kind::assignment && key.is_waiting != 0) made.doing = state::communication;
    }
    if (const std::optional<statement_kind> kind = transfer_in(inside, key)) {
      made.nest = rows_.add(nest_node{made.nest, transfer_row(locale, *kind, key, made.nest)});
      if (inside == call_class::barrier || inside == call_class::collective) {
        made.follows = rows_.statement_of(locale, static_cast<trail::node_id>(context.value >> 32U));
      }
    }
    return made;
  }

  row transfer_row(int locale, statement_kind kind, tick_key key, row nest) {
    const part_site& site = rows_.site_of(locale, format::site_in(key.transfer));
    statement wanted{kind, site.file, site.line};
    if (kind == statement_kind::barrier || kind == statement_kind::collective) return rows_.add(std::move(wanted));
    const bool reads = kind == statement_kind::get || kind == statement_kind::upload;
    std::vector<row>& variables = reads ? wanted.reads : wanted.writes;
    variables = {rows_.variable_of(locale, format::array_in(key.transfer))};
    // A compiler's back end names the variable of a transfer by a region at the same line.
    if (variables[0] == none && nest != none) {
      const statement& around = into_.statements[into_.nests[nest].statement];
      if (around.kind == statement_kind::region && around.line == site.line && around.file == site.file) {
        variables = reads ? around.reads : around.writes;
      }
    }
    return rows_.add(std::move(wanted));
  }

  row label_of(event_kind kind, int locale, const trail::event& each) {
    std::string text = "task";
    if (kind == event_kind::statement) text = statement_kind_names[each.detail % statement_kind_names.size()];
    if (kind == event_kind::message) text = telemetry::operation_names[each.detail % telemetry::operation_names.size()];
    if (const std::string& array = rows_.site_of(locale, each.array).name; !array.empty()) text += " " + array;
    if (const part_site& site = rows_.site_of(locale, each.site); !site.file.empty()) {
      text += fmt::format(" {}:{}", telemetry::file_name(site.file), site.line);
    }
    const auto [found, is_new] = labels_.try_emplace(text, static_cast<row>(labels_.size()));
    if (is_new) into_.events.labels.push_back(text);
    return found->second;
  }

  profile& into_;
  joiner rows_;
  std::map<std::tuple<int, int, state, row, row, row>, std::size_t> samples_;
  std::map<std::string, row> labels_;
};

part_list sort_by_locale(std::span<const std::string> encoded, profile& into) {
  part_list parts;
  std::set<std::string> problems;
  for (const std::string& bytes : encoded) {
    try {
      locale_part part = decode_part(bytes);
      if (parts.empty()) parts.resize(static_cast<std::size_t>(part.traffic.locales));
      if (const auto locale = static_cast<std::size_t>(part.locale); locale < parts.size())
        parts[locale] = std::move(part);
    } catch (const failure& problem) {
      if (!bytes.empty()) problems.emplace(problem.what());
    }
  }
  if (parts.empty()) {
    throw failure(CORBEL_BAD_ARGUMENT, problems.empty()
                                           ? "no locale has given its part of the profile"
                                           : "no locale's part of the profile can be read: " + *problems.begin());
  }
  for (const std::string& each : problems) into.flaws.push_back("A locale's part cannot be read: " + each + ".");
  return parts;
}

void add_flaw(profile& into, const std::set<unsigned>& locales, std::string_view what) {
  if (locales.empty()) return;
  into.flaws.push_back(fmt::format("On {} {}, {}.", locales.size() == 1 ? "locale" : "locales",
                                   format_ranges(std::vector(locales.begin(), locales.end())), what));
}

// Of libcorbel, or else of the program's own modules.
bool lacks_symbols(const profile& taken, bool of_corbel) {
  const auto counts = [&](const frame& each) {
    if (of_corbel) return telemetry::is_corbels_library({.module = each.module});
    return !each.is_runtime && !each.module.empty() && !telemetry::is_systems({.module = each.module});
  };
  const auto is_named = [&](const frame& each) { return counts(each) && !each.function.empty(); };
  const auto all = std::ranges::count_if(taken.frames, counts);
  const auto named = std::ranges::count_if(taken.frames, is_named);
  // A stripped libcorbel still names its exports.
  return of_corbel ? all > 2 * named : all != 0 && named == 0;
}

}  // namespace

profile assemble(std::span<const std::string> encoded) {
  profile whole;
  const part_list parts = sort_by_locale(encoded, whole);
  std::set<unsigned> missing;
  std::vector<const locale_part*> present;
  telemetry::report_merger traffic;
  std::uint64_t began = UINT64_MAX;
  for (const std::optional<locale_part>& each : parts) {
    if (!each) missing.insert(static_cast<unsigned>(whole.workers.size()));
    whole.workers.push_back(each ? static_cast<int>(each->threadless_ns.size()) : 0);
    if (!each) continue;
    present.push_back(&*each);
    traffic.add(each->traffic);
    began = std::min(began, each->began);
    whole.length_ns = std::max(whole.length_ns, each->length_ns);
  }
  const locale_part& first = *present.front();
  whole.job = first.traffic.job;
  whole.command = first.traffic.command;
  whole.tick_ns = first.tick_ns;
  telemetry::report sum = std::move(traffic).finish();
  whole.by_site = std::move(sum.by_site);
  whole.by_peer = std::move(sum.by_peer);

  assembly rows(parts, whole);
  for (const locale_part* each : present) {
    rows.add_samples(*each);
    rows.add_events(*each, began);
  }
  add_source_lines(whole, first.directory);
  add_flaw(whole, missing, "nothing was recorded");
  add_flaw(whole, rows.full, "there were more distinct stacks than fit, so later samples are missing");
  add_flaw(whole, rows.lacking_samples,
           "most samples of a worker are missing: it was in a sleep that began before the profile, it blocks the "
           "profiler's signal, or it was still waiting for a core at the end");
  if (lacks_symbols(whole, false)) {
    whole.flaws.emplace_back(
        "The program's functions have no names: it is stripped, or its file has changed or is not here.");
  }
  if (lacks_symbols(whole, true)) {
    whole.flaws.emplace_back("The symbols of libcorbel were not found, so some communication counts as computing.");
  }
  return whole;
}

}  // namespace corbel::rt::profile
