#include "rt/gpu/loop/cell.hpp"

#include <algorithm>

#include "rt/array/storage.hpp"
#include "rt/gpu/wait.hpp"

namespace corbel::rt::gpu {
namespace {

// In bytes, of a row-major box.
by_dimension<std::int64_t> strides_of(const box& stored, std::size_t element_bytes) noexcept {
  by_dimension<std::int64_t> strides{};
  auto stride = static_cast<std::int64_t>(element_bytes);
  for (std::size_t d = max_rank; d-- > 0; stride *= stored.count(d)) strides[d] = stride;
  return strides;
}

std::size_t offset_in(const box& stored, const box& part, std::size_t element_bytes) noexcept {
  std::int64_t elements = 0;
  for (std::size_t d = 0; d < max_rank; ++d) {
    elements = elements * stored.count(d) + part.along[d].first - stored.along[d].first;
  }
  return static_cast<std::size_t>(elements) * element_bytes;
}

// An eighth to spare on each side that has grown, so that a split which creeps along does not move it each time.
box grown(const box& held, const box& wanted, const box& whole) noexcept {
  box larger = hull_of(held, wanted);
  if (held.empty()) return larger;
  const std::int64_t spare = larger.count(0) / 8;
  if (larger.along[0].first < held.along[0].first) larger.along[0].first -= spare;
  if (larger.along[0].last > held.along[0].last) larger.along[0].last += spare;
  return overlap_of(larger, whole);
}

void move_current(device& on, const replica& from, const replica& to, std::size_t element_bytes, site_id site) {
  const auto target_strides = strides_of(to.held, element_bytes);
  const auto source_strides = strides_of(from.held, element_bytes);
  for (const box& each : from.current) {
    by_dimension<corbel_dimension> dimensions{};
    for (std::size_t d = 0; d < max_rank; ++d) {
      dimensions[d] = {static_cast<std::size_t>(each.count(d)), target_strides[d], source_strides[d]};
    }
    start_copy(*on.main_stream,
               {sizeof(corbel_gpu_copy_layout),
                {to.memory.get(), nullptr, offset_in(to.held, each, element_bytes)},
                {from.memory.get(), nullptr, offset_in(from.held, each, element_bytes)},
                element_bytes,
                max_rank,
                dimensions.data(),
                nullptr},
               site, false);
  }
  synchronize(*on.main_stream, site);
}

void mark_halo(cell& made, const array::layout& indices) {
  box inside = made.whole;
  for (std::size_t d = 0; d < indices.rank; ++d) {
    const std::int64_t halo = indices.dimensions[d].parts.halo;
    inside.along[d] = {halo, made.whole.along[d].last - halo};
  }
  box unrefreshed = made.whole;
  box unread = inside;
  for (std::size_t d = 0; d < indices.rank; ++d) {
    const array::cut& parts = indices.dimensions[d].parts;
    if (parts.cells == 1 && !parts.is_periodic) continue;
    unrefreshed.along[d] = inside.along[d];
    unread.along[d] = {inside.along[d].first + parts.halo, inside.along[d].last - parts.halo};
  }
  made.rim.add(made.whole);
  made.rim.remove(unrefreshed);
  made.edges.add(inside);
  made.edges.remove(unread);
}

}  // namespace

std::int64_t lattice::size() const noexcept {
  std::int64_t product = 1;
  for (std::size_t a = 0; a < rank; ++a) product *= axes[a].count;
  return product;
}

const std::byte* lattice::last() const noexcept {
  const std::byte* element = first;
  for (std::size_t a = 0; a < rank; ++a) element += (axes[a].count - 1) * axes[a].stride;
  return element;
}

place cell::place_of(const std::byte* element) const noexcept {
  place found{};
  std::int64_t rest = (element - start) / static_cast<std::int64_t>(element_bytes);
  for (std::size_t d = max_rank; d-- > 0; rest /= whole.count(d)) found[d] = rest % whole.count(d);
  return found;
}

box cell::bounds_of(const lattice& elements) const noexcept {
  const place low = place_of(elements.first);
  const place high = place_of(elements.last());
  box bounds;
  for (std::size_t d = 0; d < max_rank; ++d) bounds.along[d] = {low[d], high[d] + 1};
  return bounds;
}

std::int64_t cell::offset_of(const std::byte* element, const replica& in) const noexcept {
  return static_cast<std::int64_t>(offset_in(in.held, bounds_of({element}), element_bytes));
}

lattice cell::lattice_of(const box& elements) const noexcept {
  const auto strides = strides_of(whole, element_bytes);
  lattice made{start + offset_in(whole, elements, element_bytes), {}, max_rank};
  for (std::size_t d = 0; d < max_rank; ++d) made.axes[d] = {elements.count(d), strides[d]};
  return made;
}

void cell::make_room(device& on, const box& wanted, block_use use, site_id site) {
  replica& own = replicas[static_cast<std::size_t>(on.number)];
  if (own.held.holds(wanted)) return;
  replica larger{nullptr, grown(own.held, wanted, whole), {}, {}};
  const auto allocate_for = [&](const box& held) {
    return allocate(on, static_cast<std::size_t>(held.size()) * element_bytes, variable, use);
  };
  try {
    larger.memory = allocate_for(larger.held);
  } catch (const failure& problem) {
    if (problem.status() != CORBEL_NO_MEMORY || !own.memory) throw;
    // The two do not fit side by side, so the old one goes by way of the host.
    bring_home(box_set(own.stale_on_host), nullptr, site);
    own = {};
    larger.held = wanted;
    larger.memory = allocate_for(wanted);
  }
  if (!own.current.empty()) move_current(on, own, larger, element_bytes, site);
  own.memory = std::move(larger.memory);
  own.held = larger.held;
}

void cell::copy(device& with, const lattice& elements, bool is_upload, site_id site, bool is_awaited) const {
  const replica& own = replicas[static_cast<std::size_t>(with.number)];
  const std::int64_t first = offset_of(elements.first, own);
  std::array<corbel_dimension, max_rank + 1> dimensions{};
  std::size_t rank = 0;
  for (const auto& [count, stride] : std::span(elements.axes).first(elements.rank)) {
    if (count == 1) continue;
    const std::int64_t on_gpu = offset_of(elements.first + stride, own) - first;
    dimensions[rank++] = {static_cast<std::size_t>(count), is_upload ? on_gpu : stride, is_upload ? stride : on_gpu};
  }
  const corbel_gpu_place gpu_end{own.memory.get(), nullptr, static_cast<std::size_t>(first)};
  const corbel_gpu_place host_end{nullptr, elements.first, 0};
  start_copy(*with.main_stream,
             {sizeof(corbel_gpu_copy_layout), is_upload ? gpu_end : host_end, is_upload ? host_end : gpu_end,
              element_bytes, static_cast<int>(rank), dimensions.data(), telemetry::handle_of(variable)},
             site, is_awaited);
}

void cell::upload(device& to, const box_set& elements, site_id site, bool is_awaited) const {
  for (const box& each : elements) copy(to, lattice_of(each), true, site, is_awaited);
}

void cell::download(device& from, const box_set& elements, site_id site, bool is_awaited) const {
  for (const box& each : elements) download(from, lattice_of(each), site, is_awaited);
}

void cell::download(device& from, const lattice& elements, site_id site, bool is_awaited) const {
  copy(from, elements, false, site, is_awaited);
}

void cell::bring_home(const box_set& elements, const device* unless_on, site_id site) {
  for (device* const each : devices()) {
    box_set& stale = replicas[static_cast<std::size_t>(each->number)].stale_on_host;
    if (each == unless_on || stale.empty()) continue;
    const box_set wanted = stale.within(elements);
    if (wanted.empty()) continue;
    try {
      download(*each, wanted, site, true);
    } catch (...) {
      wait_regardless(*each->main_stream, site);
      throw;
    }
    await_copy(*each->main_stream, site, variable, telemetry::operation::download);
    stale.remove(wanted);
  }
}

cell_list::cell_list(const array::held_array& of) {
  const array::array_record& record = of.record();
  const array::storage stored = array::storage_of(of);
  const std::size_t gpus = devices().size();
  stored.indices.for_each_cell_of(process.locale, [&](const array::cell_place& at) {
    cell made;
    made.whole.along.fill({0, 1});
    for (std::size_t d = 0; d < stored.indices.rank; ++d) {
      if (stored.indices.dimensions[d].held_by(at[d]) == 0) return;
      made.whole.along[d].last = stored.stored_along(d, at[d]);
    }
    made.start = record.part + stored.start_of(at);
    made.element_bytes = record.element_bytes;
    made.variable = record.site;
    if (stored.indices.has_halo()) mark_halo(made, stored.indices);
    made.replicas.resize(gpus);
    cells_.push_back(std::move(made));
  });
  std::ranges::sort(cells_, {}, &cell::start);
}

cell* cell_list::find(const std::byte* element) noexcept {
  const auto after =
      std::ranges::upper_bound(cells_, element, {}, [](const cell& each) -> const std::byte* { return each.start; });
  if (after == cells_.begin()) return nullptr;
  cell& found = *(after - 1);
  return element < found.start + static_cast<std::size_t>(found.whole.size()) * found.element_bytes ? &found : nullptr;
}

}  // namespace corbel::rt::gpu
