/* Starting and stopping a job. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_JOB_H
#define CORBEL_ABI_JOB_H

#include "status.h"

/* Sets the program's default for an option, named as on the command line of `corbel run` without the dashes. The
 * command line and the environment win over it. Before corbel_init, from the thread that will call that. Never blocks.
 * Fails with CORBEL_BAD_ARGUMENT for a null string, an unknown name or a bad value, and with CORBEL_BAD_STATE once
 * corbel_init has been called. */
CORBEL_API corbel_status corbel_set_option(const char* name, const char* value) CORBEL_NOEXCEPT;

/* Joins the job, and returns on every locale. The calling thread becomes worker 0 and, on its own stack, the main task.
 * Once in the life of a process. Blocks the thread until every locale has called it.
 * Fails with CORBEL_BAD_STATE the second time. Otherwise fails with CORBEL_BAD_ARGUMENT for a bad option,
 * CORBEL_SYSTEM_ERROR or CORBEL_PEER_LOST; the program should then print corbel_last_error()'s message and exit. */
CORBEL_API corbel_status corbel_init(void) CORBEL_NOEXCEPT;

/* Blocks, and serves remote work, until every locale has called it, then reports the job's leaks and stops. From the
 * main task, with all of its scopes joined. Memory that is still allocated stays readable.
 * Fails with CORBEL_BAD_STATE, and does nothing, in another task; with CORBEL_PEER_LOST; and with CORBEL_SYSTEM_ERROR
 * if the report cannot be written. */
CORBEL_API corbel_status corbel_finalize(void) CORBEL_NOEXCEPT;

/* This locale's number, from 0, and how many the job has; 0 and 1 before corbel_init. From any thread; they never
 * block. */
CORBEL_API int corbel_here(void) CORBEL_NOEXCEPT;
CORBEL_API int corbel_num_locales(void) CORBEL_NOEXCEPT;

#endif
