// A set is a bit for each granule of a page.
#include "rt/mem/page_sets.hpp"

#include <algorithm>
#include <bit>
#include <new>

#include "rt/mem/size_class.hpp"

namespace corbel::rt::mem {
namespace {

// One word of a set.
constexpr std::size_t word_bytes = 64 * granule;
constexpr std::size_t set_bytes = page_sets::set_size * granule;

}  // namespace

page_sets::set& page_sets::set_for(std::uintptr_t page) noexcept {
  std::uint32_t& hint = hints_[page & (hints_.size() - 1)];
  if (hint < sets_.size() && sets_[hint].page == page) return sets_[hint];
  hint = static_cast<std::uint32_t>(sets_.size());
  return sets_.emplace_back(set{page, {}});
}

bool page_sets::add(std::span<void* const> blocks) noexcept {
  if (const std::size_t most = sets_.size() + blocks.size(); 2 * most > hints_.size()) {
    try {
      sets_.reserve(std::bit_ceil(most));
      hints_.resize(2 * std::bit_ceil(most));
    } catch (const std::bad_alloc&) {
      return false;
    }
    for (std::uint32_t at = 0; at < sets_.size(); ++at) hints_[sets_[at].page & (hints_.size() - 1)] = at;
  }
  // Neighbours tend to be freed together, so their bits are gathered in a register.
  for (auto block = blocks.begin(); block != blocks.end();) {
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(*block) / word_bytes * word_bytes;
    std::uint64_t bits = 0;
    for (; block != blocks.end(); ++block) {
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(*block) - start;
      if (offset >= word_bytes) break;
      bits |= std::uint64_t{1} << (offset / granule);
    }
    set_for(start / set_bytes).granules[start % set_bytes / word_bytes] |= bits;
  }
  return true;
}

std::size_t page_sets::take(void** blocks, std::size_t enough) noexcept {
  std::size_t taken = 0;
  for (; taken < enough && !sets_.empty(); sets_.pop_back()) {
    const set newest = sets_.back();
    std::size_t count = 0;
    for (const std::uint64_t word : newest.granules) count += static_cast<std::size_t>(std::popcount(word));
    if (taken + count > set_size) break;
    taken += count;
    void** next = blocks + taken;
    std::uintptr_t start = newest.page * set_bytes;
    for (std::uint64_t word : newest.granules) {
      for (; word != 0; word &= word - 1) {
        *--next = reinterpret_cast<void*>(start + (static_cast<std::size_t>(std::countr_zero(word)) * granule));
      }
      start += word_bytes;
    }
  }
  return taken;
}

void page_sets::trim() noexcept {
  if (empty()) *this = {};
}

}  // namespace corbel::rt::mem
