// Each site of each page costs one look-up by its text, and each further row one by number. The locales of a job mostly
// number their sites alike, so what the last page had is tried first.
#include "agent/site_tables.hpp"

#include <algorithm>

#include "rt/base/error.hpp"

namespace corbel::agent {

namespace format = rt::telemetry::format;
using rt::telemetry::name_of_operation;

std::size_t site_tables::identity_hash::operator()(const identity& of) const noexcept {
  const std::hash<std::string_view> hash;
  return hash(of.file) + (of.name.empty() ? 0 : 31 * hash(of.name)) + of.line;
}

// Many rows can name one long text, so small pages could otherwise ask for any amount of memory.
void site_tables::spend(std::size_t bytes) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20U;
  spent_ += bytes;
  if (spent_ > most_bytes) throw rt::failure(CORBEL_BAD_ARGUMENT, "its job has too many rows: they may take 256 MiB");
}

std::uint32_t site_tables::intern(const identity& wanted) {
  if (const auto known = numbers_.find(wanted); known != numbers_.end()) return known->second;
  spend(2 * sizeof(site) + wanted.file.size() + wanted.name.size());
  const auto number = static_cast<std::uint32_t>(sites_.size());
  const site& added =
      sites_.emplace_back(site{std::string(wanted.file), std::string(wanted.name), wanted.line, wanted.kind});
  numbers_.emplace(identity{added.file, added.name, added.line, wanted.kind}, number);
  return number;
}

site_tables::site& site_tables::site_of(const rt::telemetry::page_counts& page, std::size_t id) {
  guess& known = by_id_[id];
  if (known.page == pages_) return *known.is;
  const rt::telemetry::page_counts::site& text = page.sites[id];
  const identity wanted{text.file, text.name, text.line, text.kind};
  if (known.is == nullptr || wanted != identity{known.is->file, known.is->name, known.is->line, known.is->kind}) {
    const std::uint32_t number = intern(wanted);
    known.is = &sites_[number];
  }
  known.page = pages_;
  return *known.is;
}

void site_tables::add_live(const rt::telemetry::page_counts& page) {
  const int locale = page.memory.locale;
  for (std::size_t id = 0; id < page.sites.size(); ++id) {
    const rt::telemetry::page_counts::site& own = page.sites[id];
    if (own.live.count == 0) continue;
    site& shared = site_of(page, id);
    if (shared.live_row == none) {
      spend(sizeof(rt::telemetry::leak) + own.file.size() + own.name.size());
      shared.live_row = static_cast<std::uint32_t>(live_.size());
      live_.push_back(live_row(own, locale));
      continue;
    }
    rt::telemetry::leak& row = live_[shared.live_row];
    row.blocks += own.live.count;
    row.bytes += own.live.bytes;
    spend(sizeof locale);
    if (row.locales.back() != locale) row.locales.push_back(locale);
  }
}

void site_tables::add_traffic(const rt::telemetry::page_counts& page) {
  constexpr auto plain = rt::telemetry::site_kind::block;
  for (const auto& [key, sent] : page.traffic) {
    site& at = site_of(page, format::site_in(key));
    site& array = site_of(page, format::array_in(key));
    if (at.place == none) at.place = intern({at.file, {}, at.line, plain});
    if (array.bare_name == none) array.bare_name = intern({{}, array.name, 0, plain});
    const std::uint64_t op = std::min<std::uint64_t>(format::operation_in(key), rt::telemetry::operation_names.size());
    // `spend` keeps the number of sites below 2^28.
    const std::uint64_t shared_key = std::uint64_t{at.place} << 36U | std::uint64_t{array.bare_name} << 8U | op;
    auto known = traffic_rows_.find(shared_key);
    if (known == traffic_rows_.end()) {
      spend(sizeof(site_flow) + at.file.size() + array.name.size());
      known = traffic_rows_.emplace(shared_key, by_site_.size()).first;
      by_site_.push_back({at.file, at.line, array.name, std::string(name_of_operation(op)), {}});
    }
    by_site_[known->second].sent += {sent.count, sent.bytes};
  }
}

void site_tables::add_peers(rt::telemetry::page_counts& page) {
  const int from = page.memory.locale;
  std::ranges::sort(page.peers, [](const auto& a, const auto& b) {
    return a.peer != b.peer ? a.peer < b.peer : name_of_operation(a.op) < name_of_operation(b.op);
  });
  for (const auto& [to, op, sent] : page.peers) {
    const std::string_view name = name_of_operation(op);
    if (by_peer_.empty() || by_peer_.back().from != from || by_peer_.back().to != to || by_peer_.back().op != name) {
      spend(sizeof(peer_flow));
      by_peer_.push_back({from, to, std::string(name), {}});
    }
    by_peer_.back().sent += {sent.count, sent.bytes};
  }
}

void site_tables::add(rt::telemetry::page_counts& page) {
  ++pages_;
  by_id_.resize(std::max(by_id_.size(), page.sites.size()));
  add_live(page);
  add_traffic(page);
  add_peers(page);
}

void site_tables::move_into(job_report& report) && {
  report.live = std::move(live_);
  report.by_site = std::move(by_site_);
  report.by_peer = std::move(by_peer_);
}

}  // namespace corbel::agent
