// A view's base may have wrapped round, so addresses are worked out as unsigned numbers.
#include "rt/gpu/loop/footprint.hpp"

namespace corbel::rt::gpu {
namespace {

std::uintptr_t distance_to(const corbel_range* indices, const std::int64_t* strides, std::size_t rank) noexcept {
  std::uintptr_t bytes = 0;
  for (std::size_t d = 0; d < rank; ++d) {
    bytes += static_cast<std::uintptr_t>(indices[d].first) * static_cast<std::uintptr_t>(strides[d]);
  }
  return bytes;
}

lattice lattice_in(const corbel_view& view, std::size_t rank) noexcept {
  const std::uintptr_t first =
      reinterpret_cast<std::uintptr_t>(view.base) + distance_to(view.indices, view.strides, rank);
  lattice made{reinterpret_cast<const std::byte*>(first), {}, rank};
  for (std::size_t d = 0; d < rank; ++d) made.axes[d] = {view.indices[d].last - view.indices[d].first, view.strides[d]};
  return made;
}

// `view` has the chunk's own indices. Its repeats, if any, go along the view's dimension `repeated`.
footprint widened(corbel_view view, std::size_t rank, std::int64_t repeats, std::int64_t period,
                  std::size_t repeated) noexcept {
  const lattice::axis over_repeats{repeats, period * view.strides[repeated] + view.advance};
  lattice own = lattice_in(view, rank);
  if (repeats > 1) own.axes[own.rank++] = over_repeats;
  if (repeats == 1) view.advance = 0;
  if (view.advance == 0) view.indices[repeated].last += (repeats - 1) * period;
  for (std::size_t d = 0; d < rank; ++d) {
    view.indices[d] = {view.indices[d].first - view.halo[d], view.indices[d].last + view.halo[d]};
    view.halo[d] = 0;
  }
  lattice reach = lattice_in(view, rank);
  if (view.advance != 0) reach.axes[reach.rank++] = over_repeats;
  return {view, period, reach, own};
}

}  // namespace

footprint footprint_of(const corbel_chunk& chunk, std::size_t rank, const corbel_view& view) noexcept {
  corbel_view narrowed = view;
  std::copy_n(chunk.indices, rank, narrowed.indices);
  return widened(narrowed, rank, chunk.repeats, chunk.period, rank - 1);
}

footprint footprint_of(const corbel_chunk& chunk, std::size_t loop_rank, const corbel_gpu_operand& operand,
                       std::size_t rank) noexcept {
  corbel_view narrowed = operand.view;
  narrowed.advance = 0;
  if (operand.extent == CORBEL_ROWS) narrowed.indices[0] = chunk.indices[0];
  return widened(narrowed, rank, operand.extent == CORBEL_ROWS && loop_rank == 1 ? chunk.repeats : 1, chunk.period, 0);
}

corbel_gpu_view view_on_gpu(const footprint& touched, std::size_t rank, const cell& in, const replica& of) noexcept {
  const lattice& reach = touched.reach;
  const std::int64_t first = in.offset_of(reach.first, of);
  // Along an axis with one element any stride will do.
  const auto stride_of = [&](const lattice::axis& axis) {
    return axis.count > 1 ? in.offset_of(reach.first + axis.stride, of) - first
                          : static_cast<std::int64_t>(in.element_bytes);
  };
  corbel_view view = touched.view;
  for (std::size_t d = 0; d < rank; ++d) view.strides[d] = stride_of(reach.axes[d]);
  if (reach.rank > rank) view.advance = stride_of(reach.axes[rank]) - touched.period * view.strides[rank - 1];
  view.base =
      reinterpret_cast<void*>(static_cast<std::uintptr_t>(first) - distance_to(view.indices, view.strides, rank));
  return {of.memory.get(), view};
}

}  // namespace corbel::rt::gpu
