/* Distributed arrays, their domains, and loops over them. Include <corbel/corbel.h> instead of this file.
 *
 * An index set is given as one range for each dimension, and a point as one index for each. Every call may be made
 * from any thread. "Blocks" means that the calling task waits while its worker runs others.
 *
 * A call that reads a domain fails with CORBEL_BAD_ARGUMENT if that is null or was never made. One that blocks fails
 * with CORBEL_BAD_STATE if it needs another locale where communication is forbidden. */
#ifndef CORBEL_ABI_ARRAY_H
#define CORBEL_ABI_ARRAY_H

#include "atomic.h"
#include "comm.h"
#include "remote.h"
#include "site.h"
#include "status.h"

/* Half-open, and empty unless `last` is above `first`. */
typedef struct corbel_range {
  int64_t first;
  int64_t last;
} corbel_range;

/* A set of indices and the locale that owns each. A plain value: a copy means the same on every locale. */
typedef struct corbel_domain {
  uint64_t opaque[6];
} corbel_domain;

/* Cuts `indices` into one run for each locale, in order; their sizes differ by one at most. Never blocks.
 * Fails with CORBEL_BAD_ARGUMENT unless `rank` is 1 and there are fewer than 2^63 indices. */
CORBEL_API corbel_status corbel_domain_block(corbel_domain* domain, int rank,
                                             const corbel_range* indices) CORBEL_NOEXCEPT;

/* The indices of `whole` that are also in `indices`, with the owners that they have there. Never blocks. */
CORBEL_API corbel_status corbel_domain_slice(corbel_domain* slice, const corbel_domain* whole,
                                             const corbel_range* indices) CORBEL_NOEXCEPT;

/* Stores the indices that `locale` owns, or all of them for CORBEL_ALL_LOCALES. Never blocks.
 * Fails with CORBEL_BAD_ARGUMENT if there is no such locale. */
CORBEL_API corbel_status corbel_domain_indices(const corbel_domain* domain, int locale,
                                               corbel_range* indices) CORBEL_NOEXCEPT;
enum { CORBEL_ALL_LOCALES = -1 };

/* Stores the locale that owns `point`. Never blocks. Fails with CORBEL_OUT_OF_RANGE if it is not in the domain. */
CORBEL_API corbel_status corbel_domain_owner(const corbel_domain* domain, const int64_t* point,
                                             int* locale) CORBEL_NOEXCEPT;

/* Names an array, and owns nothing. A plain value. Once the array is destroyed, every call that is given its name fails
 * with CORBEL_USE_AFTER_SCOPE, on any locale. One whose second word is zero names no array, and is a
 * CORBEL_BAD_ARGUMENT. */
typedef struct corbel_array {
  uint64_t opaque[3];
} corbel_array;

/* Makes an array with a copy of the element at `fill` for each index of `domain`, or zeros if `fill` is null. Each
 * locale's part is aligned to 64 bytes, or to the largest power of two that divides `element_bytes` if that is more.
 * The name of `site` is the array's. One task calls it for all locales. Blocks. If any locale lacks the memory, nothing
 * stays allocated on any. Fails with CORBEL_BAD_ARGUMENT if `element_bytes` is zero. After any failure `*array` names
 * no array. */
CORBEL_API corbel_status corbel_array_create(corbel_array* array, const corbel_domain* domain, size_t element_bytes,
                                             const void* fill, corbel_site site) CORBEL_NOEXCEPT;

/* Frees it on every locale. From any locale, once. Blocks. Ends the job if a loop over the array is still running. */
CORBEL_API corbel_status corbel_array_destroy(corbel_array array, corbel_site site) CORBEL_NOEXCEPT;

/* Stores the domain with which the array was made. Never blocks. */
CORBEL_API corbel_status corbel_array_domain(corbel_array array, corbel_domain* domain,
                                             corbel_site site) CORBEL_NOEXCEPT;

/* Copy `count` elements from `first` on, with one transfer for each locale that owns some. Otherwise as corbel_get and
 * corbel_put. Fail with CORBEL_OUT_OF_RANGE, before anything is copied, if one of them is not in the array. */
CORBEL_API corbel_status corbel_array_get(void* target, const corbel_array* source, const int64_t* first, size_t count,
                                          corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API corbel_status corbel_array_put(const corbel_array* target, const int64_t* first, const void* source,
                                          size_t count, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_atomic, on one element. Fails with CORBEL_OUT_OF_RANGE, or with CORBEL_BAD_ARGUMENT if the elements are not
 * of the size of `type`. The array must live until the operation is complete. */
CORBEL_API corbel_status corbel_array_atomic(const corbel_array* target, const int64_t* point, corbel_type type,
                                             corbel_op op, const void* operand, const void* expected, void* before,
                                             corbel_transfer* how, corbel_site site) CORBEL_NOEXCEPT;

/* What a loop or a view does with an array. CORBEL_OUT promises to write the element at each of the loop's indices. */
enum { CORBEL_IN = 1, CORBEL_OUT = 2, CORBEL_INOUT = 3 };

/* This locale's part of an array: element i is at `(char*)base + i * stride`, for each i in `indices`. */
typedef struct corbel_view {
  void* base;
  int64_t stride;
  corbel_range indices;
} corbel_view;

/* Stores the view of this locale's part, which is valid while the array lives. Never blocks. Fails with
 * CORBEL_BAD_ARGUMENT for an unknown intent. */
CORBEL_API corbel_status corbel_array_view(corbel_array array, int intent, corbel_view* view,
                                           corbel_site site) CORBEL_NOEXCEPT;

typedef struct corbel_array_use {
  corbel_array array;
  int intent;
} corbel_array_use;

/* `argument` is aligned to 16. `views` has one entry for each of the loop's uses. `reply` is null unless the loop is
 * `whole_locales`. `site` is the loop's, as the owner knows it. The body must be in the executable, or in a library
 * that every owner has loaded. */
typedef corbel_status (*corbel_domain_fn)(const void* argument, size_t bytes, const corbel_range* chunk,
                                          const corbel_view* views, corbel_reply* reply, corbel_site site);

typedef struct corbel_domain_loop {
  size_t size; /* of this struct */
  const corbel_domain* domain;
  const corbel_array_use* uses;
  size_t use_count;
  corbel_domain_fn body;
  const void* argument; /* copied to each owner */
  size_t argument_bytes;
  /* 0: each owner's indices are cut as by corbel_forall. 1: `body` is called once on each owner, with all its indices,
   * and may write a reply, which `receive` gets as in corbel_on_all. */
  int whole_locales;
  corbel_receive_fn receive;
  void* context;
} corbel_domain_loop;

/* Runs the loop on the locales that own its indices, by one spawn down a tree, and blocks until it has ended on all.
 * Fails with CORBEL_BAD_ARGUMENT, before any iteration, if `loop` is null, or lacks its size, its body, or the uses or
 * argument that it counts; for an unknown intent; and unless each array has each of the loop's indices on the same
 * locale as the loop. Also fails with the status of the body on the lowest locale where it failed, or with that of
 * `receive`. A failure skips the chunks that have not started on its own locale alone. */
CORBEL_API corbel_status corbel_forall_domain(const corbel_domain_loop* loop, corbel_site site) CORBEL_NOEXCEPT;

#endif
