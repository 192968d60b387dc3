// Gather and scatter without a plan: one pass checks the indices, and a second gives each to an aggregator.
#include <corbel/abi/aggregate.h>
#include <corbel/abi/gather.h>
#include <fmt/core.h>

#include <memory>
#include <optional>

#include "rt/array/index_array.hpp"
#include "rt/array/lifetime.hpp"
#include "rt/array/outcome.hpp"
#include "rt/array/statements.hpp"

namespace corbel::rt::array {
namespace {

// It travels as it is. A gather's operation is CORBEL_LOAD.
struct indexed_access {
  point_reader points;
  named_slice table;
  corbel_type type = 0;
  corbel_op op = 0;
};

// The message is a reader, and what to call the table.
corbel_status check_own_indices(const void* argument, std::size_t bytes, const corbel_share* own,
                                corbel_reply* /*reply*/, corbel_site /*site*/) noexcept {
  return attempt([&] {
    byte_reader request({static_cast<const char*>(argument), bytes});
    const auto points = request.value<point_reader>();
    on_all_workers(own->size(), own->site(), [&](corbel_range numbers) {
      by_dimension<std::int64_t> point{};
      for_each_element<1>(*own, numbers,
                          [&](std::span<const std::int64_t> at, const std::byte* index, std::byte* /*none*/) {
                            points.read(index, point);
                            if (points.table.number_of(point.data()) < 0)
                              points.throw_outside(point, at, request.rest(), own->site());
                          });
    });
  });
}

void aggregate_accesses(const indexed_access& what, const corbel_share& own, corbel_range numbers, corbel_site site) {
  corbel_aggregator* batches = nullptr;
  require_ok(corbel_aggregator_create(&batches, 0, site));
  const std::unique_ptr<corbel_aggregator, decltype(&corbel_aggregator_abandon)> owner(batches,
                                                                                       corbel_aggregator_abandon);
  const corbel_array table = handle_of(what.table.name);
  const corbel_selection* const chosen = &what.table.chosen;
  by_dimension<std::int64_t> point{};
  const auto give = [&](std::byte* value) {
    if (what.op == CORBEL_LOAD) return corbel_aggregate_array_get(batches, value, &table, chosen, point.data(), site);
    if (what.op == CORBEL_STORE) return corbel_aggregate_array_put(batches, &table, chosen, point.data(), value, site);
    return corbel_aggregate_array_atomic(batches, &table, chosen, point.data(), what.type, what.op, value, nullptr,
                                         nullptr, site);
  };
  for_each_element<2>(own, numbers,
                      [&](std::span<const std::int64_t> /*at*/, const std::byte* index, std::byte* value) {
                        what.points.read(index, point);
                        require_ok(give(value));
                      });
  require_ok(corbel_aggregator_flush(batches));
}

corbel_status access_own_indices(const void* argument, std::size_t bytes, const corbel_share* own,
                                 corbel_reply* /*reply*/, corbel_site site) noexcept {
  return attempt([&] {
    const auto what = byte_reader({static_cast<const char*>(argument), bytes}).value<indexed_access>();
    // Replicated indices are scattered once.
    if (what.op != CORBEL_LOAD && own->indices().is_replicated() && own->indices().holder(0) != process.locale) return;
    on_all_workers(own->size(), own->site(),
                   [&](corbel_range numbers) { aggregate_accesses(what, *own, numbers, site); });
  });
}

// Has the operands that are read name a clone of the written array, if they name that array.
class reading_first {
 public:
  reading_first(const held_array& written, std::array<named_slice*, 2> read) : site_(written.used_at()) {
    for (named_slice* const each : read) {
      if (bytes_of(each->name) != bytes_of(written.name())) continue;
      if (!copy_) copy_ = clone(written.name(), written.record().site);
      each->name = *copy_;
    }
  }
  reading_first(const reading_first&) = delete;
  reading_first& operator=(const reading_first&) = delete;
  // It can only fail once the job has stopped or lost a locale.
  ~reading_first() {
    if (copy_) corbel_array_destroy(handle_of(*copy_), telemetry::handle_of(site_));
  }

 private:
  std::optional<array_name> copy_;
  site_id site_;
};

void access_by_indices(bool is_gather, named_slice of_table, named_slice of_indices, named_slice of_list,
                       corbel_type type, corbel_op op, site_id site) {
  const held_slice table(of_table, site);
  const held_slice indices(of_indices, site);
  const held_slice list(of_list, site);
  require_same_elements(table, list, type, op);
  require_points(indices, table.indices.rank);
  require_beside(list, indices.indices, indices.describe(), is_gather);
  if (indices.indices.size() == 0) return;
  const point_reader points(indices, table.indices);
  on_owners_of(indices, nullptr, check_own_indices,
               fmt::format("{}{}, which has the indices {}", bytes_of(points), table.describe(),
                           describe_indices(table.indices)));

  const reading_first copy(is_gather ? list.array : table.array, {&of_indices, is_gather ? &of_table : &of_list});
  if (!is_gather) expose(table.array);
  const corbel_array_use values{handle_of(of_list.name), is_gather ? CORBEL_OUT : CORBEL_IN | CORBEL_NO_HALO,
                                &of_list.chosen};
  const indexed_access what{points, of_table, type, is_gather ? CORBEL_LOAD : op};
  on_owners_of(held_slice(of_indices, site), &values, access_own_indices, bytes_of(what));
}

}  // namespace
}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_array_gather(corbel_array list, const corbel_selection* list_selection, corbel_array table,
                                  const corbel_selection* table_selection, corbel_array indices,
                                  const corbel_selection* index_selection, corbel_site site) noexcept {
  return attempt("gather", [&] {
    statement mark;
    begin_assignment(mark, list, table, telemetry::id_of(site), indices);
    access_by_indices(true, {table, table_selection}, {indices, index_selection}, {list, list_selection}, 0,
                      CORBEL_STORE, telemetry::id_of(site));
  });
}

corbel_status corbel_array_scatter(corbel_array table, const corbel_selection* table_selection, corbel_array indices,
                                   const corbel_selection* index_selection, corbel_array list,
                                   const corbel_selection* list_selection, corbel_type type, corbel_op op,
                                   corbel_site site) noexcept {
  return attempt("scatter", [&] {
    statement mark;
    begin_assignment(mark, table, list, telemetry::id_of(site), indices);
    access_by_indices(false, {table, table_selection}, {indices, index_selection}, {list, list_selection}, type, op,
                      telemetry::id_of(site));
  });
}
