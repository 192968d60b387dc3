// A page of small blocks: those of one class that start in the same 4 KiB, where jemalloc lays them end to end.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rt/mem/size_class.hpp"

namespace corbel::rt::mem {

// The classes that are kept by page: up to 128 bytes.
constexpr std::size_t paged_classes = 8;
constexpr std::size_t max_paged_bytes = class_bytes(paged_classes - 1);

// Whatever the system's page size is.
constexpr std::size_t block_page_bytes = 4096;
constexpr std::size_t granules_per_page = block_page_bytes / granule;

inline std::size_t offset_in_page(const void* block) noexcept {
  return reinterpret_cast<std::uintptr_t>(block) % block_page_bytes;
}
inline std::uintptr_t page_of(const void* block) noexcept {
  return reinterpret_cast<std::uintptr_t>(block) / block_page_bytes;
}

// A page is named by its first block. Its last may reach into the next page.
inline std::size_t blocks_in_page(const void* first, std::size_t size_class) noexcept {
  return (block_page_bytes - 1 - offset_in_page(first)) / class_bytes(size_class) + 1;
}

// Stores a page's blocks from the highest down, so that a stack gives them out from the lowest up. Returns their
// number.
inline std::size_t list_page(std::byte* first, std::size_t size_class, void** blocks) noexcept {
  const std::size_t count = blocks_in_page(first, size_class);
  const std::size_t stride = class_bytes(size_class);
  for (std::size_t at = 0; at < count; ++at) blocks[at] = first + ((count - 1 - at) * stride);
  return count;
}

}  // namespace corbel::rt::mem
