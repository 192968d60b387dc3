/* Tasks and the scopes that join them. Include <corbel/corbel.h> instead of this file.
 *
 * "Blocks" means that the calling task waits while its worker runs others. Every call here may also be made by a
 * thread that Corbel did not start. */
#ifndef CORBEL_ABI_TASK_H
#define CORBEL_ABI_TASK_H

#include "site.h"
#include "status.h"

/* A time limit, in nanoseconds from now. Zero or less does not wait. */
typedef int64_t corbel_timeout;
#define CORBEL_FOREVER INT64_MAX

/* Room for a scope, usually on the caller's stack. It must not move between open and join. */
typedef struct corbel_scope {
  uint64_t opaque[12];
} corbel_scope;

/* A task's body. `argument` is the task's own copy, aligned to 16 bytes. It must not throw or longjmp out. */
typedef corbel_status (*corbel_task_fn)(void* argument);

/* Opens a scope, which must then be joined. Never blocks. Fails with CORBEL_BAD_ARGUMENT if it is null. After a failure
 * there is nothing to join. */
CORBEL_API corbel_status corbel_scope_open(corbel_scope* scope) CORBEL_NOEXCEPT;

/* Begins a task that runs `body` on a copy of `bytes` bytes at `argument`, on any worker of this locale. Up to 40 bytes
 * need no allocation. From the task that opened the scope or from a task inside it. Never blocks.
 * Fails with CORBEL_BAD_ARGUMENT for a null body, or a null argument with bytes. If it fails, no task was begun. */
CORBEL_API corbel_status corbel_begin(corbel_scope* scope, corbel_task_fn body, const void* argument, size_t bytes,
                                      corbel_site site) CORBEL_NOEXCEPT;

/* Blocks until every task of the scope has ended, which closes it. Returns the status of the first that failed, whose
 * error becomes the caller's last. From the task that opened the scope; another task may do it instead if the scope's
 * tasks begin no others in it. */
CORBEL_API corbel_status corbel_scope_join(corbel_scope* scope, corbel_site site) CORBEL_NOEXCEPT;

/* Blocks until every task of the scope has ended (1) or the time is up (0). The scope must still be joined, and by the
 * same rule of who may. With no time to wait it still yields once, if a task is left. */
CORBEL_API int corbel_scope_wait(corbel_scope* scope, corbel_timeout timeout, corbel_site site) CORBEL_NOEXCEPT;

/* Makes corbel_cancelled true in the tasks that corbel_begin gave the scope, as the failure of one does; those of
 * corbel_begin_on are not told. They all still run. From any task, while the scope is open. Never blocks. */
CORBEL_API void corbel_scope_cancel(corbel_scope* scope) CORBEL_NOEXCEPT;

/* Lets the worker's other tasks run, started or not, and blocks while they do. */
CORBEL_API void corbel_yield(void) CORBEL_NOEXCEPT;

/* Blocks for at least that long. */
CORBEL_API void corbel_sleep(corbel_timeout duration) CORBEL_NOEXCEPT;

/* Runs `body(argument)` on a spare thread and blocks until it returns its status; errno comes back too. For system
 * calls and libraries that would hold up the worker. Beyond 1,024 at once, calls wait for a thread.
 * Fails with CORBEL_BAD_ARGUMENT for a null body, and with CORBEL_SYSTEM_ERROR if no thread can be started. */
CORBEL_API corbel_status corbel_blocking(corbel_task_fn body, void* argument, corbel_site site) CORBEL_NOEXCEPT;

/* The calling thread's worker, from 0; -1 on a thread that is not a worker. A started task never changes thread. Never
 * blocks. */
CORBEL_API int corbel_this_worker(void) CORBEL_NOEXCEPT;

/* How many workers this locale has; 1 before corbel_init. Never blocks. */
CORBEL_API int corbel_num_workers(void) CORBEL_NOEXCEPT;

/* A key to task-local storage that no other call has returned. Also before corbel_init. Never blocks. */
CORBEL_API uint64_t corbel_task_local_key(void) CORBEL_NOEXCEPT;

/* The calling task's value for `key`, or null. A new task has no values. Never blocks. */
CORBEL_API void* corbel_task_local_get(uint64_t key) CORBEL_NOEXCEPT;

/* Sets the calling task's value for `key`. `release`, unless null, is called with the value when another replaces it or
 * the task ends, before the task is joined. If the call fails, nothing is stored or released. Blocks only if `release`
 * does. */
CORBEL_API corbel_status corbel_task_local_set(uint64_t key, void* value, void (*release)(void* value)) CORBEL_NOEXCEPT;

#endif
