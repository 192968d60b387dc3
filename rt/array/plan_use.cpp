// A gather or a scatter by a plan. All pack before any unpacks, so the two arrays may overlap.
#include <fmt/core.h>

#include "rt/array/combine.hpp"
#include "rt/array/exchange.hpp"
#include "rt/array/index_plan.hpp"
#include "rt/array/locate.hpp"
#include "rt/array/outcome.hpp"
#include "rt/array/statements.hpp"
#include "rt/comm/access/rma.hpp"
#include "rt/comm/call/body.hpp"
#include "rt/comm/call/remote.hpp"

namespace corbel::rt::array {
namespace {

// It travels as it is. For unpacking, the buffer of each locale from `lowest` follows.
struct plan_step {
  comm::global_name plan;
  named_slice array;  // the one that this step packs or unpacks
  write_number write;
  corbel_type type;
  corbel_op op;
  std::int32_t lowest;
  std::int32_t is_gather;

  [[nodiscard]] bool uses(const plan_link& link) const noexcept {
    return is_gather != 0 ? link.gathers : link.scatters;
  }

  // Null if this locale has no such side.
  [[nodiscard]] plan_side* side(bool of_table) const noexcept {
    plan_record* const record = index_plans.find(plan);
    if (record == nullptr) return nullptr;
    std::optional<plan_side>& found = of_table ? record->table : record->list;
    return found ? &*found : nullptr;
  }
};

void find_places(plan_side& side, const held_array& array, const corbel_selection& chosen) {
  const corbel_domain domain = domain_of(array.indices());
  std::string wanted = byte_writer().value(domain).value(chosen).take();
  if (side.places_in == wanted) return;
  side.places_in.clear();
  side.places.resize(side.numbers.size());
  element_finder finder;
  finder.prepare(storage_of(array));
  const divider element_bytes(static_cast<std::int64_t>(array.record().element_bytes));
  on_all_workers(std::ssize(side.numbers), array.used_at(), [&](corbel_range entries) {
    for (auto entry = static_cast<std::size_t>(entries.first); std::cmp_less(entry, entries.last); ++entry) {
      element_spot spot{};
      if (!find_element(finder, &chosen, side.domain.point_of(side.numbers[entry]).data(), spot) ||
          spot.owner != process.locale) {
        throw array.misuse(CORBEL_BAD_ARGUMENT, array.describe(&chosen) + " is not aligned with the plan");
      }
      side.places[entry] = spot.offset / element_bytes;
    }
  });
  side.places_in = std::move(wanted);
}

// Calls `visit(combine, slot, the places of its entries)` for a link's slots, which it numbers from 0.
template <class Visit>
void for_each_slot(const plan_step& step, const plan_side& side, const plan_link& link, const held_array& array,
                   Visit visit) {
  on_all_workers(static_cast<std::int64_t>(link.count), array.used_at(), [&](corbel_range slots) {
    with_combiner(step.type, step.op, array.record().element_bytes, [&](auto combine) {
      const std::int64_t* const places = side.places.data();
      const std::size_t* const starts = side.starts.empty() ? nullptr : side.starts.data() + link.first;
      const std::size_t first = link.first;
      const Visit own = visit;
      for (auto slot = static_cast<std::size_t>(slots.first); std::cmp_less(slot, slots.last); ++slot) {
        own(combine, slot,
            starts == nullptr ? std::span(places + first + slot, 1)
                              : std::span(places + starts[slot], places + starts[slot + 1]));
      }
    });
  });
}

corbel_status pack_own_side(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt([&] {
    const auto step = byte_reader({static_cast<const char*>(argument), bytes}).value<plan_step>();
    plan_side* const side = step.side(step.is_gather != 0);
    if (side == nullptr) return;
    const held_array array(step.array.name, reply->site);
    find_places(*side, array, step.array.chosen);
    side->buffer.resize(side->slots() * array.record().element_bytes);
    const plan_link* packed = nullptr;
    for (const plan_link& link : side->links) {
      // The copies of a replicated table share one stretch.
      if (!step.uses(link) || (packed != nullptr && packed->first == link.first)) continue;
      packed = &link;
      std::byte* const stretch = &side->buffer[link.first * array.record().element_bytes];
      for_each_slot(
          step, *side, link, array,
          [stretch, part = array.record().part](auto combine, std::size_t slot, std::span<const std::int64_t> places) {
            const std::size_t size = combine.bytes;
            std::memcpy(stretch + slot * size, part + static_cast<std::size_t>(places[0]) * size, size);
            for (const std::int64_t place : places.subspan(1))
              combine(stretch + slot * size, part + static_cast<std::size_t>(place) * size);
          });
    }
    reply->bytes.append(bytes_of(comm::to_global(side->buffer.data())));
  });
}

// Where each link's stretch can be read: in the peer's buffer if that is mapped, and otherwise in this side's.
std::vector<const std::byte*> fetch_stretches(const plan_step& step, plan_side& side, const held_array& array,
                                              std::string_view buffers) {
  const array_record& record = array.record();
  std::vector<const std::byte*> stretches(side.links.size());
  transfer_plan peers;
  for (const plan_link& link : side.links) {
    if (!step.uses(link)) continue;
    peers[link.peer].peer = link.peer;
    if (link.peer != process.locale) side.buffer.resize(side.slots() * record.element_bytes);
  }
  for_each_transfer(peers, array.used_at(), [&](const transfer& with) {
    const auto link = std::ranges::lower_bound(side.links, with.peer, {}, &plan_link::peer);
    const auto buffer =
        byte_reader(buffers.substr(static_cast<std::size_t>(with.peer - step.lowest) * sizeof(corbel_gptr)))
            .value<corbel_gptr>();
    const corbel_gptr from =
        comm::advance(buffer, static_cast<std::ptrdiff_t>(link->peer_first * record.element_bytes));
    const std::size_t bytes = link->count * record.element_bytes;
    std::byte* found = comm::route_to(from, bytes).mapped;
    if (found != nullptr) {
      comm::count_access(telemetry::operation::get, from, bytes, array.used_at(), record.site);
    } else {
      found = &side.buffer[link->first * record.element_bytes];
      require_ok(comm::get(found, from, bytes, array.used_at(), record.site));
    }
    stretches[static_cast<std::size_t>(link - side.links.begin())] = found;
  });
  return stretches;
}

corbel_status unpack_own_side(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt([&] {
    byte_reader request({static_cast<const char*>(argument), bytes});
    const auto step = request.value<plan_step>();
    plan_side* const side = step.side(step.is_gather == 0);
    if (side == nullptr && step.write == 0) return;
    const held_array array(step.array.name, reply->site);
    carry_out(array, {.write = step.write});
    if (side == nullptr) return;
    find_places(*side, array, step.array.chosen);
    const std::vector<const std::byte*> stretches = fetch_stretches(step, *side, array, request.rest());
    // One link after the other, since two may have the same element.
    for (std::size_t each = 0; each < stretches.size(); ++each) {
      if (stretches[each] == nullptr) continue;
      for_each_slot(step, *side, side->links[each], array,
                    [stretch = stretches[each], part = array.record().part](auto combine, std::size_t slot,
                                                                            std::span<const std::int64_t> places) {
                      const std::size_t size = combine.bytes;
                      for (const std::int64_t place : places)
                        combine(part + static_cast<std::size_t>(place) * size, stretch + slot * size);
                    });
    }
  });
}

void pack_and_unpack(const corbel_index_plan& plan, plan_step step, const held_slice& from, const held_slice& to) {
  const site_id site = to.array.used_at();
  struct buffer_list {
    int lowest;
    std::vector<corbel_gptr> by_locale;
  } buffers{plan.locales.lowest, std::vector<corbel_gptr>(static_cast<std::size_t>(plan.locales.count()))};
  const auto note_buffer = [](void* context, int locale, const void* data, std::size_t bytes) noexcept {
    auto& all = *static_cast<buffer_list*>(context);
    return attempt([&] {
      all.by_locale[static_cast<std::size_t>(locale - all.lowest)] =
          byte_reader({static_cast<const char*>(data), bytes}).value<corbel_gptr>();
    });
  };
  step.array = from.named;
  require_ok(comm::on_range(plan.locales.lowest, plan.locales.count(),
                            {pack_own_side, bytes_of(step), site, from.array.record().site}, note_buffer, &buffers));

  const numbered_write writing(to.array);
  step.array = to.named;
  step.write = writing.number();
  const locale_span told = step.write != 0 ? plan.locales.with(to.array.indices().owners()) : plan.locales;
  byte_writer request;
  request.value(step);
  for (const corbel_gptr& buffer : buffers.by_locale) request.value(buffer);
  require_ok(comm::on_range(told.lowest, told.count(), {unpack_own_side, request.view(), site, to.array.record().site},
                            nullptr, nullptr));
}

void use_plan(corbel_index_plan* plan, bool is_gather, const named_slice& of_table, const named_slice& of_list,
              corbel_type type, corbel_op op, site_id site) {
  if (plan == nullptr) {
    throw failure(CORBEL_BAD_ARGUMENT, fmt::format("a plan that is null, or was moved from, was used at {}",
                                                   telemetry::describe_site(site)));
  }
  const held_slice table(of_table, site);
  const held_slice list(of_list, site);
  require_same_elements(table, list, type, op);
  require_beside(table, plan->table, "the plan's domain", !is_gather);
  require_beside(list, plan->list, "the plan's array of indices", is_gather);
  if (plan->list.size() == 0) return;
  // Acquire and release: it is a lock that nobody waits for.
  if (plan->is_in_use.exchange(true, std::memory_order_acquire)) {
    throw failure(CORBEL_BAD_STATE, fmt::format("the plan made at {} was used at {} while another task was using it\n"
                                                "  Give each task its own, or have them take turns.",
                                                telemetry::describe_site(plan->site), telemetry::describe_site(site)));
  }
  const auto release = [](corbel_index_plan* used) { used->is_in_use.store(false, std::memory_order_release); };
  const std::unique_ptr<corbel_index_plan, decltype(release)> turn(plan);
  pack_and_unpack(*plan, {plan->name, {}, 0, type, op, plan->locales.lowest, is_gather ? 1 : 0},
                  is_gather ? table : list, is_gather ? list : table);
}

}  // namespace
}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_index_plan_gather(corbel_index_plan* plan, corbel_array list,
                                       const corbel_selection* list_selection, corbel_array table,
                                       const corbel_selection* table_selection, corbel_site site) noexcept {
  return attempt("gather", [&] {
    statement mark;
    begin_assignment(mark, list, table, telemetry::id_of(site));
    use_plan(plan, true, {table, table_selection}, {list, list_selection}, 0, CORBEL_STORE, telemetry::id_of(site));
  });
}

corbel_status corbel_index_plan_scatter(corbel_index_plan* plan, corbel_array table,
                                        const corbel_selection* table_selection, corbel_array list,
                                        const corbel_selection* list_selection, corbel_type type, corbel_op op,
                                        corbel_site site) noexcept {
  return attempt("scatter", [&] {
    statement mark;
    begin_assignment(mark, table, list, telemetry::id_of(site));
    use_plan(plan, false, {table, table_selection}, {list, list_selection}, type, op, telemetry::id_of(site));
  });
}
