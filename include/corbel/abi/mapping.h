/* Plain loads and stores in the heap of a locale on the same host, for code that cannot name its accesses to Corbel.
 * Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_MAPPING_H
#define CORBEL_ABI_MAPPING_H

#include "gptr.h"
#include "site.h"
#include "status.h"

/* Stores in `*address` where this process can reach the `bytes` at `pointer`, or null if it cannot. It always can on
 * its own locale. The address is valid as long as the memory is. Accesses through it are as the owner's plain ones:
 * they are not counted, and only a barrier, an atomic or the like orders them.
 * From any thread. The first contact with a segment blocks the calling task, not its worker. Fails as corbel_get. */
CORBEL_API corbel_status corbel_map(corbel_gptr pointer, size_t bytes, void** address,
                                    corbel_site site) CORBEL_NOEXCEPT;

/* Each counts what was done through such an address, as one put or get of `bytes`. As always, nothing is counted for
 * zero bytes or for the caller's own memory; nor for a pointer that is not of this job. From any thread; never block.
 */
CORBEL_API void corbel_count_put(corbel_gptr target, size_t bytes, corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API void corbel_count_get(corbel_gptr source, size_t bytes, corbel_site site) CORBEL_NOEXCEPT;

#endif
