/* Parallel loops on one locale. Include <corbel/corbel.h> instead of this file.
 *
 * Each loop blocks until all of its tasks have ended, and returns the status of the first that failed. Ranges are
 * half-open; one whose end is not above its start is empty. From any thread. A loop fails with
 * CORBEL_BAD_ARGUMENT for a null body. Being cancelled is no failure, though chunks are then skipped. */
#ifndef CORBEL_ABI_LOOP_H
#define CORBEL_ABI_LOOP_H

#include "site.h"
#include "status.h"

/* Runs `body` once for each index below `count`, each in a task of its own, so they may wait for each other. The tasks
 * are dealt to the workers in turn. All run, also after one has failed. A count of 0 or less runs none.
 * Fails with CORBEL_BAD_ARGUMENT for a count above 2^48. */
CORBEL_API corbel_status corbel_coforall(int64_t count, corbel_status (*body)(void* context, int64_t index),
                                         void* context, corbel_site site) CORBEL_NOEXCEPT;

typedef corbel_status (*corbel_chunk_fn)(void* context, int64_t first, int64_t last);

/* Runs `body` on chunks that together cover the range once, with CORBEL_SCHEDULE_AUTO. Chunks must not wait for each
 * other. After a failure, those that have not started are skipped. */
CORBEL_API corbel_status corbel_forall(int64_t first, int64_t last, corbel_chunk_fn body, void* context,
                                       corbel_site site) CORBEL_NOEXCEPT;

enum {
  /* As static. Where some workers have slower cores, each share is cut further, and faster workers take over parts. */
  CORBEL_SCHEDULE_AUTO = 0,
  /* One equal chunk for each worker, the same on every call, unless that worker is busy. */
  CORBEL_SCHEDULE_STATIC = 1,
  /* Chunks of `grain` indices, in order, to whichever task is free. */
  CORBEL_SCHEDULE_DYNAMIC = 2,
  /* As dynamic, with chunks that start large and shrink to `grain`. */
  CORBEL_SCHEDULE_GUIDED = 3
};

typedef struct corbel_loop {
  size_t size; /* of this struct */
  int64_t first;
  int64_t last;
  int64_t grain; /* the fewest indices that are worth a chunk; 0 lets Corbel choose */
  int schedule;
} corbel_loop;

/* One task's source of chunks. */
typedef struct corbel_chunks corbel_chunks;

/* The most tasks that corbel_forall_parts would use for this loop; 0 if it is empty, or would be refused. Never
 * blocks. */
CORBEL_API int corbel_loop_parts(const corbel_loop* loop) CORBEL_NOEXCEPT;

/* The general form of corbel_forall, for bodies that keep state from chunk to chunk. `body` runs at most once for each
 * `part` below corbel_loop_parts, and calls corbel_next_chunk until that returns 0. Under the auto and static schedules
 * a part has one chunk, the parts are in index order, and their bounds depend only on the loop and the workers; so a
 * reduction that combines the parts in order gives the same bits on every run.
 * Fails with CORBEL_BAD_ARGUMENT if `loop` is null, or has no size, an unknown schedule or a negative grain. */
CORBEL_API corbel_status corbel_forall_parts(const corbel_loop* loop,
                                             corbel_status (*body)(void* context, int part, corbel_chunks* chunks),
                                             void* context, corbel_site site) CORBEL_NOEXCEPT;

/* Stores the task's next chunk and returns 1, or returns 0 if none is left. Cancelling a dynamic or guided loop leaves
 * none. From the task whose body was given `chunks`. Never blocks. */
CORBEL_API int corbel_next_chunk(corbel_chunks* chunks, int64_t* first, int64_t* last) CORBEL_NOEXCEPT;

/* Cancels the loop or scope that the calling task belongs to, without an error. Never blocks.
 * Fails with CORBEL_BAD_STATE in a task that belongs to none on this locale. */
CORBEL_API corbel_status corbel_cancel(void) CORBEL_NOEXCEPT;

/* 1 if the calling task's loop or scope was cancelled or has a failed task, or if that holds for a loop's caller, and
 * so on outwards. A long body may poll it and return early. Never blocks. */
CORBEL_API int corbel_cancelled(void) CORBEL_NOEXCEPT;

#endif
