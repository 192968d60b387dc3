// What AddressSanitizer and ThreadSanitizer must be told about fibers and about Corbel's heap.
//
// The hooks are weak symbols, so the ordinary libcorbel serves a sanitized program. Such a program's tool does not see
// the atomics inside the library, which is why every edge that a program may rely on is stated here as well.
// It does see the library's calls to malloc, memcpy and mutexes. So an object that threads share is made when the
// library is loaded, not in a function's static variable, whose guard the tool would not see either.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the sanitizers chose these names.
extern "C" {
#define CORBEL_WEAK __attribute__((weak, visibility("default")))
CORBEL_WEAK void __asan_poison_memory_region(const volatile void* start, std::size_t bytes);
CORBEL_WEAK void __asan_unpoison_memory_region(const volatile void* start, std::size_t bytes);
CORBEL_WEAK void __lsan_register_root_region(const void* start, std::size_t bytes);
CORBEL_WEAK void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t bytes);
CORBEL_WEAK void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, std::size_t* old_bytes);
CORBEL_WEAK void* __tsan_get_current_fiber();
CORBEL_WEAK void* __tsan_create_fiber(unsigned flags);
CORBEL_WEAK void __tsan_destroy_fiber(void* fiber);
CORBEL_WEAK void __tsan_switch_to_fiber(void* fiber, unsigned flags);
CORBEL_WEAK void __tsan_acquire(void* address);
CORBEL_WEAK void __tsan_release(void* address);
#undef CORBEL_WEAK
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace corbel::rt::sanitizer {

inline bool has_asan() noexcept { return __asan_poison_memory_region != nullptr; }
inline bool has_tsan() noexcept { return __tsan_acquire != nullptr; }

// What a thread did before `release(token)` happens before what another does after `acquire(token)`.
inline void release_always(const void* token) noexcept {
  if (has_tsan()) [[unlikely]]
    __tsan_release(const_cast<void*>(token));
}
inline void acquire_always(const void* token) noexcept {
  if (has_tsan()) [[unlikely]]
    __tsan_acquire(const_cast<void*>(token));
}

// For an edge that the library's own atomics make. When the library is itself under ThreadSanitizer these do nothing,
// so that the tool checks those atomics instead of taking Corbel's word for them.
#if defined(CORBEL_UNDER_TSAN)
constexpr bool in_library = true;
inline void release(const void* /*token*/) noexcept {}
inline void acquire(const void* /*token*/) noexcept {}
#else
constexpr bool in_library = false;
inline void release(const void* token) noexcept { release_always(token); }
inline void acquire(const void* token) noexcept { acquire_always(token); }
#endif

}  // namespace corbel::rt::sanitizer
