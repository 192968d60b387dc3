/* Loops over a domain. Include <corbel/corbel.h> instead of this file. The rules at the top of array.h hold here too.
 *
 * A loop over a replicated domain runs every index on each of its locales, and is the only kind that may write a
 * replicated array. */
#ifndef CORBEL_ABI_ARRAY_LOOP_H
#define CORBEL_ABI_ARRAY_LOOP_H

#include "array.h"
#include "team.h"

typedef struct corbel_array_use {
  corbel_array array;
  int intent;
  const corbel_selection* selection;
} corbel_array_use;

/* One locale's indices of a loop, numbered from 0, and its arrays, which cannot be destroyed meanwhile. */
typedef struct corbel_share corbel_share;

/* A box of indices within one tile of each array, and `repeats - 1` more like it. Each is `period` further along the
 * last dimension, and for each, a view's `advance` is added to its base. If that is not zero, the view's indices move
 * along too, and the box is a single row. That is how a stride or a cyclic domain needs no call for each index. */
typedef struct corbel_chunk {
  corbel_range indices[CORBEL_MAX_RANK];
  int64_t repeats;
  int64_t period;
} corbel_chunk;

/* How many indices it has. From any thread; never blocks, as for the next. */
CORBEL_API int64_t corbel_share_size(const corbel_share* share) CORBEL_NOEXCEPT;

/* Takes a chunk off the front of `*numbers`, which is within the share's size, stores it and a view for each use, and
 * returns 1. Returns 0 if no number is left. Several tasks may walk one share at once. */
CORBEL_API int corbel_share_next(const corbel_share* share, corbel_range* numbers, corbel_chunk* chunk,
                                 corbel_view* views) CORBEL_NOEXCEPT;

/* Of the two bodies, one is set. It must be in the executable, or in a library that every owner has loaded. It gets the
 * argument aligned to 16, and the loop's site as the owner knows it. */
typedef struct corbel_domain_loop {
  size_t size; /* of this struct */
  const corbel_domain* domain;
  const corbel_array_use* uses;
  size_t use_count;
  const void* argument; /* copied to each owner */
  size_t argument_bytes;
  /* Runs on all of an owner's workers, as in corbel_forall: once for each box, with a view for each use. */
  corbel_status (*body)(const void* argument, size_t bytes, const corbel_range* indices, const corbel_view* views,
                        corbel_site site);
  /* Runs once on each locale that owns an index. `receive` gets its reply as in corbel_coforall_locales; from a
   * replicated domain, the first locale's alone. */
  corbel_status (*owner_body)(const void* argument, size_t bytes, const corbel_share* share, corbel_reply* reply,
                              corbel_site site);
  corbel_receive_fn receive;
  void* context;
} corbel_domain_loop;

/* Runs the loop on the locales that own its indices, by one spawn down a tree, and blocks until it has ended on all.
 * Halos show the elements as they were before the loop; if it writes the same array, that takes a spawn of its own.
 * Fails with CORBEL_BAD_ARGUMENT, before any iteration, if `loop` is null, or lacks its size, its body, or the uses or
 * argument that it counts; for an unknown intent; and unless each array is aligned with the loop, as
 * corbel_domain_aligned says. Also fails with the status of the body on the lowest locale where it failed, or with that
 * of `receive`. A failure skips the chunks that have not started on its own locale alone. */
CORBEL_API corbel_status corbel_forall_domain(const corbel_domain_loop* loop, corbel_site site) CORBEL_NOEXCEPT;

/* Opens the indices of `locale` for the caller to walk, with no spawn. With any use, that must be the caller's locale.
 * It checks the uses as corbel_forall_domain does, and blocks only for halos, which it reads from their owners as they
 * are at that moment. On failure `*share` is null. */
CORBEL_API corbel_status corbel_share_open(corbel_share** share, const corbel_domain* domain, int locale,
                                           const corbel_array_use* uses, size_t use_count,
                                           corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_share_open for the caller's locale, as one member of a collective loop. Every member of `team` makes the
 * same calls in the same order, from its main task or from the body of one corbel_coforall_locales. It is no barrier:
 * for each halo that it reads, a member sends the edges of its part as they are now, and waits for its neighbours'
 * alone. Also fails with CORBEL_BAD_ARGUMENT if an owner of the domain or of a halo is not in the team; with
 * CORBEL_BAD_STATE in another task, or if the others' main tasks have finalized before the first such loop; and with
 * CORBEL_ABANDONED if a neighbour has failed, stopped or finalized instead. */
CORBEL_API corbel_status corbel_share_open_collective(corbel_share** share, corbel_team team,
                                                      const corbel_domain* domain, const corbel_array_use* uses,
                                                      size_t use_count, corbel_site site) CORBEL_NOEXCEPT;

/* For a share that the caller opened. Never blocks. Does nothing for null. */
CORBEL_API void corbel_share_close(corbel_share* share) CORBEL_NOEXCEPT;

#endif
