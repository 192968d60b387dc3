// Random domains of every distribution.
//
// A job keeps each distinct list of locales, boundaries or owners to its end. So lists come from a small set, which a
// job has seen before its memory is measured.
#pragma once

#include <corbel/distributions.hpp>
#include <vector>

#include "tests/soak/dice.hpp"

namespace soak {

// All locales, or a run of them that wraps round.
inline corbel::distribution_options any_placement(dice& roll) {
  corbel::distribution_options where;
  if (roll.one_in(2)) return where;
  const int first = roll.locale();
  for (int count = roll.locale(); count >= 0; --count) where.locales.push_back((first + count) % corbel::num_locales());
  return where;
}

// Each index has one owner.
template <std::size_t R>
corbel::domain<R> any_partition(dice& roll, const corbel::box<R>& indices) {
  const corbel::distribution_options where = any_placement(roll);
  corbel::point<R> tile{};
  switch (roll.below(7)) {
    case 0:
      return corbel::local(indices);
    case 1:
      return corbel::cyclic(indices, where);
    case 2:
      for (corbel::index_t& each : tile) each = roll.between(1, 9);
      return corbel::block_cyclic(indices, tile, where);
    case 3:
      return corbel::stencil(indices, 1, where);
    case 4:
      for (std::size_t d = 0; d < R; ++d) tile[d] = (indices[d].last - indices[d].first + 2) / 3;
      return corbel::tiled(indices, tile, [first = roll.locale()](auto... number) {
        return (first + ... + (number * number)) % corbel::num_locales();
      });
    default:
      return corbel::block(indices, where);
  }
}

template <std::size_t R>
corbel::domain<R> any_domain(dice& roll, const corbel::box<R>& indices) {
  return roll.one_in(8) ? corbel::replicated(indices) : any_partition(roll, indices);
}

}  // namespace soak
