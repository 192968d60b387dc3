// A hash table with chains, which only ever gain a head.
#include "rt/task/trail/tree.hpp"

#include <algorithm>

#include "rt/telemetry/stack/pages.hpp"

namespace corbel::rt::task::trail {
namespace {

// Relaxed: it only shares out numbers.
constinit std::atomic<std::uint64_t> nodes_taken{1};

bool is_equal(node_id id, node_kind kind, std::uint64_t value) noexcept {
  return node_at(id).value == value && kind_of(id) == kind;
}

// `from` or the nearest node outside it that is equal; 0 if there is none.
node_id nearest_equal(node_id from, node_kind kind, std::uint64_t value) noexcept {
  while (from != 0 && !is_equal(from, kind, value)) from = node_at(from).outer;
  return from;
}

// Cutting back to `earlier` must lose no function: the runtime's own frames come again in calls that are no recursion.
bool is_all_repeated(node_id from, node_id earlier) noexcept {
  for (; from != earlier; from = node_at(from).outer) {
    if (nearest_equal(earlier, kind_of(from), node_at(from).value) == 0) return false;
  }
  return true;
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
  const node_id earlier = nearest_equal(outer, kind, value);
  const node_id made = add(outer, kind, value, earlier != 0 && is_all_repeated(outer, earlier) ? earlier : 0);
  return made != 0 ? made : outer;
}

}  // namespace corbel::rt::task::trail
