// A recording is the difference between two readings of the tree and of the traffic, so that several can overlap.
#include "rt/profile/recording.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <tuple>

#include "rt/base/process.hpp"
#include "rt/profile/part.hpp"
#include "rt/profile/sampler.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::profile {
namespace {

using task::trail::node_kind;

// The lock is for forgetting their addresses.
constinit std::mutex modules_mutex;
constinit telemetry::module_list loaded_modules{};

std::uint64_t nanoseconds_in(clock::duration time) noexcept {
  return static_cast<std::uint64_t>(std::max(std::chrono::nanoseconds(time).count(), std::int64_t{0}));
}

template <class Row, class Key>
void subtract(std::vector<Row>& rows, const std::vector<Row>& earlier, Key key_of) {
  std::map<decltype(key_of(rows[0])), const Row*> before;
  for (const Row& each : earlier) before[key_of(each)] = &each;
  for (Row& each : rows) {
    const auto found = before.find(key_of(each));
    if (found == before.end()) continue;
    each.count -= std::min(each.count, found->second->count);
    each.bytes -= std::min(each.bytes, found->second->bytes);
  }
  std::erase_if(rows, [](const Row& each) { return each.count == 0; });
}

telemetry::report traffic_so_far() {
  telemetry::report own = telemetry::snapshot();
  own.leaks.clear();
  own.memory.clear();
  own.locales = process.locales;
  return telemetry::merge({&own, 1});
}

telemetry::report traffic_since(const telemetry::report& earlier) {
  telemetry::report now = traffic_so_far();
  subtract(now.by_site, earlier.by_site, [](const auto& of) { return std::tuple(of.file, of.line, of.array, of.op); });
  subtract(now.by_peer, earlier.by_peer, [](const auto& of) { return std::tuple(of.from, of.to, of.op); });
  return now;
}

std::uint64_t placed(std::uintptr_t address) noexcept {
  const telemetry::code_place place = loaded_modules.place_of(address);
  const std::uint64_t module = std::min<std::uint64_t>(place.module, part_node::in_no_module);
  return module << part_node::offset_bits | place.offset % (std::uint64_t{1} << part_node::offset_bits);
}

std::vector<part_node> nodes_with(const std::vector<std::uint64_t>& counts, const std::vector<std::uint64_t>& earlier) {
  const std::lock_guard hold(modules_mutex);
  // Libraries may have come and gone since the last time.
  loaded_modules.forget_addresses();
  std::vector<part_node> nodes(counts.size());
  for (task::trail::node_id id = 1; id < nodes.size(); ++id) {
    const task::trail::node& each = task::trail::node_at(id);
    // Acquire: pairs with the release in `add`.
    const node_kind kind = each.kind.load(std::memory_order_acquire);
    if (kind == node_kind::unfinished || each.result != id) continue;
    const std::uint64_t count = counts[id] - std::min(counts[id], id < earlier.size() ? earlier[id] : 0);
    if (kind == node_kind::tick && count == 0) continue;
    nodes[id] = {each.outer, kind, kind == node_kind::call ? placed(each.value) : each.value, count};
  }
  return nodes;
}

// An executable that was rebuilt meanwhile can still be read through its process.
telemetry::module_file still_readable(telemetry::module_file file) {
  if (!std::string_view(file.path.data()).ends_with(" (deleted)")) return file;
  file.path = {};
  ("/proc/" + std::to_string(::getpid()) + "/exe").copy(file.path.data(), file.path.size() - 1);
  return file;
}

std::vector<part_site> all_sites() {
  std::vector<part_site> sites(telemetry::site_count());
  for (std::size_t id = 1; id < sites.size(); ++id) {
    const telemetry::site_record& each = telemetry::site_of(static_cast<telemetry::site_id>(id));
    sites[id] = {std::string(each.file), each.line, std::string(each.name)};
  }
  return sites;
}

}  // namespace

struct recording::start {
  explicit start(unsigned hertz) : tick(start_sampling(hertz)) {}
  start(const start&) = delete;
  start& operator=(const start&) = delete;
  ~start() { stop_sampling(); }

  std::chrono::nanoseconds tick;
  clock::time_point time = clock::now();
  std::uint64_t wall_time = telemetry::wall_time();
  std::vector<std::uint64_t> counts;
  telemetry::report traffic;
  bool has_timeline = false;
};

recording::recording(unsigned hertz, bool with_timeline) : start_(std::make_unique<start>(hertz)) {
  start_->counts = read_counts();
  start_->traffic = traffic_so_far();
  start_->has_timeline = with_timeline;
  if (with_timeline && !task::trail::start_events()) throw std::bad_alloc();
}

recording::~recording() = default;

std::string recording::part() const {
  const clock::time_point end = clock::now();
  const std::vector<std::uint64_t> counts = read_counts();
  locale_part own;
  own.locale = process.locale;
  std::error_code ignored;
  own.directory = std::filesystem::current_path(ignored).string();
  own.tick_ns = nanoseconds_in(start_->tick);
  own.began = start_->wall_time;
  own.length_ns = nanoseconds_in(end - start_->time);
  for (const clock::time_point since : sampled_since()) {
    own.threadless_ns.push_back(nanoseconds_in(std::min(since, end) - start_->time));
  }
  own.traffic = traffic_since(start_->traffic);
  own.nodes = nodes_with(counts, start_->counts);
  if (start_->has_timeline) own.events = task::trail::events_so_far(own.dropped_events);
  for (std::uint32_t index = 0; index < loaded_modules.size(); ++index)
    own.modules.push_back(still_readable(loaded_modules[index]));
  own.sites = all_sites();
  return encode(own);
}

}  // namespace corbel::rt::profile
