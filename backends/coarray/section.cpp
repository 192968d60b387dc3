// An assignment is one strided transfer if it can be. Otherwise it goes through a buffer, with one transfer each way.
#include "backends/coarray/section.hpp"

#include <corbel/abi/comm.h>
#include <corbel/abi/job.h>

#include <algorithm>
#include <cstring>

#include "backends/coarray/component.hpp"
#include "backends/coarray/statement.hpp"

namespace corbel::caf {
namespace {

std::ptrdiff_t as_offset(std::size_t count) noexcept { return static_cast<std::ptrdiff_t>(count); }

bool may_have_components(const element_format& format) noexcept {
  return holds_components(format.type) && components_are_in_use();
}

}  // namespace

plain_buffer make_buffer(std::size_t count, std::size_t element_bytes) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) bytes = PTRDIFF_MAX;
  return plain_buffer(static_cast<std::byte*>(allocate_plain(bytes)));
}

section::section(const descriptor_head& local, int kind) noexcept
    : section(corbel_to_global(local.data), {local.type, kind, local.element_bytes}) {
  add_dimensions_of(local);
}

void section::add_dimensions_of(const descriptor_head& shape) noexcept {
  for (int d = 0; d < shape.rank; ++d) {
    const std::ptrdiff_t unit = shape.has_gaps() ? shape.span : as_offset(shape.element_bytes);
    add_range(shape.dimensions()[d].count(), shape.dimensions()[d].stride * unit);
  }
}

void section::add_triplet(std::ptrdiff_t first, std::ptrdiff_t last, std::ptrdiff_t step, std::ptrdiff_t lower,
                          std::ptrdiff_t stride_bytes) {
  if (step == 0) refuse("a subscript triplet has a stride of zero");
  const bool is_empty = step > 0 ? last < first : last > first;
  add_range(is_empty ? 0 : static_cast<std::size_t>((last - first) / step) + 1, step * stride_bytes);
  start = corbel_gptr_add(start, (first - lower) * stride_bytes);
}

void section::add_vector(const void* subscripts, int kind, std::size_t count, std::ptrdiff_t lower,
                         std::ptrdiff_t stride_bytes) {
  // gfortran divides the count by the vector's stride, and passes no stride.
  if (count > PTRDIFF_MAX)
    refuse("gfortran does not convey a vector subscript with a stride\n  Copy it to an array first.");
  axes_[rank_++] = {count, 0, picks_.size()};
  for (std::size_t i = 0; i < count; ++i) picks_.push_back((integer_at(subscripts, kind, i) - lower) * stride_bytes);
}

std::size_t section::count() const noexcept {
  std::size_t product = 1;
  for (int d = 0; d < rank_; ++d) product *= axes_[d].count;
  return product;
}

section::extent section::covered() const noexcept {
  std::ptrdiff_t lowest = 0;
  std::ptrdiff_t highest = 0;
  for (int d = 0; d < rank_; ++d) {
    const dimension_steps& axis = axes_[d];
    if (axis.first_pick == none) {
      (axis.stride < 0 ? lowest : highest) += axis.stride * as_offset(axis.count - 1);
    } else {
      const std::ptrdiff_t* const first = picks_.data() + axis.first_pick;
      const auto [least, most] = std::minmax_element(first, first + axis.count);
      lowest += *least;
      highest += *most;
    }
  }
  return {lowest, static_cast<std::size_t>(highest - lowest) + format.bytes};
}

void section::move(bool writes, void* packed, std::size_t packed_stride, corbel_site site) const {
  if (count() == 0 || format.bytes == 0) return;
  if (!picks_.empty()) {
    if (packed_stride != 0) return move_picked(writes, packed, site);
    const plain_buffer copies = make_buffer(count(), format.bytes);
    for (std::size_t i = 0, n = count(); i < n; ++i) std::memcpy(copies.get() + i * format.bytes, packed, format.bytes);
    return move_picked(writes, copies.get(), site);
  }
  corbel_dimension dimensions[max_rank];
  std::ptrdiff_t step = as_offset(packed_stride);
  for (int d = 0; d < rank_; step *= as_offset(axes_[d++].count)) {
    dimensions[d] = {axes_[d].count, writes ? axes_[d].stride : step, writes ? step : axes_[d].stride};
  }
  check(writes ? corbel_put_strided(start, packed, format.bytes, rank_, dimensions, CORBEL_BLOCKING, site)
               : corbel_get_strided(packed, start, format.bytes, rank_, dimensions, CORBEL_BLOCKING, site));
}

void section::move_picked(bool writes, void* packed, corbel_site site) const {
  // Leading dimensions without gaps make one longer element.
  std::size_t run = format.bytes;
  int d = 0;
  for (; axes_[d].first_pick == none && (axes_[d].count == 1 || axes_[d].stride == as_offset(run)); ++d) {
    run *= axes_[d].count;
  }
  std::vector<std::int64_t> offsets(count() * format.bytes / run);
  for (std::size_t done = 1; d < rank_; done *= axes_[d++].count) {
    const dimension_steps& axis = axes_[d];
    // Backwards, since the first part is the pattern for the others.
    for (std::size_t i = axis.count; i-- > 0;) {
      const std::ptrdiff_t shift = axis.first_pick == none ? as_offset(i) * axis.stride : picks_[axis.first_pick + i];
      for (std::size_t j = 0; j < done; ++j) offsets[i * done + j] = offsets[j] + shift;
    }
  }
  check(writes ? corbel_put_indexed(start, packed, run, offsets.data(), offsets.size(), 1, CORBEL_BLOCKING, site)
               : corbel_get_indexed(packed, start, run, offsets.data(), offsets.size(), 1, CORBEL_BLOCKING, site));
}

bool section::try_direct(const section& to, const section& from, corbel_site site) {
  if (!to.picks_.empty() || !from.picks_.empty()) return false;
  corbel_dimension dimensions[max_rank];
  int rank = 0;
  for (int t = 0, f = 0; t < to.rank_; ++t) {
    if (to.axes_[t].count == 1) continue;
    while (f < from.rank_ && from.axes_[f].count == 1) ++f;
    if (from.rank_ != 0 && (f == from.rank_ || from.axes_[f].count != to.axes_[t].count)) return false;
    dimensions[rank++] = {to.axes_[t].count, to.axes_[t].stride, from.rank_ != 0 ? from.axes_[f++].stride : 0};
  }
  const std::size_t bytes = to.format.bytes;
  if (const void* const source = corbel_gptr_local(from.start)) {
    check(rank == 0 ? corbel_put(to.start, source, bytes, site)
                    : corbel_put_strided(to.start, source, bytes, rank, dimensions, CORBEL_BLOCKING, site));
    return true;
  }
  void* const target = corbel_gptr_local(to.start);
  // A remote scalar for many elements should travel once.
  if (target == nullptr || (from.rank_ == 0 && rank != 0)) return false;
  check(rank == 0 ? corbel_get(target, from.start, bytes, site)
                  : corbel_get_strided(target, from.start, bytes, rank, dimensions, CORBEL_BLOCKING, site));
  return true;
}

void assign(const section& to, const section& from, corbel_site site) {
  const std::size_t count = from.count();
  if (from.rank_ != 0 && count != to.count()) {
    refuse("the variable has %zu elements, and the expression %zu%s", to.count(), count,
           to.picks_.empty() && from.picks_.empty() ? "" : "\n  A vector subscript must be contiguous.");
  }
  if (to.count() == 0 || to.format.bytes == 0) return;
  const bool is_copy =
      to.format == from.format || (holds_components(to.format.type) && to.format.bytes == from.format.bytes);
  const bool is_deep = may_have_components(from.format) && corbel_gptr_locale(to.start) == corbel_here();
  if (is_copy && !is_deep && section::try_direct(to, from, site)) return;

  // Each element needs components of its own.
  const bool fills = from.rank_ == 0 && !is_deep;
  const std::size_t held = fills ? 1 : to.count();
  plain_buffer values = make_buffer(held, from.format.bytes);
  from.read(values.get(), site);
  for (std::size_t i = held; is_deep && i-- > 0;) {
    std::byte* const element = values.get() + i * from.format.bytes;
    if (i >= count) std::memcpy(element, values.get(), from.format.bytes);
    copy_components(element, from.format.bytes, corbel_gptr_locale(from.start), site);
  }
  if (!is_copy) {
    plain_buffer converted = make_buffer(held, to.format.bytes);
    convert(converted.get(), to.format, values.get(), from.format, held);
    values = std::move(converted);
  }
  fills ? to.fill(values.get(), site) : to.write(values.get(), site);
}

void require_whole_elements(const descriptor_head& shape) {
  if (shape.rank == 0 || !shape.has_gaps() || shape.count() == 0) return;
  refuse(
      "gfortran does not say which part of each element is meant, as in a(:)%%x\n"
      "  Transfer whole elements or one element at a time, or go through an array of the part's type.");
}

section local_operand(const descriptor_head& shape, int kind) {
  require_whole_elements(shape);
  if (shape.data == nullptr && shape.rank == 0 && shape.element_bytes != 0)
    refuse("the local variable is not allocated");
  return {shape, kind};
}

bool has_shape_of(const descriptor_head& array, const section& model) noexcept {
  if (array.data == nullptr) return false;
  for (int d = 0; d < model.rank(); ++d) {
    if (array.dimensions()[d].count() != model.count_along(d)) return false;
  }
  return true;
}

void give_shape(descriptor_head& array, const section& model, const element_format& format) noexcept {
  array.rank = static_cast<signed char>(model.rank());
  array.type = format.type;
  array.element_bytes = format.bytes;
  for (int d = 0; d < model.rank(); ++d) array.dimensions()[d] = {0, 1, as_offset(model.count_along(d))};
  array.make_dense();
}

}  // namespace corbel::caf
