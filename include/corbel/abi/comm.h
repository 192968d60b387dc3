/* Global pointers, and one-sided access to any locale's memory. Include <corbel/corbel.h> instead. */
#ifndef CORBEL_ABI_COMM_H
#define CORBEL_ABI_COMM_H

#include "number.h"
#include "site.h"
#include "status.h"

/* Names a byte of one locale's memory. It holds no pointer, so a copy of it means the same on every locale of the job.
 * The fields are Corbel's. All zero is the null pointer. */
typedef struct corbel_gptr {
  uint64_t opaque_place;
  uint64_t opaque_home;
} corbel_gptr;

/* The global pointer to any address of this locale; null for null. Memory from corbel_allocate is reached directly.
 * Other memory is served by its owner, which is slower. From any thread; never blocks, as for the next four calls. */
CORBEL_API corbel_gptr corbel_to_global(const void* address) CORBEL_NOEXCEPT;

/* `pointer` moved by `bytes`. As in C, the result must lie in the same object. */
CORBEL_API corbel_gptr corbel_gptr_add(corbel_gptr pointer, ptrdiff_t bytes) CORBEL_NOEXCEPT;

/* The locale that owns the memory; 0 for null. */
CORBEL_API int corbel_gptr_locale(corbel_gptr pointer) CORBEL_NOEXCEPT;

/* The address, if this locale owns the memory; otherwise null. */
CORBEL_API void* corbel_gptr_local(corbel_gptr pointer) CORBEL_NOEXCEPT;

/* Negative, zero or positive. The order is total, the same on every locale, and that of addresses within an object. */
CORBEL_API int corbel_gptr_compare(corbel_gptr left, corbel_gptr right) CORBEL_NOEXCEPT;

/* Copies `bytes` from `source` into `target`, on any locale. On return they are visible to every locale, and ordered
 * before the caller's later operations. Zero bytes succeed at any address and are not counted. The owner's workers
 * need not be free. Blocks the calling task, not its worker. From any thread.
 * Fails with CORBEL_BAD_ADDRESS or CORBEL_PEER_LOST; part of `target` may then have been written. Not every bad
 * address is caught: a freed block is not, nor the caller's own memory outside the heap, which is accessed as by C. */
CORBEL_API corbel_status corbel_put(corbel_gptr target, const void* source, size_t bytes,
                                    corbel_site site) CORBEL_NOEXCEPT;

/* Copies `bytes` from `source`, on any locale, into `target`. Otherwise as corbel_put. */
CORBEL_API corbel_status corbel_get(void* target, corbel_gptr source, size_t bytes, corbel_site site) CORBEL_NOEXCEPT;

/* Adds `*operand` to the word at `target` and stores its old value in `*before`, unless that is null. It is
 * sequentially consistent, also with the owner's own atomic instructions on that word. Otherwise as corbel_put; a word
 * that is not aligned to its size is a CORBEL_BAD_ADDRESS, and an unknown type a CORBEL_BAD_ARGUMENT. */
CORBEL_API corbel_status corbel_fetch_add(corbel_gptr target, corbel_type type, const void* operand, void* before,
                                          corbel_site site) CORBEL_NOEXCEPT;

#endif
