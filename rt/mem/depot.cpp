// Writing a list of blocks into those blocks, and the stacks of such bundles.
//
// Block 0 holds a header and the address of block 1. Blocks 1, 2, ... are filled with the addresses of blocks 2, 3, ...
// Each holds at least two, so a reader always knows a block's address before it needs its contents, and can have many
// cache misses under way at once. Of 128 blocks of 256 bytes, five are touched.
#include "rt/mem/depot.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <utility>

#include "rt/base/log.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/mem/segment.hpp"

namespace corbel::rt::mem {
namespace {

struct bundle_header {
  // The next bundle, and above `address_bits` the number of blocks in this one. XOR with `disguise` makes the likely
  // values of a write after free, such as zero, small numbers and pointers, read as an impossible number.
  std::uintptr_t next_and_count;
  void* second_block;
};
constexpr std::uintptr_t disguise = std::uintptr_t{0xa5a5} << address_bits;

// This much stays in the first-level cache in any order, and a bundle is cheaper than sorting.
constexpr std::size_t most_unsorted_bytes = std::size_t{32} << 10U;

// Calls copy(carrier, first, bytes) for each block that holds addresses: those from blocks[first] on.
template <class Copy>
void for_each_carrier(std::size_t size_class, std::size_t count, Copy copy) noexcept {
  if (size_class == 0) {
    // Half of the blocks are carriers, so the copy must be one move and not a call.
    for (std::size_t carrier = 1; 2 * carrier < count; ++carrier) copy(carrier, 2 * carrier, granule);
    return;
  }
  const std::size_t each = class_bytes(size_class) / sizeof(void*);
  for (std::size_t carrier = 1, first = 2; first < count; ++carrier, first += each) {
    copy(carrier, first, std::min(each, count - first) * sizeof(void*));
  }
}

[[noreturn]] void report_damage(const void* block) noexcept {
  fatal({"the block at 0x", digits(reinterpret_cast<std::uintptr_t>(block), 16), " was written to after it was freed\n",
         "  Build the program with -fsanitize=address to find the write."});
}

}  // namespace

void depot::add(std::size_t size_class, std::ptrdiff_t count) noexcept {
  // Relaxed: the lock orders the writers. A negative count wraps, and so subtracts.
  const auto change = static_cast<std::size_t>(count);
  shelves_[size_class].blocks.store(blocks(size_class) + change, std::memory_order_relaxed);
  shelves_[size_class].fewest = std::min(shelves_[size_class].fewest, blocks(size_class));
  bytes_.store(bytes() + (change * class_bytes(size_class)), std::memory_order_relaxed);
  if (size_class < paged_classes)
    shelves_[size_class].has_page.store(sorted_[size_class].whole_pages() != 0, std::memory_order_relaxed);
}

void depot::put(std::size_t size_class, std::span<void* const> blocks) noexcept {
  const bool holds_many = this->blocks(size_class) * class_bytes(size_class) > most_unsorted_bytes;
  if (holds_many && size_class < paged_classes) {
    put_by_page(size_class, blocks);
  } else {
    put_bundle(size_class, blocks);
  }
}

void depot::put_by_page(std::size_t size_class, std::span<void* const> blocks) noexcept {
  {
    const std::lock_guard lock(lock_);
    sanitizer::acquire(&shelves_[size_class]);
    const bool added = sorted_[size_class].add(blocks, size_class);
    if (added) add(size_class, std::ssize(blocks));
    sanitizer::release(&shelves_[size_class]);
    if (added) return;
  }
  put_bundle(size_class, blocks);
}

void depot::put_bundle(std::size_t size_class, std::span<void* const> blocks) noexcept {
  void* const* const list = blocks.data();
  for_each_carrier(size_class, blocks.size(), [list](std::size_t carrier, std::size_t first, std::size_t bytes) {
    std::memcpy(list[carrier], list + first, bytes);
  });
  auto* const header = static_cast<bundle_header*>(list[0]);
  header->second_block = list[1];

  shelf& target = shelves_[size_class];
  const std::lock_guard lock(lock_);
  const auto next = reinterpret_cast<std::uintptr_t>(std::exchange(target.newest, header));
  header->next_and_count = (next | blocks.size() << address_bits) ^ disguise;
  add(size_class, std::ssize(blocks));
  sanitizer::release(&target);
}

std::size_t depot::take(std::size_t size_class, void** blocks) noexcept {
  shelf& source = shelves_[size_class];
  std::size_t count = 0;
  {
    const std::lock_guard lock(lock_);
    sanitizer::acquire(&source);
    const auto* const header = static_cast<const bundle_header*>(source.newest);
    if (header == nullptr) {
      if (size_class >= paged_classes) return 0;
      count = sorted_[size_class].take(blocks, size_class);
      add(size_class, -static_cast<std::ptrdiff_t>(count));
      return count;
    }
    const std::uintptr_t next_and_count = header->next_and_count ^ disguise;
    count = next_and_count >> address_bits;
    if (count == 0 || count > 2 * batch_of(size_class)) report_damage(header);
    blocks[0] = source.newest;
    blocks[1] = header->second_block;
    source.newest = reinterpret_cast<void*>(next_and_count - (count << address_bits));
    add(size_class, -static_cast<std::ptrdiff_t>(count));
  }
  for_each_carrier(size_class, count, [blocks](std::size_t carrier, std::size_t first, std::size_t bytes) {
    std::memcpy(blocks + first, blocks[carrier], bytes);
  });
  return count;
}

bool depot::put_page(std::size_t size_class, std::byte* first) noexcept {
  const std::lock_guard lock(lock_);
  sanitizer::acquire(&shelves_[size_class]);
  const bool added = sorted_[size_class].add_page(first);
  if (added) add(size_class, static_cast<std::ptrdiff_t>(blocks_in_page(first, size_class)));
  sanitizer::release(&shelves_[size_class]);
  return added;
}

std::byte* depot::take_page(std::size_t size_class) noexcept {
  if (!has_page(size_class)) return nullptr;
  const std::lock_guard lock(lock_);
  sanitizer::acquire(&shelves_[size_class]);
  std::byte* const first = sorted_[size_class].take_page();
  if (first != nullptr) add(size_class, -static_cast<std::ptrdiff_t>(blocks_in_page(first, size_class)));
  return first;
}

std::size_t depot::unneeded_blocks(std::size_t size_class) noexcept {
  const std::lock_guard lock(lock_);
  sanitizer::acquire(&shelves_[size_class]);
  if (size_class < paged_classes) sorted_[size_class].trim();
  return std::exchange(shelves_[size_class].fewest, blocks(size_class));
}

}  // namespace corbel::rt::mem
