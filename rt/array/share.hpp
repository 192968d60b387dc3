// One locale's indices of a loop, numbered so that they can be cut like a range, and the arrays that go with them.
#pragma once

#include <corbel/abi/array_loop.h>

#include <boost/container/small_vector.hpp>

#include "rt/array/halo.hpp"
#include "rt/array/segments.hpp"
#include "rt/task/trail/statement.hpp"

namespace corbel::rt::array {

struct loop_array {
  loop_array(const array_name& name, const corbel_selection* given, int how, site_id site)
      : array(name, site), chosen(selection_of(array.indices(), given)), intent(how), is_slice(!is_whole(given)) {}

  held_array array;
  selection chosen;
  int intent;
  bool is_slice;
  halo_order order;
};

class share {
 public:
  share(const layout& indices, site_id site) noexcept : indices_(indices), site_(site) {}
  // Throws a failure for a bad domain.
  share(const corbel_domain* indices, site_id site) : indices_(layout_of(indices)), site_(site) {}
  // Those of `whole` with these numbers, numbered from 0 again. It has no arrays of its own, and `whole` must outlast
  // it.
  // If it `narrows`, a view has only its chunk's indices, as on a GPU.
  share(const share& whole, corbel_range numbers, bool narrows) noexcept
      : indices_(whole.indices_),
        site_(whole.site_),
        size_(numbers.last - numbers.first),
        whole_(&whole),
        first_number_(numbers.first),
        narrows_(narrows) {}

  [[nodiscard]] const layout& indices() const noexcept { return indices_; }
  [[nodiscard]] site_id site() const noexcept { return site_; }
  [[nodiscard]] std::span<loop_array> arrays() noexcept { return {arrays_.data(), arrays_.size()}; }
  [[nodiscard]] std::span<const loop_array> arrays() const noexcept {
    return whole_ != nullptr ? whole_->arrays() : std::span(arrays_.data(), arrays_.size());
  }

  // Holds the arrays. Throws a failure unless the loop may use them so.
  void add_checked(std::span<const corbel_array_use> uses);
  // For one that the loop's caller has checked.
  loop_array& add(const array_name& name, const corbel_selection* given, int intent);

  // After the last array. With any array, `locale` is this one.
  void number_indices(int locale);

  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  // How many numbers in a row have one first index, if that is the same for all; otherwise 1.
  [[nodiscard]] std::int64_t row_length() const noexcept {
    return cells_.size() == 1 ? size_ / cells_[0].counts[0] : 1;
  }
  // `numbers` is not empty.
  void take_chunk(corbel_range& numbers, corbel_chunk& chunk, corbel_view* views) const noexcept;

 private:
  struct own_cell {
    // Not defaulted, so that making one does not clear the room for its segments.
    own_cell() noexcept {}  // NOLINT(modernize-use-equals-default)

    std::int64_t first_number = 0;
    by_dimension<std::int64_t> counts{};
    boost::container::small_vector<segment_list, 3> segments;  // by dimension
  };

  // Returns how many ordinals they have.
  std::int64_t find_segments(segment_list& found, std::size_t d, int cell) const;
  [[nodiscard]] segment_list segments_along(std::size_t d, int cell) const;
  void view_of(const loop_array& use, const by_dimension<std::int64_t>& ordinals, corbel_view& view) const noexcept;

  layout indices_;
  site_id site_;
  std::int64_t size_ = 0;
  const share* whole_ = nullptr;
  std::int64_t first_number_ = 0;  // in `whole_`
  bool narrows_ = false;
  bool has_cyclic_array_ = false;
  boost::container::small_vector<own_cell, 1> cells_;
  boost::container::small_vector<loop_array, 12> arrays_;
};

}  // namespace corbel::rt::array

struct corbel_share final : corbel::rt::array::share {
  using share::share;

  corbel::rt::task::trail::statement mark;  // of one that the program has opened
};
