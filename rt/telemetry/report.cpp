// Merging reports. The result does not depend on the order of the parts.
#include "rt/telemetry/report.hpp"

#include <algorithm>
#include <tuple>

#include "rt/base/bytes.hpp"

namespace corbel::rt::telemetry {
namespace {

std::string key_of(const leak& row) { return byte_writer().text(row.file).value(row.line).raw(row.name).take(); }
std::string key_of(const site_traffic& row) {
  return byte_writer().text(row.file).value(row.line).text(row.array).raw(row.op).take();
}
std::string key_of(const peer_traffic& row) { return byte_writer().value(row.from).value(row.to).raw(row.op).take(); }

void fold(leak& sum, const leak& more) {
  sum.blocks += more.blocks;
  sum.bytes += more.bytes;
  sum.locales.insert(sum.locales.end(), more.locales.begin(), more.locales.end());
}

template <class Traffic>
void fold(Traffic& sum, const Traffic& more) {
  sum.count += more.count;
  sum.bytes += more.bytes;
}

template <class Row>
void add_rows(std::vector<Row>& sums, std::unordered_map<std::string, std::size_t>& numbers,
              const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    if (const auto [known, is_new] = numbers.try_emplace(key_of(row), sums.size()); is_new) {
      sums.push_back(row);
    } else {
      fold(sums[known->second], row);
    }
  }
}

}  // namespace

void report_merger::add(const report& part) {
  // A job is known by the command of its first locale.
  const bool is_first = std::ranges::any_of(part.memory, [](const locale_memory& row) { return row.locale == 0; });
  if (sum_.job.empty()) sum_.job = part.job;
  if (sum_.command.empty() || is_first) sum_.command = part.command;
  sum_.locales = std::max(sum_.locales, part.locales);
  sum_.incomplete = sum_.incomplete || part.incomplete;
  sum_.leaks_are = std::max(sum_.leaks_are, part.leaks_are);
  add_rows(sum_.leaks, leaks_, part.leaks);
  add_rows(sum_.by_site, by_site_, part.by_site);
  add_rows(sum_.by_peer, by_peer_, part.by_peer);
  sum_.memory.insert(sum_.memory.end(), part.memory.begin(), part.memory.end());
}

report report_merger::finish() && {
  for (leak& row : sum_.leaks) {
    std::sort(row.locales.begin(), row.locales.end());
    row.locales.erase(std::unique(row.locales.begin(), row.locales.end()), row.locales.end());
  }
  std::sort(sum_.leaks.begin(), sum_.leaks.end(), [](const leak& a, const leak& b) {
    return std::tie(b.bytes, b.blocks, a.file, a.line, a.name) < std::tie(a.bytes, a.blocks, b.file, b.line, b.name);
  });
  std::sort(sum_.by_site.begin(), sum_.by_site.end(), [](const site_traffic& a, const site_traffic& b) {
    return std::tie(b.bytes, b.count, a.file, a.line, a.array, a.op) <
           std::tie(a.bytes, a.count, b.file, b.line, b.array, b.op);
  });
  std::sort(sum_.by_peer.begin(), sum_.by_peer.end(), [](const peer_traffic& a, const peer_traffic& b) {
    return std::tie(a.from, a.to, a.op) < std::tie(b.from, b.to, b.op);
  });
  std::sort(sum_.memory.begin(), sum_.memory.end(),
            [](const locale_memory& a, const locale_memory& b) { return a.locale < b.locale; });
  return std::move(sum_);
}

report merge(std::span<const report> parts) {
  report_merger merger;
  for (const report& part : parts) merger.add(part);
  return std::move(merger).finish();
}

}  // namespace corbel::rt::telemetry
