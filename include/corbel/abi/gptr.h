/* Global pointers. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_GPTR_H
#define CORBEL_ABI_GPTR_H

#include "status.h"

/* Names a byte of one locale's memory. It holds no pointer, so a copy of it means the same on every locale of the job.
 * The fields are Corbel's. All zero is the null pointer. */
typedef struct corbel_gptr {
  uint64_t opaque_place;
  uint64_t opaque_home;
} corbel_gptr;

/* The global pointer to any address of this locale; null for null. Memory from corbel_allocate is reached directly.
 * Other memory is served by its owner, which is slower. From any thread; never blocks, as for all calls in this file.
 */
CORBEL_API corbel_gptr corbel_to_global(const void* address) CORBEL_NOEXCEPT;

/* The global pointer to `address` as `locale` sees it, for a plain pointer that was read from that locale's memory;
 * null for null. The owner serves every access through it, even in its heap, where it differs from corbel_to_global's.
 * A bad locale is found when the pointer is used. */
CORBEL_API corbel_gptr corbel_gptr_on(int locale, uintptr_t address) CORBEL_NOEXCEPT;

/* `pointer` moved by `bytes`. As in C, the result must lie in the same object. */
CORBEL_API corbel_gptr corbel_gptr_add(corbel_gptr pointer, ptrdiff_t bytes) CORBEL_NOEXCEPT;

/* The bytes from `from` up to `to`, which lie in the same object. */
CORBEL_API ptrdiff_t corbel_gptr_distance(corbel_gptr from, corbel_gptr to) CORBEL_NOEXCEPT;

/* The locale that owns the memory; 0 for null. */
CORBEL_API int corbel_gptr_locale(corbel_gptr pointer) CORBEL_NOEXCEPT;

/* The address, if this locale owns the memory; otherwise null. */
CORBEL_API void* corbel_gptr_local(corbel_gptr pointer) CORBEL_NOEXCEPT;

/* Negative, zero or positive. The order is total, the same on every locale, and that of addresses within an object. */
CORBEL_API int corbel_gptr_compare(corbel_gptr left, corbel_gptr right) CORBEL_NOEXCEPT;

#endif
