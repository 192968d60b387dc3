/* Sites: the source lines to which bytes, tasks and messages are counted. Include <corbel/corbel.h> instead. */
#ifndef CORBEL_ABI_SITE_H
#define CORBEL_ABI_SITE_H

#include "status.h"

/* A handle that stays valid for the life of the process, so a caller may cache it. It means nothing on another locale.
 * Null stands for an unknown site. */
typedef const struct corbel_site_s* corbel_site;

/* The site with this file, line and name; either string may be null. The strings are copied. Equal arguments give equal
 * handles. Past 65,534 sites, or without memory, it returns one shared site named "(other sites)". From any thread,
 * also before corbel_init; never blocks. */
CORBEL_API corbel_site corbel_site_at(const char* file, uint32_t line, const char* name) CORBEL_NOEXCEPT;

/* The site with the file and line of `site` and the given name. Otherwise as corbel_site_at. */
CORBEL_API corbel_site corbel_site_named(corbel_site site, const char* name) CORBEL_NOEXCEPT;

/* The site of the line on which it is written, looked up once. For use inside a function. */
#define CORBEL_SITE                                                                                   \
  __extension__({                                                                                     \
    static corbel_site corbel_cached_site_;                                                           \
    /* Release, so that the record precedes its handle. Relaxed, since that record is found by it. */ \
    corbel_site corbel_site_ = __atomic_load_n(&corbel_cached_site_, __ATOMIC_RELAXED);               \
    if (__builtin_expect(!corbel_site_, 0)) {                                                         \
      corbel_site_ = corbel_site_at(__FILE__, __LINE__, "");                                          \
      __atomic_store_n(&corbel_cached_site_, corbel_site_, __ATOMIC_RELEASE);                         \
    }                                                                                                 \
    corbel_site_;                                                                                     \
  })

#endif
