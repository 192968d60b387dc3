#include "rt/gpu/loop/box_set.hpp"

#include <algorithm>

namespace corbel::rt::gpu {
namespace {

// For two that are disjoint.
bool make_a_box(const box& one, const box& other) noexcept {
  return hull_of(one, other).size() == one.size() + other.size();
}

// Cuts along the first dimension first, so that the pieces are whole rows where they can be.
void add_remainder(std::vector<box>& pieces, box rest, const box& hole) {
  for (std::size_t d = 0; d < max_rank; ++d) {
    const corbel_range whole = rest.along[d];
    for (const corbel_range side : {corbel_range{whole.first, hole.along[d].first}, {hole.along[d].last, whole.last}}) {
      rest.along[d] = side;
      if (side.first < side.last) pieces.push_back(rest);
    }
    rest.along[d] = hole.along[d];
  }
}

}  // namespace

std::int64_t box::size() const noexcept {
  std::int64_t product = 1;
  for (std::size_t d = 0; d < max_rank; ++d) product *= std::max<std::int64_t>(count(d), 0);
  return product;
}

bool box::holds(const box& other) const noexcept { return overlap_of(*this, other).size() == other.size(); }

box overlap_of(const box& one, const box& other) noexcept {
  box both;
  for (std::size_t d = 0; d < max_rank; ++d) {
    both.along[d] = {std::max(one.along[d].first, other.along[d].first),
                     std::min(one.along[d].last, other.along[d].last)};
  }
  return both;
}

box hull_of(const box& one, const box& other) noexcept {
  if (one.empty() || other.empty()) return one.empty() ? other : one;
  box hull;
  for (std::size_t d = 0; d < max_rank; ++d) {
    hull.along[d] = {std::min(one.along[d].first, other.along[d].first),
                     std::max(one.along[d].last, other.along[d].last)};
  }
  return hull;
}

void box_set::add(const box& added) {
  if (added.empty() || std::ranges::any_of(boxes_, [&](const box& each) { return each.holds(added); })) return;
  remove(added);
  box grown = added;
  for (auto next = boxes_.begin(); next != boxes_.end();) {
    if (!make_a_box(grown, *next)) {
      ++next;
      continue;
    }
    grown = hull_of(grown, *next);
    boxes_.erase(next);
    next = boxes_.begin();
  }
  boxes_.push_back(grown);
}

void box_set::add(const box_set& added) {
  for (const box& each : added) add(each);
}

void box_set::remove(const box& removed) {
  if (std::ranges::all_of(boxes_, [&](const box& each) { return overlap_of(each, removed).empty(); })) return;
  std::vector<box> kept;
  for (const box& each : boxes_) {
    const box hole = overlap_of(each, removed);
    if (hole.empty()) {
      kept.push_back(each);
    } else {
      add_remainder(kept, each, hole);
    }
  }
  boxes_ = std::move(kept);
}

void box_set::remove(const box_set& removed) {
  for (const box& each : removed) remove(each);
}

box_set box_set::within(const box_set& other) const {
  box_set both;
  for (const box& own : boxes_) {
    for (const box& each : other) both.add(overlap_of(own, each));
  }
  return both;
}

}  // namespace corbel::rt::gpu
