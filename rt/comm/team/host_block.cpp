// The layout of a host's block, and the climb up its tree.
#include "rt/comm/team/host_block.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace corbel::rt::comm::teams {

std::size_t host_block::shape::slots() const noexcept {
  return static_cast<std::size_t>(is_flat() ? 2 * members : members + 1);
}

std::size_t host_block::shape::nodes() const noexcept {
  int total = 0;
  for (int width = members; width > 1 && !is_flat(); total += width) width = (width + radix - 1) / radix;
  return static_cast<std::size_t>(total);
}

std::size_t host_block::shape::bytes() const noexcept {
  return line_pair + slots() * sizeof(slot) + nodes() * sizeof(node) +
         round_up(static_cast<std::size_t>(members), line_pair);
}

// Mappings start at pages, so every member rounds the start up by the same amount.
host_block::host_block(shape of, std::byte* start, scratch owned) noexcept
    : members_(of.members),
      is_flat_(of.is_flat()),
      slots_(reinterpret_cast<slot*>(round_up(reinterpret_cast<std::uintptr_t>(start), line_pair)), of.slots()),
      nodes_(reinterpret_cast<node*>(slots_.data() + slots_.size()), of.nodes()),
      asleep_(reinterpret_cast<std::atomic<bool>*>(nodes_.data() + nodes_.size())),
      owned_(std::move(owned)) {
  if (!owned_) return;
  std::ranges::uninitialized_default_construct(slots_);
  std::ranges::uninitialized_default_construct(nodes_);
  std::uninitialized_value_construct_n(asleep_, members_);
}

bool host_block::arrive(int place, const note& own, std::uint64_t meeting, const fold_rule& rule) const noexcept {
  slot_of(place, meeting).post(own, meeting);
  const node* below = nullptr;
  node* level = nodes_.data();
  for (int width = members_; width > 1;) {
    const int first = place / radix * radix;
    const int count = std::min(radix, width - first);
    node& reached = level[place / radix];
    // Release and acquire: the last to arrive sees the notes of all.
    if (reached.arrived.fetch_add(1, std::memory_order_acq_rel) != count - 1) return false;
    // Relaxed: the stamp of the result publishes it, before anyone comes here again.
    reached.arrived.store(0, std::memory_order_relaxed);

    const auto note_at = [&](int index) -> const note& {
      return (below != nullptr ? below[index].folded : slot_of(index, meeting)).posted;
    };
    // Not in the slot, on which the others may be spinning.
    note folded{note_header{}};
    folded = note_at(first);
    for (int index = first + 1; index < first + count; ++index) fold(folded, note_at(index), rule);
    reached.folded.post(folded, meeting);

    width = (width + radix - 1) / radix;
    place /= radix;
    below = std::exchange(level, level + width);
  }
  return true;
}

}  // namespace corbel::rt::comm::teams
