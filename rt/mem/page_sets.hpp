// Free blocks kept by page, so that they are given out in the order of their addresses again.
//
// A stack gives blocks out in the reverse order of their frees. A large linked structure that is built and torn down a
// few times therefore ends up strewn over the heap, with a cache miss at every node.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "rt/mem/block_page.hpp"

namespace corbel::rt::mem {

// For blocks of one class: whole pages, and sets of the free blocks of other pages. A page may have several sets. No
// set is empty or whole.
class page_sets {
 public:
  [[nodiscard]] std::size_t whole_pages() const noexcept { return whole_.size(); }

  // Each returns false, with nothing added, if there is no memory.
  bool add(std::span<void* const> blocks, std::size_t size_class) noexcept;
  bool add_page(std::byte* first) noexcept;

  // Takes the newest sets, and then whole pages, until it has `batch_of(size_class)` blocks or the next would not fit
  // in `granules_per_page`. Each page's blocks are stored from the highest down.
  std::size_t take(void** blocks, std::size_t size_class) noexcept;

  // The first block of the lowest whole page, or null. In that order the processor can fetch ahead from page to page.
  std::byte* take_page() noexcept;

  // Frees its own memory, if it is empty.
  void trim() noexcept;

 private:
  struct set {
    std::uintptr_t page;
    std::size_t count;
    std::array<std::uint64_t, granules_per_page / 64> granules;
  };

  bool make_room(std::size_t more_pages) noexcept;
  std::uint32_t& hint_for(std::uintptr_t page) noexcept { return hints_[page & (hints_.size() - 1)]; }
  set& set_for(std::uintptr_t page) noexcept;
  void push_page(std::byte* first) noexcept;
  void promote_if_whole(set& grown, std::size_t size_class) noexcept;

  std::vector<set> sets_;
  std::vector<std::byte*> whole_;  // a heap, with the lowest on top
  // By page number, modulo a power of two: where that page's set was last put. It may be out of date.
  std::vector<std::uint32_t> hints_;
};

}  // namespace corbel::rt::mem
