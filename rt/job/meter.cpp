// The meter: the difference of two readings of every locale's counters.
#include <corbel/abi/checker.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "rt/base/process.hpp"
#include "rt/base/text.hpp"
#include "rt/job/gather.hpp"
#include "rt/telemetry/page_log.hpp"
#include "rt/telemetry/page_parser.hpp"
#include "rt/telemetry/report_text.hpp"
#include "rt/telemetry/table.hpp"

// An allocation is a row like any operation's, with the site's name in place of an array's.
struct corbel_meter {
  std::vector<corbel::rt::telemetry::site_traffic> at_start;
  std::optional<std::vector<corbel::rt::telemetry::site_traffic>> spent;  // most often first
};

namespace corbel::rt::job {
namespace {

using telemetry::site_traffic;

constexpr const char* allocation_op = "allocation";

struct cost_spec {
  std::string_view op;  // empty: every operation that communicates
  std::uint64_t site_traffic::* amount;
  std::string_view noun;

  [[nodiscard]] bool covers(const site_traffic& row) const {
    return op.empty() ? row.op != allocation_op : row.op == op;
  }
};

// By corbel_cost.
constexpr std::array<cost_spec, 8> costs{{{"get", &site_traffic::count, "get"},
                                          {"put", &site_traffic::count, "put"},
                                          {"atomic", &site_traffic::count, "atomic"},
                                          {"spawn", &site_traffic::count, "remote spawn"},
                                          {"", &site_traffic::count, "remote operation"},
                                          {"", &site_traffic::bytes, "transferred byte"},
                                          {allocation_op, &site_traffic::count, "allocation"},
                                          {allocation_op, &site_traffic::bytes, "allocated byte"}}};

std::string own_counts(std::string_view /*argument*/) {
  const std::string page = telemetry::copy_log();
  telemetry::report own;
  own.by_site = telemetry::parse_page(page, 0).by_site;
  for (const telemetry::leak& row : telemetry::parse_allocations(page)) {
    if (row.kind == "gpu") continue;  // not of the heap
    own.by_site.push_back({row.file, row.line, row.name, allocation_op, row.blocks, row.bytes});
  }
  return telemetry::to_json(own);
}

std::vector<site_traffic> read_counts() { return gather_reports(reply_with<own_counts>).by_site; }

auto identity_of(const site_traffic& row) { return std::tie(row.file, row.line, row.array, row.op); }

void sort_by(std::vector<site_traffic>& rows, std::uint64_t site_traffic::* amount) {
  std::sort(rows.begin(), rows.end(), [amount](const site_traffic& a, const site_traffic& b) {
    return a.*amount != b.*amount ? a.*amount > b.*amount : identity_of(a) < identity_of(b);
  });
}

std::vector<site_traffic> spent_since(const std::vector<site_traffic>& at_start) {
  std::map<decltype(identity_of(at_start.front())), const site_traffic*> earlier;
  for (const site_traffic& row : at_start) earlier.emplace(identity_of(row), &row);
  std::vector<site_traffic> rows = read_counts();
  for (site_traffic& row : rows) {
    if (const auto found = earlier.find(identity_of(row)); found != earlier.end()) {
      row.count -= found->second->count;
      row.bytes -= found->second->bytes;
    }
  }
  std::erase_if(rows, [](const site_traffic& row) { return row.count == 0 && row.bytes == 0; });
  sort_by(rows, &site_traffic::count);
  return rows;
}

const std::vector<site_traffic>& last_reading(const corbel_meter* meter) {
  if (meter == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "the meter is null");
  if (!meter->spent) throw failure(CORBEL_BAD_STATE, "the meter has no reading yet\n  Call corbel_meter_read first.");
  return *meter->spent;
}

const cost_spec& spec_of(corbel_cost cost) {
  if (cost < 0 || std::cmp_greater_equal(cost, costs.size())) {
    throw failure(CORBEL_BAD_ARGUMENT, fmt::format("{} is not a corbel_cost", cost));
  }
  return costs.at(static_cast<std::size_t>(cost));
}

std::uint64_t total_spent(const std::vector<site_traffic>& rows, const cost_spec& cost) {
  std::uint64_t total = 0;
  for (const site_traffic& row : rows) total += cost.covers(row) ? row.*cost.amount : 0;
  return total;
}

std::string spender_of(const site_traffic& row) {
  return telemetry::place_text(row.file, row.line) + (row.array.empty() ? "" : fmt::format(" \"{}\"", row.array));
}

std::string excess_text(std::vector<site_traffic> rows, const cost_spec& cost, std::uint64_t most) {
  using enum telemetry::table::align;
  std::erase_if(rows, [&](const site_traffic& row) { return !cost.covers(row); });
  sort_by(rows, cost.amount);
  telemetry::table lines({{"count", right}, {"bytes", right}, {"op", left}, {"site", left}});
  site_traffic rest;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const site_traffic& row = rows[at];
    if (at < telemetry::screenful_of_sites) {
      lines.add({format_count(row.count), format_count(row.bytes), row.op, spender_of(row)});
    } else {
      rest.count += row.count;
      rest.bytes += row.bytes;
    }
  }
  if (rest.count != 0) {
    lines.add({format_count(rest.count), format_count(rest.bytes), "",
               "at " + format_count(rows.size() - telemetry::screenful_of_sites, "more site")});
  }
  return fmt::format("{}, over a budget of {}\n{}", format_count(total_spent(rows, cost), cost.noun),
                     format_count(most), lines.text());
}

}  // namespace
}  // namespace corbel::rt::job

namespace rt = corbel::rt;

corbel_status corbel_meter_create(corbel_meter** meter) noexcept {
  *meter = nullptr;
  if (!rt::is_running()) return rt::fail_not_running("corbel_meter_create");
  return rt::guarded([meter] {
    *meter = std::make_unique<corbel_meter>(corbel_meter{rt::job::read_counts(), std::nullopt}).release();
    return CORBEL_OK;
  });
}

corbel_status corbel_meter_read(corbel_meter* meter) noexcept {
  if (meter == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "the meter is null");
  if (!rt::is_running()) return rt::fail_not_running("corbel_meter_read");
  return rt::guarded([meter] {
    meter->spent = rt::job::spent_since(meter->at_start);
    return CORBEL_OK;
  });
}

corbel_status corbel_meter_spent(const corbel_meter* meter, corbel_cost cost, uint64_t* spent) noexcept {
  return rt::guarded([&] {
    *spent = rt::job::total_spent(rt::job::last_reading(meter), rt::job::spec_of(cost));
    return CORBEL_OK;
  });
}

corbel_status corbel_meter_check(const corbel_meter* meter, corbel_cost cost, uint64_t most) noexcept {
  return rt::guarded([&]() -> corbel_status {
    const auto& rows = rt::job::last_reading(meter);
    const rt::job::cost_spec& spec = rt::job::spec_of(cost);
    if (rt::job::total_spent(rows, spec) <= most) return CORBEL_OK;
    return rt::fail(CORBEL_CHECK_FAILED, rt::trimmed(rt::job::excess_text(rows, spec, most)));
  });
}

corbel_status corbel_meter_list(const corbel_meter* meter, corbel_finding_fn each, void* context) noexcept {
  return rt::guarded([&] {
    for (const rt::telemetry::site_traffic& row : rt::job::last_reading(meter)) {
      const std::string text =
          rt::printable(fmt::format("{} x {}, {}, at {}", rt::format_count(row.count), row.op,
                                    rt::format_count(row.bytes, "byte"), rt::job::spender_of(row)));
      const corbel_finding one{sizeof one,     row.file.c_str(), row.line,  row.array.c_str(),
                               row.op.c_str(), row.count,        row.bytes, text.c_str()};
      each(context, &one);
    }
    return CORBEL_OK;
  });
}

void corbel_meter_destroy(corbel_meter* meter) noexcept { delete meter; }
