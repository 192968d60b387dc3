/* For a back end that builds its own waits from atomics and sleeps: tells `corbel tasks` what they are for.
 * Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_WAIT_NOTE_H
#define CORBEL_ABI_WAIT_NOTE_H

#include "site.h"

/* Until the task calls this with a null `what`, it is shown as being in one wait at `site`, however often it wakes.
 * `what` completes "waits for ...", and must stay valid for that long. `locale` is the one that must act for the wait
 * to end, or -1 if that is not known. A later call changes these and keeps the time at which the wait began.
 * The task must end the wait before it joins a scope or returns. From any thread; it never blocks. */
CORBEL_API void corbel_note_wait(const char* what, int locale, corbel_site site) CORBEL_NOEXCEPT;

#endif
