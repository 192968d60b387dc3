/* The little runtime that a language keeps for itself, on top of Corbel. All the examples here share it. */
#ifndef LOWERING_SUPPORT_H
#define LOWERING_SUPPORT_H

#include <corbel/corbel.h>

/* The source program's main procedure, which runs on locale 0, and its arguments, which end with null. */
corbel_status program(void);
extern char** program_arguments;

/* For where nothing has to be cleaned up. */
#define TRY(call)                         \
  do {                                    \
    const corbel_status tried = (call);   \
    if (tried != CORBEL_OK) return tried; \
  } while (0)

/* A copy of a pending error. It outlasts a cleanup that fails too, and thereby replaces the task's last error. */
typedef struct held_error {
  corbel_status status;
  int locale;
  char* message;
  void* payload;
  size_t payload_bytes;
} held_error;

/* Copies nothing for CORBEL_OK. Without memory it holds the status alone. */
held_error hold_error(corbel_status status);

/* Frees the copy. Raises its error again if it has one, and otherwise returns the cleanup's status. */
corbel_status resume_error(held_error held, corbel_status of_cleanup);

/* Runs `cleanup` whatever `status` is, and leaves the earlier of their errors in `status`. */
#define FINALLY(status, cleanup)                \
  do {                                          \
    const held_error held = hold_error(status); \
    (status) = resume_error(held, (cleanup));   \
  } while (0)

#endif
