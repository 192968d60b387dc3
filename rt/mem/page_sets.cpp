// A set is a bit for each granule of a page.
#include "rt/mem/page_sets.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <new>

namespace corbel::rt::mem {
namespace {

// One word of a set.
constexpr std::size_t word_bytes = 64 * granule;

}  // namespace

// Whole pages count towards the hints too: they tell how far apart two pages with sets may be.
bool page_sets::make_room(std::size_t more_pages) noexcept {
  const std::size_t most = sets_.size() + whole_.size() + more_pages;
  if (2 * most <= hints_.size()) return true;
  try {
    sets_.reserve(std::bit_ceil(most));
    whole_.reserve(std::bit_ceil(most));
    hints_.resize(2 * std::bit_ceil(most));
  } catch (const std::bad_alloc&) {
    return false;
  }
  for (std::uint32_t at = 0; at < sets_.size(); ++at) hint_for(sets_[at].page) = at;
  return true;
}

page_sets::set& page_sets::set_for(std::uintptr_t page) noexcept {
  std::uint32_t& hint = hint_for(page);
  if (hint < sets_.size() && sets_[hint].page == page) return sets_[hint];
  hint = static_cast<std::uint32_t>(sets_.size());
  return sets_.emplace_back(set{page, 0, {}});
}

void page_sets::push_page(std::byte* first) noexcept {
  whole_.push_back(first);
  std::ranges::push_heap(whole_, std::greater{});
}

void page_sets::promote_if_whole(set& grown, std::size_t size_class) noexcept {
  const std::size_t stride = class_bytes(size_class);
  const std::size_t lowest = static_cast<std::size_t>(std::countr_zero(grown.granules[0])) * granule;
  if (lowest >= stride || lowest + (grown.count * stride) < block_page_bytes) return;
  push_page(reinterpret_cast<std::byte*>((grown.page * block_page_bytes) + lowest));
  grown = sets_.back();
  hint_for(grown.page) = static_cast<std::uint32_t>(&grown - sets_.data());
  sets_.pop_back();
}

bool page_sets::add(std::span<void* const> blocks, std::size_t size_class) noexcept {
  if (!make_room(blocks.size())) return false;
  // Neighbours tend to be freed together, so their bits are gathered in a register.
  for (auto block = blocks.begin(); block != blocks.end();) {
    const auto first = block;
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(*block) / word_bytes * word_bytes;
    std::uint64_t bits = 0;
    for (; block != blocks.end(); ++block) {
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(*block) - start;
      if (offset >= word_bytes) break;
      bits |= std::uint64_t{1} << (offset / granule);
    }
    set& grown = set_for(start / block_page_bytes);
    grown.granules[start % block_page_bytes / word_bytes] |= bits;
    grown.count += static_cast<std::size_t>(block - first);
    promote_if_whole(grown, size_class);
  }
  return true;
}

bool page_sets::add_page(std::byte* first) noexcept {
  if (!make_room(1)) return false;
  push_page(first);
  return true;
}

std::size_t page_sets::take(void** blocks, std::size_t size_class) noexcept {
  const std::size_t enough = batch_of(size_class);
  std::size_t taken = 0;
  for (; taken < enough && !sets_.empty(); sets_.pop_back()) {
    const set newest = sets_.back();
    if (taken + newest.count > granules_per_page) return taken;
    taken += newest.count;
    void** next = blocks + taken;
    std::uintptr_t start = newest.page * block_page_bytes;
    for (std::uint64_t word : newest.granules) {
      for (; word != 0; word &= word - 1) {
        *--next = reinterpret_cast<void*>(start + (static_cast<std::size_t>(std::countr_zero(word)) * granule));
      }
      start += word_bytes;
    }
  }
  while (taken < enough && !whole_.empty() && taken + blocks_in_page(whole_.front(), size_class) <= granules_per_page) {
    taken += list_page(take_page(), size_class, blocks + taken);
  }
  return taken;
}

std::byte* page_sets::take_page() noexcept {
  if (whole_.empty()) return nullptr;
  std::ranges::pop_heap(whole_, std::greater{});
  std::byte* const first = whole_.back();
  whole_.pop_back();
  return first;
}

void page_sets::trim() noexcept {
  if (sets_.empty() && whole_.empty()) *this = {};
}

}  // namespace corbel::rt::mem
