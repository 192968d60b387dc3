// A hash table with chains, which only ever gain a head.
#include "rt/task/trail/tree.hpp"

#include <algorithm>

#include "rt/telemetry/stack/pages.hpp"
#include "rt/telemetry/stack/unwind_record.hpp"

namespace corbel::rt::task::trail {
namespace {

// Relaxed: it only shares out numbers.
constinit std::atomic<std::uint64_t> nodes_taken{1};

std::uint64_t function_of(node_kind kind, std::uint64_t value) noexcept {
  if (kind != node_kind::call) return value;
  const telemetry::unwind_record found = telemetry::find_unwind_record(value - 1, telemetry::may_lock::no);
  return found.start != nullptr ? found.function : value;
}

using likeness = std::uint64_t node::*;

// `from` or the nearest node outside it that is alike; 0 if there is none.
node_id nearest(node_id from, node_kind kind, likeness by, std::uint64_t wanted) noexcept {
  while (from != 0 && (node_at(from).*by != wanted || kind_of(from) != kind)) from = node_at(from).outer;
  return from;
}

// Cutting back to `earlier` must lose no function: the runtime's own frames come again in calls that are no recursion.
bool is_all_repeated(node_id from, node_id earlier, likeness by) noexcept {
  for (; from != earlier; from = node_at(from).outer) {
    if (nearest(earlier, kind_of(from), by, node_at(from).*by) == 0) return false;
  }
  return true;
}

// The node that a new one would only repeat; 0 if it brings something new.
node_id folded(node_id outer, node_kind kind, std::uint64_t value) noexcept {
  const node_id same = nearest(outer, kind, &node::value, value);
  if (same != 0 && is_all_repeated(outer, same, &node::value)) return same;
  // A function that calls itself from many places has too many orders of them. Its third turn takes the second's place.
  const std::uint64_t function = function_of(kind, value);
  const node_id second = nearest(outer, kind, &node::function, function);
  if (second == 0 || nearest(node_at(second).outer, kind, &node::function, function) == 0) return 0;
  return is_all_repeated(outer, second, &node::function) ? extend(node_at(second).outer, kind, value) : 0;
}

}  // namespace

constinit detail::tree_memory* detail::tree = nullptr;

bool open_tree() noexcept {
  if (detail::tree == nullptr)
    detail::tree = static_cast<detail::tree_memory*>(telemetry::map_pages(sizeof *detail::tree));
  return detail::tree != nullptr;
}

node_id end_of_tree() noexcept {
  return static_cast<node_id>(std::min<std::uint64_t>(nodes_taken.load(std::memory_order_relaxed), most_nodes));
}

node_id add(node_id outer, node_kind kind, std::uint64_t value, node_id stands_for) noexcept {
  const std::uint64_t number = nodes_taken.fetch_add(1, std::memory_order_relaxed);
  if (number >= most_nodes) return stands_for;
  const auto id = static_cast<node_id>(number);
  node& added = node_at(id);
  added.outer = outer;
  added.value = value;
  added.function = function_of(kind, value);
  added.result = stands_for != 0 ? stands_for : id;
  // Release: for a reader that goes through the tree by number.
  added.kind.store(kind, std::memory_order_release);
  std::atomic<node_id>& head = detail::bucket_of(outer, kind, value);
  added.next = head.load(std::memory_order_relaxed);
  // Release publishes the node. Being a read-modify-write, it also passes on the releases of those behind it.
  for (node_id seen = added.next; !head.compare_exchange_weak(seen, id, std::memory_order_release);) added.next = seen;
  return added.result;
}

node_id extend_folded(node_id outer, node_kind kind, std::uint64_t value) noexcept {
  if (const node_id known = find(outer, kind, value); known != 0) [[likely]]
    return known;
  const node_id made = add(outer, kind, value, folded(outer, kind, value));
  return made != 0 ? made : outer;
}

}  // namespace corbel::rt::task::trail
