// Cutting a file into regions, pieces and runs.
#include "rt/array/npy/pieces.hpp"

#include <corbel/abi/array_file.h>

#include <cstring>

#include "rt/array/outcome.hpp"

namespace corbel::rt::array::npy {
namespace {

constexpr std::size_t piece_bytes = std::size_t{2} << 20U;
// Below this, a system call for each run costs more than sending the elements to a locale that has a longer one.
constexpr std::size_t least_run_bytes = std::size_t{32} << 10U;

std::int64_t length_of(corbel_range along) noexcept { return along.last - along.first; }
std::int64_t extent_in(const header& file, std::size_t d) noexcept { return file.shape[other_order(file, d)]; }

// Calls `visit` for each tile of that size, in row-major order.
template <class Visit>
void for_each_tile(std::size_t rank, const file_box& whole, const by_dimension<std::int64_t>& size, Visit visit) {
  file_box tile{};
  const auto start = [&](std::size_t d, std::int64_t at) {
    tile[d] = {at, at + std::min(size[d], whole[d].last - at)};
  };
  for (std::size_t d = 0; d < rank; ++d) start(d, whole[d].first);
  for (;;) {
    visit(std::as_const(tile));
    std::size_t d = rank;
    for (; d > 0 && tile[d - 1].last == whole[d - 1].last; --d) start(d - 1, whole[d - 1].first);
    if (d == 0) return;
    start(d - 1, tile[d - 1].last);
  }
}

// The box's first run.
file_box run_in(const header& file, file_box box) noexcept {
  std::size_t d = file.rank - 1;
  while (d > 0 && length_of(box[d]) == extent_in(file, d)) --d;
  while (d-- > 0) box[d].last = box[d].first + 1;
  return box;
}

// Slabs along the slowest dimension that has an index for each, for as many of the locales as get a long one.
void cut_into_slabs(const header& file, std::vector<region>& regions) {
  file_box all{};
  for (std::size_t d = 0; d < file.rank; ++d) all[d] = {0, extent_in(file, d)};
  auto slabs =
      static_cast<std::int64_t>(std::clamp<std::size_t>(bytes_in(file, all) / least_run_bytes, 1, regions.size()));
  std::size_t along = 0;
  for (std::size_t d = 1; d < file.rank && all[along].last < slabs; ++d) {
    if (all[d].last > all[along].last) along = d;
  }
  const std::int64_t extent = all[along].last;
  slabs = std::min(slabs, extent);
  regions.resize(static_cast<std::size_t>(slabs));
  const auto start = [&](std::int64_t slab) { return extent / slabs * slab + std::min(slab, extent % slabs); };
  for (std::int64_t slab = 0; region & each : regions) {
    each.box = all;
    each.box[along] = {start(slab), start(slab + 1)};
    ++slab;
  }
}

// Calls `action` with a size that the compiler knows.
template <std::size_t Bytes = 1, class Action>
void with_size(std::size_t bytes, Action action) {
  if (bytes == Bytes) return action(std::integral_constant<std::size_t, Bytes>{});
  if constexpr (Bytes < 32) with_size<Bytes * 2>(bytes, action);
}

template <std::size_t Bytes>
void reverse_dimensions(std::size_t rank, const file_box& piece, const std::byte* from, std::byte* to) noexcept {
  by_dimension<std::int64_t> strides{};
  by_dimension<std::int64_t> line{};
  for (std::size_t d = 0; d < rank; ++d) {
    strides[d] = d == 0 ? std::int64_t{Bytes} : strides[d - 1] * length_of(piece[d - 1]);
    line[d] = d + 1 == rank ? length_of(piece[d]) : 1;
  }
  for_each_tile(rank, piece, line, [&](const file_box& tile) {
    std::int64_t at = 0;
    for (std::size_t d = 0; d < rank; ++d) at += (tile[d].first - piece[d].first) * strides[d];
    for (std::int64_t left = line[rank - 1]; left > 0; --left, at += strides[rank - 1], from += Bytes) {
      std::memcpy(to + at, from, Bytes);
    }
  });
}

}  // namespace

std::size_t bytes_in(const header& file, const file_box& box) noexcept {
  std::size_t bytes = file.type.bytes;
  for (std::size_t d = 0; d < file.rank; ++d) bytes *= static_cast<std::size_t>(length_of(box[d]));
  return bytes;
}

std::vector<region> regions_of(const header& file, const layout& indices) {
  const corbel_domain domain = domain_of(indices);
  const locale_span owners = indices.owners();
  std::vector<region> regions;
  bool has_long_runs = !indices.is_replicated();
  for (int locale = owners.lowest; locale <= owners.highest; ++locale) {
    corbel_index_set own{};
    own.size = sizeof own;
    require_ok(corbel_domain_describe(&domain, locale, &own));
    if (own.count == 0) continue;
    file_box& box = regions.emplace_back(region{locale, {}}).box;
    for (std::size_t d = 0; d < file.rank; ++d) {
      const progression& along = indices.dimensions[d].indices;
      box[other_order(file, d)] = {along.ordinal_of(own.bounds[d].first), along.ordinal_of(own.bounds[d].last - 1) + 1};
    }
    const std::size_t bytes = bytes_in(file, box);
    has_long_runs = has_long_runs && bytes == static_cast<std::size_t>(own.count) * file.type.bytes &&
                    bytes_in(file, run_in(file, box)) >= std::min(bytes, least_run_bytes);
  }
  if (!has_long_runs) cut_into_slabs(file, regions);
  return regions;
}

void for_each_piece(const header& file, const file_box& whole, const std::function<void(const file_box&)>& visit) {
  by_dimension<std::int64_t> size{};
  auto room = static_cast<std::int64_t>(piece_bytes / file.type.bytes);
  for (std::size_t d = file.rank; d-- > 0; room /= size[d]) size[d] = std::min(room, length_of(whole[d]));
  for_each_tile(file.rank, whole, size, std::cref(visit));
}

void for_each_run(const header& file, const file_box& piece,
                  const std::function<void(std::int64_t, std::size_t)>& visit) {
  const file_box first = run_in(file, piece);
  by_dimension<std::int64_t> size{};
  std::ranges::transform(first, size.begin(), length_of);
  for_each_tile(file.rank, piece, size, [&](const file_box& run) {
    std::int64_t before = 0;
    for (std::size_t d = 0; d < file.rank; ++d) before = before * extent_in(file, d) + run[d].first;
    visit(file.data_offset + before * static_cast<std::int64_t>(file.type.bytes), bytes_in(file, run));
  });
}

std::byte* decode_piece(const header& file, const file_box& piece, std::byte* data, std::byte* spare) noexcept {
  std::byte* const end = data + bytes_in(file, piece);
  // NumPy takes any byte but zero for true, and C++ only one.
  if (file.type.kind == CORBEL_NPY_BOOL) {
    std::transform(data, end, data, [](std::byte each) { return static_cast<std::byte>(each != std::byte{0}); });
  }
  if (file.is_swapped) {
    with_size(file.type.bytes / (file.type.kind == CORBEL_NPY_COMPLEX ? 2 : 1), [&](auto word) {
      for (std::byte* next = data; next != end; next += word()) std::reverse(next, next + word());
    });
  }
  if (!file.is_fortran || file.rank == 1) return data;
  with_size(file.type.bytes, [&](auto element) { reverse_dimensions<element()>(file.rank, piece, data, spare); });
  return spare;
}

}  // namespace corbel::rt::array::npy
