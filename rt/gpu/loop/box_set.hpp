// Boxes of an array's stored elements, and sets of them.
#pragma once

#include <corbel/abi/domain.h>

#include <cstdint>
#include <vector>

#include "rt/array/dimension.hpp"

namespace corbel::rt::gpu {

using array::by_dimension;
using array::max_rank;

// Each dimension beyond the array's rank is [0, 1), so no operation needs the rank.
struct box {
  by_dimension<corbel_range> along{};

  [[nodiscard]] std::int64_t count(std::size_t d) const noexcept { return along[d].last - along[d].first; }
  [[nodiscard]] std::int64_t size() const noexcept;
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] bool holds(const box& other) const noexcept;
};

box overlap_of(const box& one, const box& other) noexcept;
// The least box that holds both.
box hull_of(const box& one, const box& other) noexcept;

// Its boxes are disjoint and not empty. Two that make a box together are joined, so a split that moves to and fro
// leaves no crumbs.
class box_set {
 public:
  box_set() = default;
  explicit box_set(const box& only) { add(only); }

  void add(const box& added);
  void add(const box_set& added);
  void remove(const box& removed);
  void remove(const box_set& removed);
  [[nodiscard]] box_set within(const box_set& other) const;

  [[nodiscard]] bool empty() const noexcept { return boxes_.empty(); }
  [[nodiscard]] auto begin() const noexcept { return boxes_.begin(); }
  [[nodiscard]] auto end() const noexcept { return boxes_.end(); }

 private:
  std::vector<box> boxes_;
};

}  // namespace corbel::rt::gpu
