/* Statements: telling the profiler which variables a stretch of code writes and reads. Loops over arrays, assignments
 * and transfers are statements already. Include <corbel/corbel.h> instead of this file.
 *
 * A variable is a site: its name, and the place where it was declared. Equal sites are one variable, on all locales. */
#ifndef CORBEL_ABI_STATEMENT_H
#define CORBEL_ABI_STATEMENT_H

#include "array.h"

/* Needs no initialisation, and must not move between its beginning and its end. */
typedef struct corbel_statement {
  uint64_t opaque[4];
} corbel_statement;

/* From here to corbel_statement_end, the calling task and the tasks that it spawns are in this statement. Statements
 * nest; each ends in the task that began it, the innermost first. A null site among the variables is passed over.
 * It only affects a profile, and does nothing in a thread that has run no task. From any thread; never blocks. */
CORBEL_API void corbel_statement_begin(corbel_statement* statement, const corbel_site* writes, size_t write_count,
                                       const corbel_site* reads, size_t read_count, corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API void corbel_statement_end(corbel_statement* statement) CORBEL_NOEXCEPT;

/* The variable that an array is, with all its slices. Null if it is not alive, or is another locale's local array.
 * From any thread; never blocks. */
CORBEL_API corbel_site corbel_array_variable(corbel_array array) CORBEL_NOEXCEPT;

/* A word that is not 0 while a profile is being taken, so that a caller can skip its marks. Its address never changes.
 * Read it with a relaxed atomic load. From any thread, also before corbel_init. */
CORBEL_API const int* corbel_profiling(void) CORBEL_NOEXCEPT __attribute__((const));

#endif
