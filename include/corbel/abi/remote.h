/* Running a function on other locales. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_REMOTE_H
#define CORBEL_ABI_REMOTE_H

#include "site.h"
#include "status.h"
#include "task.h"

/* Where a remote body writes its result. Valid until the body returns. */
typedef struct corbel_reply corbel_reply;

/* A remote body. `argument` holds the caller's bytes, is aligned to 16 and is valid until the body returns. The body
 * may block and make any call. If it fails, its reply is dropped, and its error reaches the caller without the object.
 * It must be in the executable, or in a library that the target has loaded too. */
typedef corbel_status (*corbel_remote_fn)(const void* argument, size_t bytes, corbel_reply* reply);

/* Is given one locale's reply. `data` has no alignment, and is valid until it returns. */
typedef corbel_status (*corbel_receive_fn)(void* context, int locale, const void* data, size_t bytes);

/* Appends to the reply. From one thread at a time; never blocks. Fails with CORBEL_BAD_ARGUMENT for a null reply, or
 * null data with bytes. */
CORBEL_API corbel_status corbel_reply_write(corbel_reply* reply, const void* data, size_t bytes) CORBEL_NOEXCEPT;

/* Runs `body` on `locale` and waits for it: as a new task, which needs a free worker there, or on the calling task if
 * that is this locale. Then calls `receive` on the calling task, unless that is null or the reply is empty. Argument
 * and reply may have any size. Blocks the calling task, not its worker. From any thread.
 * Fails with CORBEL_BAD_ARGUMENT for a bad locale or body, or a null argument with bytes; with CORBEL_BAD_STATE where
 * communication is forbidden; and with the status of `body` or of `receive`. A locale that is lost ends the job. */
CORBEL_API corbel_status corbel_on(int locale, corbel_remote_fn body, const void* argument, size_t bytes,
                                   corbel_receive_fn receive, void* context, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_on, for a short function that never waits. It runs as a handler: with no task, on whichever thread of
 * `locale` takes the message, even while all its workers compute.
 *
 * A locale runs one handler at a time, beside its tasks. A handler may allocate, use atomics, and wake tasks by calls
 * that never block. If it communicates, that call fails with CORBEL_BAD_STATE. If it waits or yields, the process ends
 * with a message. It must not take a lock that a task may hold while that task waits. */
CORBEL_API corbel_status corbel_fast_on(int locale, corbel_remote_fn handler, const void* argument, size_t bytes,
                                        corbel_receive_fn receive, void* context, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_on, once on every locale and all at the same time. When all have ended, `receive` is given the replies that
 * are not empty, in the order of the locales, even if some bodies failed. Of several failures, that of the lowest
 * locale is returned; a body's comes before one of `receive`, and CORBEL_ABANDONED after a body's other failures. */
CORBEL_API corbel_status corbel_coforall_locales(corbel_remote_fn body, const void* argument, size_t bytes,
                                                 corbel_receive_fn receive, void* context,
                                                 corbel_site site) CORBEL_NOEXCEPT;

/* Begins `body` on `locale` as a task of `scope`, whose join waits for it and gets its error. The argument is copied.
 * `receive`, unless it is null or the reply is empty, runs as a handler of this locale before the task counts as ended.
 * May block the calling task, not its worker, until `locale` has started enough of the tasks that it was sent. From any
 * task that may begin a task of `scope`. Fails with CORBEL_BAD_ARGUMENT for a null scope, and as corbel_on does before
 * its body runs; no task was then begun. That a target lacks the body's library is found at the join. */
CORBEL_API corbel_status corbel_begin_on(corbel_scope* scope, int locale, corbel_remote_fn body, const void* argument,
                                         size_t bytes, corbel_receive_fn receive, void* context,
                                         corbel_site site) CORBEL_NOEXCEPT;

/* Runs `body(argument)` on the calling task and returns its status. Meanwhile each call of that task which involves
 * another locale has no effect, and fails with CORBEL_BAD_STATE and a message that names both sites. So do the calls of
 * the tasks of every scope and loop that it opens. From any thread; blocks only if `body` does. Fails with
 * CORBEL_BAD_ARGUMENT for a null body. */
CORBEL_API corbel_status corbel_local_only(corbel_task_fn body, void* argument, corbel_site site) CORBEL_NOEXCEPT;

/* Names a function on every locale, wherever each has loaded it. The fields are Corbel's. All zero stands for null. */
typedef struct corbel_code {
  uint64_t opaque_module;
  uint64_t opaque_offset;
} corbel_code;

/* Stands for a pointer to a function of any type. */
typedef void (*corbel_any_fn)(void); /* NOLINT(modernize-redundant-void-arg): this is C */

/* From a function to its name, and back. From any thread, also before corbel_init; they wait for no other locale. Each
 * fails with CORBEL_BAD_ARGUMENT if the function is in no executable or library that this locale has loaded, or if the
 * pointer for the result is null. */
CORBEL_API corbel_status corbel_code_of(corbel_any_fn function, corbel_code* code) CORBEL_NOEXCEPT;
CORBEL_API corbel_status corbel_code_resolve(corbel_code code, corbel_any_fn* function) CORBEL_NOEXCEPT;

#endif
