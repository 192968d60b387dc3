// A view's base is where the element with all indices zero would be. That may lie outside any object, or wrap round, so
// it is worked out as a number.
#include "rt/array/view.hpp"

#include <fmt/core.h>

#include <optional>

#include "rt/array/halo.hpp"
#include "rt/array/outcome.hpp"
#include "rt/array/segments.hpp"
#include "rt/array/storage.hpp"

namespace corbel::rt::array {
namespace {

void shift_to_zero(corbel_view& view, const std::byte* element, std::span<const std::int64_t> its_indices) noexcept {
  auto base = reinterpret_cast<std::uintptr_t>(element);
  for (std::size_t d = 0; d < its_indices.size(); ++d) {
    base -= static_cast<std::uintptr_t>(its_indices[d]) * static_cast<std::uintptr_t>(view.strides[d]);
  }
  view.base = reinterpret_cast<void*>(base);
}

void view_local(corbel_view& view, const local_record& array) noexcept {
  by_dimension<std::int64_t> firsts{};
  std::uint64_t stride = array.element_bytes;
  for (std::size_t d = array.rank; d-- > 0;) {
    view.strides[d] = static_cast<std::int64_t>(stride);
    view.indices[d] = array.indices[d];
    view.halo[d] = 0;
    firsts[d] = array.indices[d].first;
    stride *= static_cast<std::uint64_t>(array.indices[d].last - array.indices[d].first);
  }
  view.advance = 0;
  shift_to_zero(view, array.part, std::span(firsts).first(array.rank));
}

void view_nothing(corbel_view& view, const held_array& array, const selection& chosen) noexcept {
  view = {};
  for (std::size_t d = 0; d < chosen.rank(); ++d) {
    view.indices[d] = {chosen[d].first, chosen[d].first};
    view.strides[d] = static_cast<std::int64_t>(array.record().element_bytes);
  }
}

void prepare_for(const held_array& array, int intent) {
  require_intent(intent);
  if (writes(intent)) expose(array);
  if (reads_halo(intent)) carry_out(array, {.refresh = 1});
}

// The ordinals of this locale's first element of the slice, if it has any. Throws unless they are all in one tile.
std::optional<by_dimension<std::int64_t>> only_tile_of(const held_array& array, const selection& chosen) {
  const layout slice = layout_of(array.indices(), chosen);
  std::optional<by_dimension<std::int64_t>> found;
  slice.for_each_cell_of(process.locale, [&](const cell_place& cell) {
    by_dimension<std::int64_t> ordinals{};
    bool is_only = !found;
    for (std::size_t d = 0; d < slice.rank; ++d) {
      const segment_list own = segments_in({&slice.dimensions[d], cell[d]});
      if (own.empty()) return;
      ordinals[d] = own.front().first;
      is_only = is_only && own.size() == 1;
    }
    if (!is_only) {
      throw array.misuse(
          CORBEL_BAD_ARGUMENT,
          fmt::format("locale {} has several tiles of {}, and a view shows one", process.locale, array.describe()),
          "Use a loop over its domain, a slice within one tile, or storage().");
    }
    found = ordinals;
  });
  return found;
}

}  // namespace

void require_intent(int intent) {
  if ((intent & CORBEL_INOUT) == 0 || (intent & ~(CORBEL_INOUT | CORBEL_NO_HALO)) != 0) [[unlikely]] {
    throw failure(CORBEL_BAD_ARGUMENT, "an intent must be CORBEL_IN, CORBEL_OUT or CORBEL_INOUT");
  }
}

void view_at(corbel_view& view, const held_array& array, const selection& chosen,
             const by_dimension<std::int64_t>& ordinals, int intent) noexcept {
  const storage stored = storage_of(array);
  by_dimension<std::int64_t> in_array{};
  for (std::size_t d = 0, own = 0; d < chosen.array_rank; ++d) {
    in_array[d] = chosen.along[d].position(chosen.keeps(d) ? ordinals[own++] : 0);
  }
  const cell_place cell = stored.cell_of(in_array);
  const by_dimension<std::int64_t> strides = stored.strides_in(cell);
  by_dimension<std::int64_t> indices{};
  std::size_t own = 0;
  for (std::size_t d = 0; d < chosen.array_rank; ++d) {
    if (!chosen.keeps(d)) continue;
    const dimension met = chosen.met_in(stored.indices, d);
    const progression& along = met.indices;
    const corbel_range tile = along.ordinals_at(met.parts.tile_at(cell[d], along.position(ordinals[own])));
    const std::int64_t scale = along.pace == along.step ? 1 : along.pace / along.step;
    view.strides[own] = strides[d] * scale;
    view.indices[own] = {along.index(tile.first), along.index(tile.last - 1) + 1};
    view.halo[own] = reads_halo(intent) && met.parts.halo != 0 ? met.parts.halo / scale : 0;
    indices[own] = along.index(ordinals[own]);
    ++own;
  }
  view.advance = 0;
  shift_to_zero(view, array.record().part + stored.offset_of(cell, in_array), std::span(indices).first(own));
}

bool view_uncut(corbel_view& view, const held_array& array, const corbel_range* indices, int intent) noexcept {
  const storage stored = storage_of(array);
  auto base = reinterpret_cast<std::uintptr_t>(array.record().part);
  std::uint64_t stride = stored.element_bytes;
  cell_place cell;
  for (std::size_t d = stored.indices.rank; d-- > 0;) {
    const auto& [along, parts] = stored.indices.dimensions[d];
    corbel_range tile{0, along.count};
    cell[d] = 0;
    if (parts.cells > 1) {
      if (parts.is_cyclic()) return false;
      cell[d] = parts.cell_of(along.at + (indices[d].first - along.first));
      tile = along.ordinals_at(parts.run_of(cell[d]));
    }
    const auto halo = static_cast<std::uint64_t>(parts.halo);
    view.strides[d] = static_cast<std::int64_t>(stride);
    view.indices[d] = {along.first + tile.first, along.first + tile.last};
    view.halo[d] = reads_halo(intent) ? parts.halo : 0;
    base -= (static_cast<std::uint64_t>(along.first + tile.first) - halo) * stride;
    stride *= static_cast<std::uint64_t>(tile.last - tile.first) + 2 * halo;
  }
  view.base = reinterpret_cast<void*>(base + static_cast<std::uintptr_t>(stored.start_of(cell)));
  view.advance = 0;
  return true;
}

}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_array_view(corbel_array array, const corbel_selection* selection, int intent, corbel_view* view,
                                corbel_site site) noexcept {
  return attempt("a view of an array", [&] {
    const array_name name = name_of(array);
    const local_record* const local = is_local(name) && is_whole(selection) ? local_arrays.find(name) : nullptr;
    if (local != nullptr) {
      require_intent(intent);
      return view_local(*view, *local);
    }
    const held_array held(name, telemetry::id_of(site));
    const auto chosen = selection_of(held.indices(), selection);
    const auto first = only_tile_of(held, chosen);
    prepare_for(held, intent);
    first ? view_at(*view, held, chosen, *first, intent) : view_nothing(*view, held, chosen);
  });
}

corbel_status corbel_array_storage(corbel_array array, int intent, corbel_view* view, corbel_site site) noexcept {
  return attempt("a view of an array", [&] {
    const held_array held(name_of(array), telemetry::id_of(site));
    const storage stored = storage_of(held);
    if (stored.cell_offsets != nullptr) {
      throw held.misuse(CORBEL_BAD_ARGUMENT, "the tiles of " + held.describe() + " are not stored as one box",
                        "Take a view of a slice within one tile.");
    }
    prepare_for(held, intent);
    *view = {};
    std::fill_n(view->strides, stored.indices.rank, static_cast<std::int64_t>(stored.element_bytes));
    stored.indices.for_each_cell_of(process.locale, [&](const cell_place& cell) {
      for (std::size_t d = 0; d < stored.indices.rank; ++d) {
        if (stored.indices.dimensions[d].held_by(cell[d]) == 0) return;
      }
      const by_dimension<std::int64_t> strides = stored.strides_in(cell);
      std::byte* first = held.record().part;
      for (std::size_t d = 0; d < stored.indices.rank; ++d) {
        const dimension& along = stored.indices.dimensions[d];
        view->strides[d] = strides[d];
        view->indices[d] = {0, along.held_by(cell[d])};
        view->halo[d] = reads_halo(intent) ? along.parts.halo : 0;
        first += along.parts.halo * strides[d];
      }
      view->base = first;
    });
  });
}

corbel_status corbel_view_check(const corbel_array* array, int rank, const int64_t* point, const corbel_range* reach,
                                corbel_site site) noexcept {
  return attempt([&] {
    const array_record* const record = find_array(name_of(*array));
    if (record == nullptr && !is_foreign(name_of(*array))) throw_not_alive(name_of(*array), telemetry::id_of(site));
    const std::span box(reach, static_cast<std::size_t>(rank));
    for (std::size_t d = 0; d < box.size(); ++d) {
      if (point[d] >= box[d].first && point[d] < box[d].last) continue;
      const held_array held(name_of(*array), telemetry::id_of(site));
      throw held.misuse(
          CORBEL_OUT_OF_RANGE,
          fmt::format("index {} is outside locale {}'s view of {}, which has the indices {}",
                      describe_point({point, box.size()}), process.locale, held.describe(), describe_box(box)),
          "A view reaches one tile and, for in and inout, its halo. Use get and put for the rest.\n  In a kernel with "
          "a cpu_share it reaches only the loop's own indices: see rows and whole.");
    }
  });
}
