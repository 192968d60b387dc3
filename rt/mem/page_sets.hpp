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

namespace corbel::rt::mem {

// For blocks of one size. A page may have several sets, and no set is empty.
class page_sets {
 public:
  // The most blocks that one set holds.
  static constexpr std::size_t set_size = 256;

  [[nodiscard]] bool empty() const noexcept { return sets_.empty(); }

  // False, with nothing added, if there is no memory.
  bool add(std::span<void* const> blocks) noexcept;

  // Takes the newest sets until it has `enough` blocks, or the next would not fit in `set_size`. Each set's blocks are
  // stored from the highest down, so a stack gives them out from the lowest up.
  std::size_t take(void** blocks, std::size_t enough) noexcept;

  // Frees its own memory, if it is empty.
  void trim() noexcept;

 private:
  struct set {
    std::uintptr_t page;
    std::array<std::uint64_t, set_size / 64> granules;
  };

  set& set_for(std::uintptr_t page) noexcept;

  std::vector<set> sets_;
  // By page number, modulo a power of two: where that page's set was last put. It may be out of date.
  std::vector<std::uint32_t> hints_;
};

}  // namespace corbel::rt::mem
