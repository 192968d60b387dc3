// Blocks of the locale's heap, and how much of it is in use. abi/memory.h has each call's whole contract.
#pragma once

#include <corbel/abi/memory.h>
#include <corbel/error.hpp>
#include <corbel/site.hpp>

#include <cstddef>
#include <cstdint>
#include <new>
#include <source_location>

namespace corbel {
inline namespace v1 {
namespace detail {

constexpr std::size_t block_alignment = 16;

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_allocation_error() {
  const corbel_error* const last = corbel_last_error();
  throw_last_error(last != nullptr ? last->status : corbel_status{CORBEL_NO_MEMORY});
}

}  // namespace detail

// Uninitialised, and aligned to 16. At the memory limit this and the calls below throw a std::bad_alloc.
[[nodiscard]] inline void* allocate(std::size_t bytes, site where = std::source_location::current()) {
  void* const block = corbel_allocate_or_null(bytes, where.handle());
  if (block == nullptr) [[unlikely]]
    detail::throw_allocation_error();
  return block;
}

// `alignment` is a power of two.
[[nodiscard]] inline void* allocate_aligned(std::size_t bytes, std::size_t alignment,
                                            site where = std::source_location::current()) {
  void* block = nullptr;
  detail::check(corbel_allocate_aligned(&block, bytes, alignment, where.handle()));
  return block;
}

[[nodiscard]] inline void* allocate_zeroed(std::size_t bytes, std::size_t alignment = detail::block_alignment,
                                           site where = std::source_location::current()) {
  void* block = nullptr;
  detail::check(corbel_allocate_zeroed(&block, bytes, alignment, where.handle()));
  return block;
}

// Returns the block's new address. If it throws, the old block is as it was.
[[nodiscard]] inline void* reallocate(void* block, std::size_t bytes, site where = std::source_location::current()) {
  detail::check(corbel_reallocate(&block, bytes, where.handle()));
  return block;
}

// Anything but null or a live block, or a size other than the block's, ends the process with a message.
inline void deallocate(void* block) noexcept { corbel_deallocate(block); }
inline void deallocate(void* block, std::size_t bytes) noexcept { corbel_deallocate_sized(block, bytes); }

// This locale's live, peak, retained and resident bytes, and its limit.
[[nodiscard]] inline corbel_memory_usage memory_usage() {
  corbel_memory_usage usage{};
  usage.size = sizeof usage;
  detail::check(corbel_memory_describe(&usage));
  return usage;
}

// Gives this locale's retained memory back to the system now.
inline void release_memory() noexcept { corbel_release_memory(); }

namespace detail {

template <class T>
std::size_t bytes_for(std::size_t count) {
  if (count > SIZE_MAX / sizeof(T)) throw std::bad_array_new_length();
  return count * sizeof(T);
}

template <class T>
void* allocate_for(std::size_t count, site where) {
  if constexpr (alignof(T) <= block_alignment) {
    return corbel::allocate(bytes_for<T>(count), where);
  } else {
    return corbel::allocate_aligned(bytes_for<T>(count), alignof(T), where);
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
