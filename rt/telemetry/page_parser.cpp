// Walks a page's records and sums its threads' rows.
#include "rt/telemetry/page_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "rt/base/bytes.hpp"
#include "rt/base/process.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::telemetry {
namespace {

// Many rows can name one long text, so a small page could otherwise ask for any amount of memory.
constexpr std::size_t max_report_text = std::size_t{1} << 30U;

void require(bool holds, const char* what) {
  if (!holds) throw failure(CORBEL_BAD_ARGUMENT, fmt::format("the page is corrupt: {}", what));
}

template <std::size_t Size>
std::string text_of(const std::array<char, Size>& field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

format::header read_header(std::string_view page) {
  if (!page.starts_with(bytes_of(format::magic))) throw failure(CORBEL_BAD_ARGUMENT, "it is not a telemetry page");
  format::header header{};
  std::memcpy(&header, page.data(), std::min(page.size(), sizeof header));
  if (page.size() >= offsetof(format::header, bytes) && header.version != format::version) {
    throw failure(CORBEL_BAD_ARGUMENT,
                  fmt::format("the page has version {}, and this Corbel reads {}", header.version, format::version));
  }
  require(page.size() >= sizeof header, "its header is cut short");
  require(header.bytes >= sizeof header && header.bytes <= header.used, "its header has a wrong size");
  require(header.locales <= std::uint32_t{max_locales} && header.locale < header.locales,
          "its locale is not in its job");
  return header;
}

class text_copier {
 public:
  void count(std::size_t bytes) {
    copied_ += bytes;
    require(copied_ <= max_report_text, "its rows name too much text");
  }
  std::string operator()(std::string_view text) {
    count(text.size());
    return std::string(text);
  }

 private:
  std::size_t copied_ = 0;
};

std::optional<int> status_in(std::uint64_t word) {
  return word == 0 ? std::nullopt : std::optional(static_cast<int>(word & 0xffU));
}

page_counts::site& site_slot(page_counts& counts, std::size_t id) {
  if (id >= counts.sites.size()) counts.sites.resize(id + 1);
  return counts.sites[id];
}

void add_site(page_counts& counts, const format::record& prefix, byte_reader& body) {
  require(prefix.first < max_sites && std::max(prefix.file_bytes, prefix.name_bytes) <= format::max_text &&
              prefix.file_bytes + prefix.name_bytes <= body.rest().size(),
          "a site does not fit its record");
  page_counts::site& site = site_slot(counts, prefix.first);
  site.file = body.raw(prefix.file_bytes);
  site.name = body.raw(prefix.name_bytes);
  site.line = prefix.line;
  site.kind = prefix.holds;
  site.is_known = true;
}

// The sums wrap round, since one thread may have freed more than it allocated.
void add_memory(page_counts& counts, const format::record& prefix, byte_reader& body) {
  require(prefix.rows <= body.rest().size() / sizeof(format::memory_row) &&
              std::uint64_t{prefix.first} + prefix.rows <= max_sites,
          "memory rows do not fit their record");
  for (std::uint32_t number = 0; number < prefix.rows; ++number) {
    const auto row = body.value<format::memory_row>();
    const format::uniform_tally& uniform = row.uniform;
    if (row.allocated.count == 0 && row.freed.count == 0 && uniform.step == 0) continue;
    const std::uint64_t alike = uniform.step == 0 ? 0 : uniform.allocated / uniform.step;
    const std::uint64_t alike_live = uniform.step == 0 ? 0 : alike - uniform.freed;
    page_counts::site& site = site_slot(counts, prefix.first + number);
    site.allocated.count += row.allocated.count + alike;
    site.allocated.bytes += row.allocated.bytes + alike * uniform.bytes;
    site.live.count += row.allocated.count - row.freed.count + alike_live;
    site.live.bytes += row.allocated.bytes - row.freed.bytes + alike_live * uniform.bytes;
  }
}

void add_traffic(page_counts& counts, const format::record& prefix, byte_reader& body) {
  require(prefix.rows <= body.rest().size() / sizeof(format::traffic_row), "traffic rows do not fit their record");
  for (std::uint32_t number = 0; number < prefix.rows; ++number) {
    const auto row = body.value<format::traffic_row>();
    if (row.key != 0 && row.sent.count != 0) counts.traffic.push_back(row);
  }
}

void add_peers(page_counts& counts, const format::record& prefix, byte_reader& body) {
  const std::uint64_t cells = std::uint64_t{prefix.rows} * prefix.columns;
  require(cells <= body.rest().size() / sizeof(format::tally) &&
              std::uint64_t{prefix.first} + prefix.rows <= std::uint64_t{max_locales},
          "peer rows do not fit their record");
  for (std::uint64_t cell = 0; cell < cells; ++cell) {
    const auto sent = body.value<format::tally>();
    if (sent.count == 0) continue;
    counts.peers.push_back({static_cast<int>(prefix.first + cell / prefix.columns),
                            static_cast<std::uint32_t>(cell % prefix.columns), sent});
  }
}

void add_worker(page_counts& counts, byte_reader& body) {
  require(body.rest().size() >= sizeof(format::worker_row) && counts.workers.size() < std::size_t{max_workers},
          "a worker does not fit its record");
  counts.workers.push_back(body.value<format::worker_row>());
}

void add_record(page_counts& counts, const format::record& prefix, byte_reader body) {
  switch (prefix.kind) {
    case format::record_kind::site:
      return add_site(counts, prefix, body);
    case format::record_kind::memory:
      return add_memory(counts, prefix, body);
    case format::record_kind::traffic:
      return add_traffic(counts, prefix, body);
    case format::record_kind::peers:
      return add_peers(counts, prefix, body);
    case format::record_kind::worker:
      return add_worker(counts, body);
    default:  // padding, or a kind that a later version added
      return;
  }
}

// A copy taken while threads count may hold a free but not its allocation, or a count but not its site's text.
void drop_torn_rows(page_counts& counts) {
  const auto is_positive = [](std::uint64_t sum) { return static_cast<std::int64_t>(sum) > 0; };
  for (page_counts::site& site : counts.sites) {
    if (!site.is_known || !is_positive(site.live.count)) site.live = {};
    if (!is_positive(site.live.bytes)) site.live.bytes = 0;
  }
  const auto is_known = [&](std::size_t id) { return id < counts.sites.size() && counts.sites[id].is_known; };
  std::erase_if(counts.traffic, [&](const format::traffic_row& row) {
    return !is_known(format::site_in(row.key)) || !is_known(format::array_in(row.key));
  });
}

}  // namespace

page_summary parse_summary(std::string_view page) {
  const format::header header = read_header(page);
  constexpr auto last_state = static_cast<std::uint64_t>(format::page_state::followed);
  require(header.state >= 1 && header.state <= last_state, "its state is unknown");
  return {.job = text_of(header.job),
          .command = text_of(header.command),
          .locale = static_cast<int>(header.locale),
          .locales = static_cast<int>(header.locales),
          .pid = header.pid,
          .workers = header.workers,
          .started = header.started,
          .used = header.used,
          .state = static_cast<format::page_state>(header.state),
          .ended = header.ended,
          .exit_status = status_in(header.exit_status),
          .signal = static_cast<int>(header.signal & 0x7fU),
          .job_status = status_in(header.job_status),
          .cause = text_of(header.cause),
          .last_error = text_of(header.last_error)};
}

void parse_counts(std::string_view page, page_counts& into) {
  const format::header header = read_header(page);
  require(header.used <= page.size(), "it is cut short");
  into.sites.clear();
  into.traffic.clear();
  into.peers.clear();
  into.workers.clear();
  for (byte_reader log(page.substr(header.bytes, header.used - header.bytes)); !log.rest().empty();) {
    require(log.rest().size() >= sizeof(format::record), "a record is cut short");
    const auto prefix = log.value<format::record>();
    require(prefix.bytes >= sizeof prefix && prefix.bytes - sizeof prefix <= log.rest().size(),
            "a record has a wrong size");
    add_record(into, prefix, byte_reader(log.raw(prefix.bytes - sizeof prefix)));
  }
  drop_torn_rows(into);

  std::uint64_t live = 0;
  for (const page_counts::site& site : into.sites) live += site.kind == site_kind::gpu ? 0 : site.live.bytes;
  // The heap publishes its gauges now and then, so its peak can lag.
  into.memory = {static_cast<int>(header.locale), live, std::max(header.peak, live), header.retained, 0, header.limit};
  into.incomplete = header.incomplete != 0;
}

report parse_page(std::string_view page, std::uint64_t resident) {
  const format::header header = read_header(page);
  page_counts counts;
  parse_counts(page, counts);
  text_copier copy;

  report made;
  made.job = text_of(header.job);
  made.command = text_of(header.command);
  made.locales = static_cast<int>(header.locales);
  made.incomplete = counts.incomplete;
  counts.memory.resident = resident;
  made.memory.push_back(counts.memory);
  const int locale = counts.memory.locale;
  for (const page_counts::site& site : counts.sites) {
    if (site.live.count == 0) continue;
    copy.count(site.file.size() + site.name.size());
    made.leaks.push_back(live_row(site, locale));
  }
  for (const auto& [key, sent] : counts.traffic) {
    const page_counts::site& site = counts.sites[format::site_in(key)];
    made.by_site.push_back({copy(site.file), site.line, copy(counts.sites[format::array_in(key)].name),
                            std::string(name_of_operation(format::operation_in(key))), sent.count, sent.bytes});
  }
  for (const auto& [peer, op, sent] : counts.peers) {
    made.by_peer.push_back({locale, peer, std::string(name_of_operation(op)), sent.count, sent.bytes});
  }
  // The rows of several threads, and sites that differ only in what a row does not show, become one row.
  return merge({&made, 1});
}

std::vector<leak> parse_allocations(std::string_view page) {
  page_counts counts;
  parse_counts(page, counts);
  std::vector<leak> made;
  for (page_counts::site& site : counts.sites) {
    if (!site.is_known || site.allocated.count == 0) continue;
    site.live = site.allocated;
    if (leak row = live_row(site, counts.memory.locale); is_leak(row.reach)) made.push_back(std::move(row));
  }
  return made;
}

leak live_row(const page_counts::site& site, int locale) {
  leak row{std::string(site.file), site.line, std::string(site.name), site.live.count, site.live.bytes, {locale}};
  row.kind = name_of(site.kind);
  if (site.name.starts_with(kept_prefix)) {
    row.name.erase(0, kept_prefix.size());
    row.reach = reachability::kept;
  }
  return row;
}

std::string_view name_of_operation(std::uint64_t op) noexcept {
  return op < operation_names.size() ? operation_names[op] : "other";
}

std::chrono::nanoseconds busy_time(const format::worker_row& row, std::chrono::steady_clock::time_point now) noexcept {
  const std::chrono::nanoseconds held(row.busy / 2);
  return is_awake(row) ? std::max(now.time_since_epoch() - held, std::chrono::nanoseconds(0)) : held;
}

}  // namespace corbel::rt::telemetry
