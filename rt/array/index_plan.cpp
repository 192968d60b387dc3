// Making a plan: each owner of indices sorts them, and sends each owner of the table those that are its. And freeing
// it.
#include "rt/array/index_plan.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "rt/array/exchange.hpp"
#include "rt/array/outcome.hpp"
#include "rt/comm/call/direct.hpp"
#include "rt/comm/permission.hpp"

namespace corbel::rt::array {

constinit comm::name_table<plan_record> index_plans;

namespace {

struct wanted_element {
  int owner;
  std::int64_t in_table;
  std::int64_t in_list;

  auto operator<=>(const wanted_element&) const = default;
};

// The numbers of the table's elements follow.
struct link_offer {
  comm::global_name plan;
  numbering table;
  plan_link link;  // as the table side will have it, except for `first`
};

// Calls `change(record)`. Even if that fails, the record can be found and freed.
template <class Change>
void change_plan(const comm::global_name& name, Change change) {
  plan_record& record = index_plans.entry_for(name);
  // Release, and an exchange so that each writer's is seen: `find` then has all that they did.
  record.generation.exchange(name.generation, std::memory_order_acq_rel);
  change(record);
  record.generation.exchange(name.generation, std::memory_order_acq_rel);
}

corbel_status accept_link(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt([&] {
    byte_reader request({static_cast<const char*>(argument), bytes});
    auto offer = request.value<link_offer>();
    const std::string_view numbers = request.raw(offer.link.count * sizeof(std::int64_t));
    change_plan(offer.plan, [&](plan_record& record) {
      plan_side& side = record.table ? *record.table : record.table.emplace(offer.table, reply->site);
      offer.link.first = side.numbers.size();
      side.numbers.resize(offer.link.first + offer.link.count);
      std::memcpy(&side.numbers[offer.link.first], numbers.data(), numbers.size());
      side.links.insert(std::ranges::upper_bound(side.links, offer.link.peer, {}, &plan_link::peer), offer.link);
    });
    reply->bytes.append(bytes_of(offer.link.first));
  });
}

void offer_link(const link_offer& offer, std::span<const std::int64_t> numbers, plan_link& own, site_id site,
                site_id array) {
  if (own.peer != process.locale) comm::require_permission(own.peer);
  byte_writer request;
  request.value(offer).raw({reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
  const auto receive = [](void* first, int /*locale*/, const void* data, std::size_t bytes) noexcept {
    return attempt([&] {
      *static_cast<std::size_t*>(first) = byte_reader({static_cast<const char*>(data), bytes}).value<std::size_t>();
    });
  };
  require_ok(comm::call_and_wait(comm::run_as::handler, own.peer, {accept_link, request.view(), site, array},
                                 {receive, &own.peer_first}));
}

heap_vector<wanted_element> sorted_elements(const corbel_share& own, const point_reader& points, const layout& table,
                                            const plan_side& side) {
  heap_vector<wanted_element> wanted(side.numbers.get_allocator());
  wanted.reserve(static_cast<std::size_t>(own.size()));
  by_dimension<std::int64_t> point{};
  for_each_element<1>(
      own, {0, own.size()}, [&](std::span<const std::int64_t> at, const std::byte* index, std::byte* /*none*/) {
        points.read(index, point);
        const std::int64_t number = points.table.number_of(point.data());
        if (number < 0) points.throw_outside(point, at, "the plan's domain, " + describe_indices(table), own.site());
        cell_place cell{};
        for (std::size_t d = 0; d < table.rank; ++d) {
          const dimension& along = table.dimensions[d];
          cell[d] = along.parts.cell_of(along.indices.position(along.indices.ordinal_of(point[d])));
        }
        wanted.push_back({table.owner_of(cell, process.locale), number, side.domain.number_of(at.data())});
      });
  std::sort(wanted.begin(), wanted.end());
  return wanted;
}

// Returns the table's number for each slot.
heap_vector<std::int64_t> make_slots(plan_side& side, std::span<const wanted_element> wanted, bool scatters) {
  heap_vector<std::int64_t> in_table(side.numbers.get_allocator());
  side.numbers.reserve(wanted.size());
  for (const wanted_element& each : wanted) {
    if (side.links.empty() || side.links.back().peer != each.owner) {
      side.links.push_back({each.owner, true, scatters, in_table.size(), 0, 0});
    }
    if (in_table.empty() || in_table.back() != each.in_table) {
      in_table.push_back(each.in_table);
      side.starts.push_back(side.numbers.size());
      ++side.links.back().count;
    }
    side.numbers.push_back(each.in_list);
  }
  side.starts.push_back(wanted.size());
  if (in_table.size() == wanted.size()) side.starts.clear();
  side.starts.shrink_to_fit();
  return in_table;
}

// The message is the plan's name, a reader and the table's layout.
corbel_status plan_own_indices(const void* argument, std::size_t bytes, const corbel_share* own,
                               corbel_reply* /*reply*/, corbel_site /*site*/) noexcept {
  return attempt([&] {
    byte_reader request({static_cast<const char*>(argument), bytes});
    const auto name = request.value<comm::global_name>();
    const auto points = request.value<point_reader>();
    const layout table = read_layout(request);
    plan_side side(numbering(own->indices()), own->site());
    const bool scatters = !own->indices().is_replicated() || own->indices().holder(0) == process.locale;
    const heap_vector<std::int64_t> in_table = make_slots(side, sorted_elements(*own, points, table, side), scatters);
    if (table.is_replicated()) {
      const plan_link read = side.links.front();
      side.links.clear();
      for (int copy = 0; copy < table.copies; ++copy) {
        const int holder = table.holder(copy);
        if (scatters || holder == read.peer)
          side.links.push_back({holder, holder == read.peer, scatters, 0, read.count, 0});
      }
    }
    transfer_plan peers;
    for (const plan_link& link : side.links) peers[link.peer].peer = link.peer;
    const site_id array = held_array(points.indices.name, own->site()).record().site;
    for_each_transfer(peers, own->site(), [&](const transfer& with) {
      plan_link& link = *std::ranges::lower_bound(side.links, with.peer, {}, &plan_link::peer);
      offer_link({name, points.table, {process.locale, link.gathers, link.scatters, 0, link.count, link.first}},
                 std::span(in_table).subspan(link.first, link.count), link, own->site(), array);
    });
    change_plan(name, [&](plan_record& record) { record.list.emplace(std::move(side)); });
  });
}

corbel_status free_own_sides(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return attempt([&] {
    plan_record* const record =
        index_plans.find(byte_reader({static_cast<const char*>(argument), bytes}).value<comm::global_name>());
    if (record == nullptr) return;
    record->list.reset();
    record->table.reset();
    // Release: the next plan in this record comes after that.
    record->generation.store(0, std::memory_order_release);
  });
}

void free_sides(const corbel_index_plan& plan) {
  require_ok(
      comm::free_on_range(plan.locales.lowest, plan.locales.count(), {free_own_sides, bytes_of(plan.name), plan.site}));
  index_plans.give_back(plan.name);
}

std::unique_ptr<corbel_index_plan> make_plan(const layout& table, const held_slice& indices, site_id site) {
  require_points(indices, table.rank);
  locale_span locales{process.locale, process.locale};
  if (indices.indices.size() != 0) locales = indices.indices.owners();
  if (indices.indices.size() != 0 && table.size() != 0) locales = locales.with(table.owners());
  // Or else a failure could not be undone.
  if (!locales.is_only(process.locale)) require_ok(comm::may_call_all(site));
  std::unique_ptr<corbel_index_plan> plan(
      new corbel_index_plan{index_plans.new_name(site), site, table, indices.indices, locales});
  try {
    byte_writer request;
    write_layout(request.value(plan->name).value(point_reader(indices, table)), table);
    on_owners_of(indices, nullptr, plan_own_indices, request.view());
  } catch (...) {
    free_sides(*plan);
    throw;
  }
  return plan;
}

}  // namespace
}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_index_plan_create(corbel_index_plan** plan, const corbel_domain* table, corbel_array indices,
                                       const corbel_selection* index_selection, corbel_site site) noexcept {
  if (plan == nullptr) return fail(CORBEL_BAD_ARGUMENT, "corbel_index_plan_create: `plan` is null");
  *plan = nullptr;
  return attempt("making a plan", [&] {
    const site_id where = telemetry::id_of(site);
    *plan = make_plan(layout_of(table), held_slice({indices, index_selection}, where), where).release();
  });
}

corbel_status corbel_index_plan_destroy(corbel_index_plan* plan) noexcept {
  if (plan == nullptr) return CORBEL_OK;
  const std::unique_ptr<corbel_index_plan> owned(plan);
  return attempt("freeing a plan", [&] {
    if (!plan->locales.is_only(process.locale)) require_ok(comm::may_free_on_all(plan->site));
    free_sides(*plan);
  });
}
