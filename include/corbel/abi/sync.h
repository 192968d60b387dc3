/* Synchronisation between the tasks of one locale. Include <corbel/corbel.h> instead of this file.
 *
 * Each object is the caller's memory. All zero bytes is its starting state, and it must not move while in use. It may
 * be freed as soon as no task waits on it, even if the call that woke the last one has not yet returned.
 * From any thread. A call that takes a timeout blocks, and returns 1, or 0 if the time ran out; no other call blocks.
 * `site` is shown for a task that waits for ever. */
#ifndef CORBEL_ABI_SYNC_H
#define CORBEL_ABI_SYNC_H

#include "site.h"
#include "task.h"

/* Not recursive. A newcomer may overtake a waiter, for about a millisecond. Unlocking one that is not locked ends the
 * job. */
typedef struct corbel_mutex {
  uint64_t opaque[4];
} corbel_mutex;

/* Waits until the mutex is free, and takes it; after a 0 it is not held. An unlock happens before the next lock. */
CORBEL_API int corbel_mutex_lock(corbel_mutex* mutex, corbel_timeout timeout, corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API void corbel_mutex_unlock(corbel_mutex* mutex) CORBEL_NOEXCEPT;

/* A condition variable. Waiters wake in the order in which they came, and only when notified or timed out. */
typedef struct corbel_condition {
  uint64_t opaque[4];
} corbel_condition;

/* Unlocks `mutex` and waits, as one step. The mutex is locked again when it returns, whatever the result. */
CORBEL_API int corbel_condition_wait(corbel_condition* condition, corbel_mutex* mutex, corbel_timeout timeout,
                                     corbel_site site) CORBEL_NOEXCEPT;

/* Wake the longest waiter, or all. With no waiter they do nothing. The caller need not hold the mutex. */
CORBEL_API void corbel_condition_notify_one(corbel_condition* condition) CORBEL_NOEXCEPT;
CORBEL_API void corbel_condition_notify_all(corbel_condition* condition) CORBEL_NOEXCEPT;

/* A count that only goes up. A latch is a wait for it to reach a number. */
typedef struct corbel_counter {
  uint64_t opaque[4];
} corbel_counter;

/* Adds `amount` and returns the new count. What came before happens before the return of each wait that it meets. */
CORBEL_API uint64_t corbel_counter_add(corbel_counter* counter, uint64_t amount) CORBEL_NOEXCEPT;

/* Waits until the count is `at_least` or more. */
CORBEL_API int corbel_counter_wait(corbel_counter* counter, uint64_t at_least, corbel_timeout timeout,
                                   corbel_site site) CORBEL_NOEXCEPT;

/* A barrier for tasks, which can be used again at once. */
typedef struct corbel_task_barrier {
  uint64_t opaque[4];
} corbel_task_barrier;

/* Waits until `tasks` tasks, which all pass the same number, have called it. One that times out has not arrived. */
CORBEL_API int corbel_task_barrier_wait(corbel_task_barrier* barrier, uint64_t tasks, corbel_timeout timeout,
                                        corbel_site site) CORBEL_NOEXCEPT;

/* The full/empty state of a value that the caller keeps beside it. It starts empty. */
typedef struct corbel_full_empty {
  uint64_t opaque[4];
} corbel_full_empty;

enum { CORBEL_EMPTY = 1, CORBEL_FULL = 2 };

/* Waits until the state is one of `wanted`, which may be both or-ed, and claims the value for the caller alone. Any
 * other `wanted` ends the job. */
CORBEL_API int corbel_full_empty_claim(corbel_full_empty* state, int wanted, corbel_timeout timeout,
                                       corbel_site site) CORBEL_NOEXCEPT;
/* Ends the caller's claim, and leaves the state as `now`: CORBEL_EMPTY or CORBEL_FULL. Any other `now`, or a call
 * without a claim, ends the job. */
CORBEL_API void corbel_full_empty_release(corbel_full_empty* state, int now) CORBEL_NOEXCEPT;

#endif
