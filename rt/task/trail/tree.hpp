// All that a locale knows for a profile is one tree of small nodes: stacks, statements, and the samples in them.
//
// From any thread, and from a signal handler: it takes no lock, and its memory is mapped beforehand. Nodes are only
// added, so a running task may hold one from one profile to the next. Two threads may add the same node twice.
#pragma once

#include <atomic>
#include <cstdint>

namespace corbel::rt::task::trail {

// 0 is the root, and stands for nothing. A node's `outer` has a smaller number.
using node_id = std::uint32_t;

// With what each kind's `value` is. The numbers are in a profile's parts.
enum class node_kind : std::uint8_t {
  unfinished,

  // A stack.
  call,          // a return address
  spawn,         // none: the calls inside it are another task's
  spawn_filter,  // on the root: the spawns that led here, see remote.cpp
  remote_stack,  // on that: a locale above a stack of its tree

  // A statement is its head, on the root, and then its variables.
  statement,  // a statement_kind above a site
  writes,     // a variable's site
  reads,

  // A nest of statements.
  nest,         // the statement's site above the statement; the count is how often it was begun
  remote_nest,  // on the root: a locale, above the innermost statement's site, above a nest of its tree

  origin,   // on a stack: a nest. The two are where a task comes from.
  context,  // on a stack: the statement that it follows above a nest
  tick,     // on a context: a `tick_key`; the count is of ticks

  shortcut,  // to the result of a longer search
};

struct node {
  node_id outer;
  node_id next;    // in its bucket
  node_id result;  // of looking it up: itself, unless it only stands for another
  std::atomic<node_kind> kind;
  std::uint64_t value;
  std::uint64_t function;  // for a call, where its function starts; otherwise the value again
  std::atomic<std::uint64_t> count;
};

constexpr node_id most_nodes = 1U << 22U;

namespace detail {

constexpr unsigned bucket_bits = 18;
struct tree_memory {
  std::atomic<node_id> buckets[std::size_t{1} << bucket_bits];
  node nodes[most_nodes];
};
[[gnu::visibility("hidden")]] extern constinit tree_memory* tree;

inline std::atomic<node_id>& bucket_of(node_id outer, node_kind kind, std::uint64_t value) noexcept {
  const std::uint64_t place = std::uint64_t{outer} << 8U | static_cast<std::uint8_t>(kind);
  return tree->buckets[(value + (place * 0xd1342543de82ef95)) * 0x9e3779b97f4a7c15 >> (64 - bucket_bits)];
}

}  // namespace detail

// Before any other call, and by one thread at a time. False if there is no room for it.
bool open_tree() noexcept;

// No node has this number or a greater one. Those below may still be `unfinished`.
node_id end_of_tree() noexcept;

inline node& node_at(node_id id) noexcept { return detail::tree->nodes[id]; }
// Relaxed: whoever has a node's number has acquired the node.
inline node_kind kind_of(node_id id) noexcept { return node_at(id).kind.load(std::memory_order_relaxed); }

// 0 if there is none.
inline node_id find(node_id outer, node_kind kind, std::uint64_t value) noexcept {
  // Acquire: pairs with the release in `add`.
  for (node_id id = detail::bucket_of(outer, kind, value).load(std::memory_order_acquire); id != 0;) {
    const node& each = node_at(id);
    if (each.value == value && each.outer == outer && kind_of(id) == kind) return each.result;
    id = each.next;
  }
  return 0;
}

// Returns `stands_for` if that is given, or else the new node; 0 if the tree is full.
node_id add(node_id outer, node_kind kind, std::uint64_t value, node_id stands_for = 0) noexcept;

inline node_id extend(node_id outer, node_kind kind, std::uint64_t value) noexcept {
  const node_id known = find(outer, kind, value);
  return known != 0 ? known : add(outer, kind, value);
}

// For stacks and nests. A turn of a recursion that brings nothing new is cut out, which bounds the tree: the result is
// then a node with this value further out. If the tree is full, it is `outer`.
node_id extend_folded(node_id outer, node_kind kind, std::uint64_t value) noexcept;

}  // namespace corbel::rt::task::trail
