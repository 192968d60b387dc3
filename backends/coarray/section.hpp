// The elements that one side of an assignment names, on any image, and the assignment itself.
#pragma once

#include <corbel/abi/gptr.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "backends/coarray/convert.hpp"

namespace corbel::caf {

class section {
 public:
  // A scalar, until dimensions are added. They come in Fortran's order, the fastest first.
  section(corbel_gptr first, const element_format& of) noexcept : start(first), format(of) {}
  // What a descriptor shows, in this image's memory.
  section(const descriptor_head& local, int kind) noexcept;

  void add_dimensions_of(const descriptor_head& shape) noexcept;
  void add_range(std::size_t count, std::ptrdiff_t stride_bytes) noexcept {
    axes_[rank_++] = {count, stride_bytes, none};
  }
  // Each adds the subscripts of one dimension, whose lower bound is at `start`.
  void add_triplet(std::ptrdiff_t first, std::ptrdiff_t last, std::ptrdiff_t step, std::ptrdiff_t lower,
                   std::ptrdiff_t stride_bytes);
  void add_vector(const void* subscripts, int kind, std::size_t count, std::ptrdiff_t lower,
                  std::ptrdiff_t stride_bytes);

  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] std::size_t count_along(int axis) const noexcept { return axes_[axis].count; }
  [[nodiscard]] std::size_t count() const noexcept;

  // The bytes from the lowest element to the end of the highest, as seen from `start`. The section is not empty.
  struct extent {
    std::ptrdiff_t offset;
    std::size_t bytes;
  };
  [[nodiscard]] extent covered() const noexcept;

  // Each is one transfer. The buffer has the elements one after the other, or for `fill` just one.
  void read(void* packed, corbel_site site) const { move(false, packed, format.bytes, site); }
  void write(const void* packed, corbel_site site) const { move(true, const_cast<void*>(packed), format.bytes, site); }
  void fill(const void* element, corbel_site site) const { move(true, const_cast<void*>(element), 0, site); }

  // An intrinsic assignment. The source is read first, and a scalar goes to every element.
  friend void assign(const section& to, const section& from, corbel_site site);

  corbel_gptr start;
  element_format format;

 private:
  static constexpr std::size_t none = SIZE_MAX;
  struct dimension_steps {
    std::size_t count;
    std::ptrdiff_t stride;
    std::size_t first_pick;  // `none`, or where a vector subscript's offsets begin in `picks_`
  };

  void move(bool writes, void* packed, std::size_t packed_stride, corbel_site site) const;
  void move_picked(bool writes, void* packed, corbel_site site) const;
  static bool try_direct(const section& to, const section& from, corbel_site site);

  int rank_ = 0;
  dimension_steps axes_[max_rank];
  std::vector<std::ptrdiff_t> picks_;
};

// gfortran 12 to 14 describe a(:)%x with the address of a(1). The first refuses that; the second does so and gives the
// section of the side that is not coindexed.
void require_whole_elements(const descriptor_head& shape);
section local_operand(const descriptor_head& shape, int kind);

// For an allocatable array of the model's rank. The second leaves its data as it is.
bool has_shape_of(const descriptor_head& array, const section& model) noexcept;
void give_shape(descriptor_head& array, const section& model, const element_format& format) noexcept;

struct plain_deleter {
  void operator()(void* block) const noexcept { std::free(block); }
};
using plain_buffer = std::unique_ptr<std::byte, plain_deleter>;

plain_buffer make_buffer(std::size_t count, std::size_t element_bytes);

}  // namespace corbel::caf
