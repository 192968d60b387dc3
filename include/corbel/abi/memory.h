/* Blocks of the locale's heap, each counted to its site. Include <corbel/corbel.h> instead of this file.
 *
 * Every call here may be made from any thread, also one that Corbel did not start, and never waits for another task.
 * None is safe in a signal handler. */
#ifndef CORBEL_ABI_MEMORY_H
#define CORBEL_ABI_MEMORY_H

#include "site.h"
#include "status.h"

/* Stores in `*block` the address of `bytes` uninitialised bytes, aligned to 16. Zero bytes give a distinct block too.
 * Fails with CORBEL_NO_MEMORY at the locale's memory limit, or if the system refuses; `*block` is then null, the
 * message names the request, the limit and the largest live sites, and the program may go on. */
CORBEL_API corbel_status corbel_allocate(void** block, size_t bytes, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_allocate, and a little faster, since the address comes back in a register. Returns null on failure; the
 * status is then in corbel_last_error(), which is null only if there was no memory for the error either. */
CORBEL_API void* corbel_allocate_or_null(size_t bytes, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_allocate, aligned to `alignment`. Fails with CORBEL_BAD_ARGUMENT unless that is a power of two. */
CORBEL_API corbel_status corbel_allocate_aligned(void** block, size_t bytes, size_t alignment,
                                                 corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_allocate_aligned, filled with zeros. Fresh pages of a large block are not touched, so each goes to the
 * NUMA node of the thread that first writes it. */
CORBEL_API corbel_status corbel_allocate_zeroed(void** block, size_t bytes, size_t alignment,
                                                corbel_site site) CORBEL_NOEXCEPT;

/* Gives `*block`, which may be null, a new size and site, and keeps the contents that fit. The block may move, and is
 * then aligned to 16. Fails as corbel_allocate does, and leaves the old block and `*block` as they were. Given anything
 * but a live block, it ends the process with a message. */
CORBEL_API corbel_status corbel_reallocate(void** block, size_t bytes, corbel_site site) CORBEL_NOEXCEPT;

/* Frees a block of this locale, whichever thread allocated it. Does nothing for null, after corbel_finalize, or in the
 * child of a fork. Given anything but a live block, it ends the process with a message. */
CORBEL_API void corbel_deallocate(void* block) CORBEL_NOEXCEPT;

/* As corbel_deallocate, and also ends the process unless `bytes` is the size that the block was asked for with. */
CORBEL_API void corbel_deallocate_sized(void* block, size_t bytes) CORBEL_NOEXCEPT;

/* A set of blocks that are freed together. */
typedef struct corbel_region corbel_region;

/* Stores an empty region in `*region`, or null on failure. If it is never destroyed, it is reported as a leak at
 * `site`, and each of its blocks at its own line, all under the name that `site` has. */
CORBEL_API corbel_status corbel_region_create(corbel_region** region, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_allocate_aligned, but the region owns the block: do not free or resize it. Several threads may allocate
 * from one region at once. Also fails with CORBEL_BAD_ARGUMENT for a null region. */
CORBEL_API corbel_status corbel_region_allocate(void** block, corbel_region* region, size_t bytes, size_t alignment,
                                                corbel_site site) CORBEL_NOEXCEPT;

/* Frees the region and all its blocks. No other call may be using it. Does nothing when corbel_deallocate would. */
CORBEL_API void corbel_region_destroy(corbel_region* region) CORBEL_NOEXCEPT;

/* One locale's memory, in bytes. Fields may be added at the end. */
typedef struct corbel_memory_usage {
  size_t size;       /* of this struct; set by the caller */
  uint64_t live;     /* asked for and not yet freed */
  uint64_t peak;     /* the most that the heap has held for blocks, with rounding and caches; never below `live` */
  uint64_t retained; /* freed, and not yet given back to the system */
  uint64_t resident; /* of the whole process, as the system counts it */
  uint64_t limit;
} corbel_memory_usage;

/* Fills in the first `usage->size` bytes of `*usage` for this locale. It visits every site, so keep it out of inner
 * loops. Fails with CORBEL_BAD_ARGUMENT if `usage` is null or its size is not set. */
CORBEL_API corbel_status corbel_memory_describe(corbel_memory_usage* usage) CORBEL_NOEXCEPT;

/* Gives this locale's retained memory back to the system now, instead of within two seconds. Only the small caches of
 * other threads that are running stay. Does nothing unless Corbel is running. */
CORBEL_API void corbel_release_memory(void) CORBEL_NOEXCEPT;

#endif
