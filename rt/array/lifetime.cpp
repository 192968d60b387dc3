// Creating and destroying an array on every locale, down the tree.
#include "rt/array/lifetime.hpp"

#include <fmt/core.h>

#include <optional>

#include "rt/array/blueprint.hpp"
#include "rt/array/halo.hpp"
#include "rt/array/outcome.hpp"
#include "rt/array/statements.hpp"
#include "rt/array/storage.hpp"
#include "rt/base/log.hpp"
#include "rt/base/sized_struct.hpp"
#include "rt/base/sizes.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/call/body.hpp"
#include "rt/comm/call/remote.hpp"

namespace corbel::rt::array {
namespace {

byte_reader reader_of(const void* argument, std::size_t bytes) noexcept {
  return byte_reader({static_cast<const char*>(argument), bytes});
}

// A cell with no index has no halo either.
std::int64_t elements_in(const spread_record& record, const cell_place& cell) {
  const storage stored{record.indices, nullptr, record.element_bytes};
  std::int64_t elements = 1;
  for (std::size_t d = 0; d < record.indices.rank; ++d) {
    if (record.indices.dimensions[d].held_by(cell[d]) == 0) return 0;
  }
  for (std::size_t d = 0; d < record.indices.rank; ++d) {
    if (__builtin_mul_overflow(elements, stored.stored_along(d, cell[d]), &elements)) throw_too_large(record.site);
  }
  return elements;
}

// Returns how many elements this locale stores.
std::int64_t lay_out_cells(spread_record& record) {
  const layout& indices = record.indices;
  std::int64_t own = 0;
  indices.for_each_cell_of(process.locale, [&](const cell_place& cell) { own += elements_in(record, cell); });
  record.cell_offsets.clear();
  if (indices.table == nullptr || indices.is_replicated()) return own;

  cell_place counts{};
  std::ranges::transform(indices.all(), counts.begin(), [](const dimension& each) { return each.parts.cells; });
  std::vector<std::size_t> used(static_cast<std::size_t>(process.locales));
  for_each_place(std::span(counts).first(indices.rank), [&](const cell_place& cell) {
    std::size_t& of_owner = used[static_cast<std::size_t>(indices.owner_of(cell, 0))];
    record.cell_offsets.push_back(of_owner);
    of_owner += static_cast<std::size_t>(elements_in(record, cell)) * record.element_bytes;
  });
  if (std::ranges::max(record.cell_offsets) == 0) record.cell_offsets.clear();
  return own;
}

// The message is the name, the blueprint, where the contents come from, and their bytes or the twin's name.
corbel_status make_own_part(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt([&] {
    byte_reader request = reader_of(argument, bytes);
    const auto name = request.value<array_name>();
    spread_record& record = spread_arrays.entry_for(name);
    record.site = reply->site;
    read_blueprint(request, record);
    contents initial{request.value<contents::from>(), request.rest()};
    std::optional<held_array> twin;
    if (initial.source == contents::from::twin) {
      initial.twin = twin.emplace(request.value<array_name>(), reply->site).record().part;
    }
    record.parts.resize(static_cast<std::size_t>(process.locales));
    start_halo(record, initial.source == contents::from::fill);
    const std::int64_t elements = lay_out_cells(record);
    record.finder.prepare(
        {record.indices, record.cell_offsets.empty() ? nullptr : record.cell_offsets.data(), record.element_bytes});
    make_part(record, elements, initial);
    // Release: publishes the fields. From here on the array must be retired.
    record.generation.store(name.generation, std::memory_order_release);
    if (record.part != nullptr) reply->bytes.append(bytes_of(comm::to_global(record.part)));
  });
}

corbel_status note_part(void* parts, int locale, const void* data, std::size_t bytes) noexcept {
  return attempt([&] { static_cast<corbel_gptr*>(parts)[locale] = reader_of(data, bytes).value<corbel_gptr>(); });
}

corbel_status learn_parts(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return attempt([&] {
    byte_reader request = reader_of(argument, bytes);
    spread_record& record = spread_arrays.entry_for(request.value<array_name>());
    for (corbel_gptr& part : record.parts) part = request.value<corbel_gptr>();
    if (record.indices.table != nullptr)
      record.indices.table->is_known_everywhere.store(true, std::memory_order_relaxed);
  });
}

corbel_status retire_own_part(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return attempt([&] {
    const auto name = reader_of(argument, bytes).value<array_name>();
    if (spread_record* const record = spread_arrays.find(name)) retire(*record, name.generation);
  });
}

// The slot is still the array's. A locale that failed to make its part has none.
corbel_status free_own_part(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return attempt([&] {
    spread_record& record = spread_arrays.entry_for(reader_of(argument, bytes).value<array_name>());
    free_part(record);
    record.halo.reset();
    record.cell_offsets = {};
  });
}

corbel_status reuse_slot(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return attempt([&] { spread_arrays.give_back(reader_of(argument, bytes).value<array_name>()); });
}

corbel_status destroy_for_another(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt([&] { destroy_local(reader_of(argument, bytes).value<array_name>(), reply->site); });
}

corbel_status clone_for_another(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt(
      [&] { reply->bytes.append(bytes_of(clone(reader_of(argument, bytes).value<array_name>(), reply->site))); });
}

corbel_status take_name(void* name, int /*locale*/, const void* data, std::size_t bytes) noexcept {
  return attempt([&] { *static_cast<array_name*>(name) = reader_of(data, bytes).value<array_name>(); });
}

void on_all(const comm::call& what, corbel_receive_fn receive = nullptr, void* context = nullptr) {
  require_ok(comm::on_range(0, process.locales, what, receive, context));
}

void free_on_creator(const array_name& name, corbel_remote_fn body, site_id site, site_id array) {
  require_ok(comm::free_on_range(static_cast<int>(name.creator), 1, {body, bytes_of(name), site, array}));
}

// Two passes: a locale that has not yet heard of the end may still put to any part.
void destroy_spread(const array_name& name, site_id site, site_id array) {
  require_ok(comm::free_on_range(0, process.locales, {retire_own_part, bytes_of(name), site, array}));
  require_ok(comm::free_on_range(0, process.locales, {free_own_part, bytes_of(name), site, array}));
  free_on_creator(name, reuse_slot, site, array);
}

// Two passes: each locale makes its part, then each learns where the others' are. After that no access needs to ask.
array_name create_spread(const layout& indices, element_kind kind, const contents& initial, site_id site) {
  require_ok(comm::may_call_all(site));
  if (std::int64_t bytes = 0; __builtin_mul_overflow(indices.size(), kind.bytes, &bytes)) throw_too_large(site);
  statement mark;
  if (task::trail::is_profiling()) {
    const bool is_clone = initial.source == contents::from::twin;
    const site_id twin =
        is_clone ? variable_of(byte_reader(initial.bytes).value<array_name>()) : telemetry::unknown_site;
    mark.begin(statement_kind::creation, site, {&site, 1}, {&twin, 1});
  }
  const array_name name = spread_arrays.new_name(site);
  try {
    byte_writer first;
    write_blueprint(first.value(name), indices, kind.bytes, kind.objects);
    first.value(initial.source).raw(initial.bytes);
    std::vector<corbel_gptr> parts(static_cast<std::size_t>(process.locales));
    on_all({make_own_part, first.view(), site, site}, note_part, parts.data());

    byte_writer second;
    second.value(name);
    for (const corbel_gptr& part : parts) second.value(part);
    on_all({learn_parts, second.view(), site, site});
  } catch (...) {
    destroy_spread(name, site, site);
    throw;
  }
  return name;
}

[[noreturn]] void refuse_array(site_id site, std::string_view problem) {
  throw failure(CORBEL_BAD_ARGUMENT, fmt::format("{} at {} cannot be made: {}", describe_array(site),
                                                 telemetry::describe_site(site), problem));
}

}  // namespace

array_name create(const layout& indices, element_kind kind, const contents& initial, site_id site) {
  if (kind.bytes == 0) refuse_array(site, "its elements must have at least one byte");
  layout dense = indices;
  by_dimension<corbel_range> box{};
  for (std::size_t d = 0; d < dense.rank; ++d) {
    progression& along = dense.dimensions[d].indices;
    if (along.count > 1 && along.pace != 1) {
      refuse_array(site, "its domain has a stride. Make it over the whole domain, and use a strided slice of it.");
    }
    along.pace = 1;
    box[d] = along.bounds();
  }
  if (dense.has_halo() && kind.objects != nullptr && kind.objects->pack == nullptr) {
    refuse_array(site, "it has a halo, and its elements cannot travel. Specialise corbel::serializer for them.");
  }
  if (dense.is_local != 0 && dense.first_cell == process.locale) {
    return create_local(std::span(box).first(dense.rank), dense.size(), kind, initial, site);
  }
  dense.is_local = 0;
  return create_spread(dense, kind, initial, site);
}

array_name clone(const array_name& source, site_id site) {
  if (is_foreign(source)) {
    array_name made{};
    require_ok(comm::on_range(static_cast<int>(source.creator), 1, {clone_for_another, bytes_of(source), site},
                              take_name, &made));
    return made;
  }
  const held_array original(source, site);
  const array_record& record = original.record();
  if (record.objects != nullptr && record.objects->clone == nullptr) {
    throw original.misuse(CORBEL_BAD_ARGUMENT, "the elements of " + original.describe() + " cannot be copied");
  }
  if (telemetry::site_of(site).name.empty()) {
    // A site's name is followed by a zero byte.
    const char* const name = telemetry::site_of(record.site).name.data();  // NOLINT(*-stringview-data-usage)
    site = telemetry::id_of(corbel_site_named(telemetry::handle_of(site), name));
  }
  return create(original.indices(), {record.element_bytes, record.objects},
                {contents::from::twin, bytes_of(source), record.part}, site);
}

void destroy(const array_name& name, site_id site) {
  if (const array_record* const resident = find_array(resident_name(name))) [[unlikely]] {
    fatal({"the scope of ", describe_array(resident->site), " ended while it was resident on the GPUs\n  created at ",
           telemetry::describe_site(resident->site), "\n  End its gpu_residence before it is freed or replaced."});
  }
  if (is_local(name)) {
    if (was_made_here(name)) [[likely]]
      return destroy_local(name, site);
    return free_on_creator(name, destroy_for_another, site, telemetry::unknown_site);
  }
  const spread_record* const record = spread_arrays.find(name);
  if (record == nullptr) throw_not_alive(name, site);
  require_ok(comm::may_free_on_all(site));
  const site_id made_at = record->site;
  statement mark;
  if (task::trail::is_profiling()) mark.begin(statement_kind::destruction, site, {&made_at, 1});
  destroy_spread(name, site, made_at);
}

}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_array_create(corbel_array* array, const corbel_domain* domain, size_t element_bytes,
                                  const void* fill, corbel_site site) noexcept {
  *array = {};
  return attempt("making an array", [&] {
    const contents initial{contents::from::fill, {static_cast<const char*>(fill), fill != nullptr ? element_bytes : 0}};
    *array = handle_of(create(layout_of(domain), {element_bytes, nullptr}, initial, telemetry::id_of(site)));
  });
}

corbel_status corbel_array_create_objects(corbel_array* array, const corbel_domain* domain,
                                          const corbel_object_type* type, const void* argument, size_t bytes,
                                          corbel_site site) noexcept {
  *array = {};
  return attempt("making an array", [&] {
    if (!corbel::rt::is_understood(type))
      refuse_array(telemetry::id_of(site), std::string("its type of object ") + corbel::rt::not_understood);
    if (type->build == nullptr || type->destroy == nullptr || (type->pack == nullptr) != (type->unpack == nullptr) ||
        (argument == nullptr && bytes != 0)) {
      refuse_array(telemetry::id_of(site), "its type of object lacks a function, or its argument is null");
    }
    corbel::rt::require_possible_size("the argument of an array's objects", bytes);
    const contents initial{contents::from::fill, {static_cast<const char*>(argument), bytes}};
    *array = handle_of(create(layout_of(domain), {type->element_bytes, type}, initial, telemetry::id_of(site)));
  });
}

corbel_status corbel_array_clone(corbel_array* array, corbel_array source, corbel_site site) noexcept {
  *array = {};
  return attempt("cloning an array", [&] { *array = handle_of(clone(name_of(source), telemetry::id_of(site))); });
}
