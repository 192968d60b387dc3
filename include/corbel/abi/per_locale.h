/* One instance of something on every locale. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_PER_LOCALE_H
#define CORBEL_ABI_PER_LOCALE_H

#include "site.h"
#include "status.h"

/* Names the instances. A copy of it means the same on every locale. The fields are Corbel's; all zero names none. */
typedef struct corbel_per_locale {
  uint64_t opaque[3];
} corbel_per_locale;

/* Each runs as a task on the instance's locale, and may block. `argument` is aligned to 16. */
typedef corbel_status (*corbel_build_fn)(void* instance, const void* argument, size_t bytes);
typedef void (*corbel_destroy_fn)(void* instance);

/* On every locale, allocates `bytes` of zeros, counted to `site`, and calls `build` on them unless that is null.
 * `alignment` is a power of two. Called by one task, of any locale; blocks it, not its worker. From any thread.
 * Fails with CORBEL_BAD_ARGUMENT for a null `made`, a null argument with bytes, or a bad alignment or function; or with
 * the status of the lowest locale whose `build` failed. The instances that were built are then destroyed again, and
 * `*made` is all zero. Also fails with CORBEL_BAD_STATE where communication is forbidden. */
CORBEL_API corbel_status corbel_per_locale_create(corbel_per_locale* made, size_t bytes, size_t alignment,
                                                  corbel_build_fn build, corbel_destroy_fn destroy,
                                                  const void* argument, size_t argument_bytes,
                                                  corbel_site site) CORBEL_NOEXCEPT;

/* Finds this locale's instance. From any thread or handler; never blocks or communicates.
 * Fails with CORBEL_USE_AFTER_SCOPE once they are destroyed, and with CORBEL_BAD_ARGUMENT for an all-zero name or a
 * null pointer. */
CORBEL_API corbel_status corbel_per_locale_get(const corbel_per_locale* name, void** instance,
                                               corbel_site site) CORBEL_NOEXCEPT;

/* On every locale, calls `destroy` unless that was null, and frees the instance, which nothing may be using. Called
 * once, by a task of any locale; blocks it, not its worker. Fails as corbel_per_locale_get, and with CORBEL_BAD_STATE
 * where communication is forbidden; the instances then live on. */
CORBEL_API corbel_status corbel_per_locale_destroy(corbel_per_locale name, corbel_site site) CORBEL_NOEXCEPT;

#endif
