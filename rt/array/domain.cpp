// The C ABI's questions to a domain.
#include <fmt/core.h>

#include "rt/array/alignment.hpp"
#include "rt/array/outcome.hpp"
#include "rt/array/segments.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::array {
namespace {

void describe_owned(const layout& of, int locale, corbel_index_set& found) {
  found.count = 0;
  for (std::size_t d = 0; d < of.rank; ++d) found.bounds[d].last = found.bounds[d].first;
  if (of.size() == 0) return;
  of.for_each_cell_of(locale, [&](const cell_place& cell) {
    std::int64_t count = 1;
    by_dimension<corbel_range> box{};
    for (std::size_t d = 0; d < of.rank; ++d) {
      const segment_list own = segments_in({&of.dimensions[d], cell[d]});
      if (own.empty()) return;
      const corbel_range ordinals = bounds_of(own);
      const progression& indices = of.dimensions[d].indices;
      box[d] = {indices.index(ordinals.first), indices.index(ordinals.last - 1) + 1};
      count *= size_of(own);
    }
    for (std::size_t d = 0; d < of.rank; ++d) {
      corbel_range& all = found.bounds[d];
      all =
          found.count == 0 ? box[d] : corbel_range{std::min(all.first, box[d].first), std::max(all.last, box[d].last)};
    }
    found.count += count;
  });
}

bool is_ordered(const layout& of) {
  if (of.rank != 1 || of.is_replicated() || of.dimensions[0].parts.is_cyclic()) return false;
  return of.table == nullptr || std::ranges::is_sorted(of.table->owners);
}

}  // namespace
}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_domain_slice(corbel_domain* slice, const corbel_domain* whole, const corbel_range* indices,
                                  const int64_t* steps) noexcept {
  return attempt([&] {
    layout part = layout_of(whole);
    for (std::size_t d = 0; d < part.rank; ++d) {
      const std::int64_t step = steps != nullptr ? steps[d] : 1;
      if (step < 1) throw failure(CORBEL_BAD_ARGUMENT, "a stride must be positive");
      part.dimensions[d].indices = part.dimensions[d].indices.narrowed(indices[d], step);
    }
    *slice = domain_of(part);
  });
}

corbel_status corbel_domain_describe(const corbel_domain* domain, int locale, corbel_index_set* indices) noexcept {
  return attempt([&] {
    const layout of = layout_of(domain);
    if (locale < CORBEL_ALL_LOCALES || locale >= process.locales) {
      throw failure(CORBEL_BAD_ARGUMENT, fmt::format("there is no locale {} in a job of {}", locale, process.locales));
    }
    if (indices == nullptr || indices->size < sizeof *indices) {
      throw failure(CORBEL_BAD_ARGUMENT, "corbel_domain_describe: `indices` is null, or its size is not set");
    }
    const int first_locale = of.size() != 0 ? of.owners().lowest : 0;
    *indices = {indices->size, of.rank, of.copies, first_locale, is_ordered(of) ? 1 : 0, of.size(), {}, {}};
    for (std::size_t d = 0; d < of.rank; ++d) {
      indices->bounds[d] = of.dimensions[d].indices.bounds();
      indices->steps[d] = of.dimensions[d].indices.step;
    }
    if (locale != CORBEL_ALL_LOCALES) describe_owned(of, locale, *indices);
  });
}

corbel_status corbel_domain_owner(const corbel_domain* domain, const int64_t* point, int* locale,
                                  corbel_site site) noexcept {
  return attempt([&] {
    const layout of = layout_of(domain);
    cell_place cell{};
    for (std::size_t d = 0; d < of.rank; ++d) {
      const dimension& each = of.dimensions[d];
      const std::int64_t ordinal = each.indices.ordinal_of(point[d]);
      if (ordinal < 0) {
        throw failure(CORBEL_OUT_OF_RANGE,
                      fmt::format("index {} is outside the domain {}\n  at {}", describe_point({point, of.rank}),
                                  describe_indices(of), telemetry::describe_site(telemetry::id_of(site))));
      }
      cell[d] = each.parts.cell_of(each.indices.position(ordinal));
    }
    *locale = of.owner_of(cell, process.locale);
  });
}

corbel_status corbel_domain_aligned(const corbel_domain* loop, const corbel_domain* other, int* is_aligned) noexcept {
  return attempt([&] { *is_aligned = misfit_of(layout_of(loop), layout_of(other)) == misfit::none ? 1 : 0; });
}
