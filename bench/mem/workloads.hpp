// The allocator workloads, written once for Corbel and its peers. Each block is written and later checked.
//
// A Heap has static allocate(bytes), deallocate(block), and on_two_cores(body), which runs body(0) and body(1) at once.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "bench/support/measure.hpp"

namespace bench::mem {

// Sizes from 8 to 1,024 bytes, with each doubling equally likely: as in most programs, small blocks are the commonest.
class mixed_sizes {
 public:
  mixed_sizes() {
    std::mt19937 random(1);
    for (std::uint16_t& size : sizes_) {
      const unsigned low = 8U << (random() % 7);
      size = static_cast<std::uint16_t>(low + (random() % (low + 1)));
    }
  }
  std::size_t operator[](std::uint64_t step) const { return sizes_[step % sizes_.size()]; }

 private:
  std::array<std::uint16_t, 4096> sizes_{};
};

template <class Heap>
std::uint64_t* make_block(std::size_t bytes, std::uint64_t value) {
  auto* const block = static_cast<std::uint64_t*>(Heap::allocate(bytes));
  *block = value;
  return block;
}

template <class Heap>
std::uint64_t drop_block(std::uint64_t* block) {
  const std::uint64_t value = *block;
  Heap::deallocate(block);
  return value;
}

constexpr std::uint64_t sum_below(std::uint64_t count) { return count * (count - 1) / 2; }

// Long-lived blocks of mixed sizes. They take about 110 MiB. With only a workload's few blocks, peak memory would
// compare the programs' shared libraries and not their heaps.
template <class Heap>
class standing_blocks {
 public:
  explicit standing_blocks(const mixed_sizes& sizes) {
    for (std::uint64_t step = 0; step < 500'000; ++step) {
      void* const block = std::memset(Heap::allocate(sizes[step]), 1, sizes[step]);
      newest_ = new (block) void*(newest_);
    }
  }
  standing_blocks(const standing_blocks&) = delete;
  standing_blocks& operator=(const standing_blocks&) = delete;
  ~standing_blocks() {
    while (newest_ != nullptr) Heap::deallocate(std::exchange(newest_, *static_cast<void**>(newest_)));
  }

 private:
  void* newest_ = nullptr;
};

// Runs `pass`, which returns whether its result was right, once to warm up and once timed.
template <class Pass>
void measure(double operations, Pass pass) {
  bool right = pass();
  const double seconds = seconds_of([&] { right = pass() && right; });
  require(right, "every block kept its contents");
  report(seconds, operations);
}

// One thread keeps 1,024 blocks of mixed sizes, and replaces one at random at each step.
template <class Heap>
void replace_at_random() {
  constexpr std::uint64_t steps = 30'000'000;
  constexpr unsigned live_bits = 10;
  const mixed_sizes sizes;
  const standing_blocks<Heap> standing(sizes);
  std::vector<std::uint64_t*> live(std::size_t{1} << live_bits);
  measure(steps, [&] {
    for (std::size_t slot = 0; slot < live.size(); ++slot) live[slot] = make_block<Heap>(sizes[slot], 0);
    std::uint64_t sum = 0;
    std::uint64_t random = 1;
    for (std::uint64_t step = 0; step < steps; ++step) {
      random = (random * 6364136223846793005U) + 1442695040888963407U;
      std::uint64_t*& slot = live[random >> (64 - live_bits)];
      sum += drop_block<Heap>(slot);
      slot = make_block<Heap>(sizes[step], step);
    }
    for (std::uint64_t* const block : live) sum += drop_block<Heap>(block);
    return sum == sum_below(steps);
  });
}

// Allocates 1,000 blocks of mixed sizes and frees them, oldest first, again and again. Returns whether all were intact.
template <class Heap>
bool fill_and_empty(const mixed_sizes& sizes, std::uint64_t steps) {
  std::vector<std::uint64_t*> live(1000);
  std::uint64_t sum = 0;
  for (std::uint64_t step = 0; step < steps;) {
    for (std::uint64_t*& slot : live) {
      slot = make_block<Heap>(sizes[step], step);
      ++step;
    }
    for (std::uint64_t* const block : live) sum += drop_block<Heap>(block);
  }
  return sum == sum_below(steps);
}

template <class Heap>
void fill_and_empty_alone() {
  constexpr std::uint64_t steps = 30'000'000;
  const mixed_sizes sizes;
  const standing_blocks<Heap> standing(sizes);
  measure(steps, [&] { return fill_and_empty<Heap>(sizes, steps); });
}

// Two threads, at one line of source. A lock or a counter that they shared would show here.
template <class Heap>
void fill_and_empty_at_once() {
  constexpr std::uint64_t steps = 15'000'000;
  const mixed_sizes sizes;
  const standing_blocks<Heap> standing(sizes);
  measure(2 * steps, [&] {
    std::atomic<int> intact = 0;
    Heap::on_two_cores([&](int /*side*/) { intact += fill_and_empty<Heap>(sizes, steps) ? 1 : 0; });
    return intact == 2;
  });
}

// One thread allocates blocks of mixed sizes and another frees them. They pass through a ring, 256 at a time.
template <class Heap>
void hand_over() {
  constexpr std::uint64_t steps = std::uint64_t{1} << 23U;
  constexpr std::uint64_t batch = 256;
  constexpr std::uint64_t ring_size = 16 * batch;
  const mixed_sizes sizes;
  const standing_blocks<Heap> standing(sizes);
  std::vector<std::uint64_t*> ring(ring_size);
  measure(steps, [&] {
    // Release and acquire: each side's count covers its use of the ring's slots.
    struct alignas(128) progress {
      std::atomic<std::uint64_t> steps{0};
    } made, dropped;
    std::uint64_t total = 0;
    Heap::on_two_cores([&](int side) {
      std::uint64_t sum = 0;
      for (std::uint64_t first = 0; first < steps; first += batch) {
        std::uint64_t** const slots = &ring[first % ring_size];
        if (side == 0) {
          while (first - dropped.steps.load(std::memory_order_acquire) == ring_size) std::this_thread::yield();
          for (std::uint64_t i = 0; i < batch; ++i) slots[i] = make_block<Heap>(sizes[first + i], first + i);
          made.steps.store(first + batch, std::memory_order_release);
        } else {
          while (made.steps.load(std::memory_order_acquire) == first) std::this_thread::yield();
          for (std::uint64_t i = 0; i < batch; ++i) sum += drop_block<Heap>(slots[i]);
          dropped.steps.store(first + batch, std::memory_order_release);
        }
      }
      if (side == 1) total = sum;
    });
    return total == sum_below(steps);
  });
}

template <class Heap>
struct tree {
  tree* left;
  tree* right;

  static tree* make(int depth) {
    auto* const node = static_cast<tree*>(Heap::allocate(sizeof(tree)));
    node->left = depth > 0 ? make(depth - 1) : nullptr;
    node->right = depth > 0 ? make(depth - 1) : nullptr;
    return node;
  }
  static std::uint64_t count(const tree* node) {
    return node->left == nullptr ? 1 : 1 + count(node->left) + count(node->right);
  }
  static void drop(tree* node) {
    if (node->left != nullptr) {
      drop(node->left);
      drop(node->right);
    }
    Heap::deallocate(node);
  }
  static std::uint64_t make_count_and_drop(int depth) {
    tree* const root = make(depth);
    const std::uint64_t nodes = count(root);
    drop(root);
    return nodes;
  }
};

// The binary-trees benchmark: one tree to stretch the heap, one that lives throughout, and many short-lived ones of
// each depth, which two threads share out. Nodes have 16 bytes.
template <class Heap>
void binary_trees() {
  constexpr int max_depth = 20;
  const auto nodes_at = [](int depth) { return (std::uint64_t{2} << depth) - 1; };
  const auto trees_each = [](int depth) { return std::uint64_t{2} << (max_depth - depth); };
  std::uint64_t expected = nodes_at(max_depth + 1) + nodes_at(max_depth);
  for (int depth = 4; depth <= max_depth; depth += 2) expected += 2 * trees_each(depth) * nodes_at(depth);

  measure(static_cast<double>(expected), [&] {
    std::atomic<std::uint64_t> nodes = tree<Heap>::make_count_and_drop(max_depth + 1);
    tree<Heap>* const long_lived = tree<Heap>::make(max_depth);
    Heap::on_two_cores([&](int /*side*/) {
      std::uint64_t mine = 0;
      for (int depth = 4; depth <= max_depth; depth += 2) {
        for (std::uint64_t i = 0; i < trees_each(depth); ++i) mine += tree<Heap>::make_count_and_drop(depth);
      }
      nodes += mine;
    });
    nodes += tree<Heap>::count(long_lived);
    tree<Heap>::drop(long_lived);
    return nodes == expected;
  });
}

template <class Heap>
int run_workload(int argc, char** argv) {
  return run_case(argc, argv,
                  {{"random", replace_at_random<Heap>},
                   {"local", fill_and_empty_alone<Heap>},
                   {"at-once", fill_and_empty_at_once<Heap>},
                   {"hand-over", hand_over<Heap>},
                   {"trees", binary_trees<Heap>}});
}

}  // namespace bench::mem
