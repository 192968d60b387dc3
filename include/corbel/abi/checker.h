/* Checks for tests: what a stretch of a program leaked, and what it spent. Include <corbel/corbel.h> instead.
 *
 * Both cover the whole job, whichever task or thread did the deed. They may nest and overlap, and their own messages
 * and memory are not counted. A call that asks every locale may come from any task of any locale, not from a handler.
 * It blocks the task until each locale has had a free worker, and can fail with CORBEL_PEER_LOST. One call at a time
 * may use a checker or a meter; a null one gives CORBEL_BAD_ARGUMENT. */
#ifndef CORBEL_ABI_CHECKER_H
#define CORBEL_ABI_CHECKER_H

#include "status.h"

/* A line that leaked or spent something. It and its strings are valid during the call that is given it. Fields may be
 * added at the end. */
typedef struct corbel_finding {
  size_t size; /* of this struct */
  const char* file;
  uint32_t line;
  const char* name; /* of the site or the array; may be empty */
  const char* what; /* leaked: "block", "array", ...; spent: "allocation", or an operation such as "get" */
  uint64_t count;
  uint64_t bytes;
  const char* text; /* all of that for a person, with a leak's locales, source line and stack */
} corbel_finding;

typedef void (*corbel_finding_fn)(void* context, const corbel_finding* finding);

/* Says that a block of this locale stays allocated on purpose, so that no check or report takes it for a leak. It may
 * still be freed; reallocating it takes the mark off. Under --leaks all it may also come from malloc or new, and what
 * it points to is then reachable. Any other pointer is ignored. From any thread that could free the block. */
CORBEL_API void corbel_keep(const void* block) CORBEL_NOEXCEPT
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__)
    /* Otherwise GCC takes the block to be read, and warns if nothing was written to it yet. */
    __attribute__((access(none, 1)))
#endif
    ;

typedef struct corbel_leak_checker corbel_leak_checker;

/* Stores in `*checker` one that watches the blocks allocated from now on, or null on failure. Freeing an older block
 * hides no leak. Asks every locale. */
CORBEL_API corbel_status corbel_leak_checker_create(corbel_leak_checker** checker) CORBEL_NOEXCEPT;

/* Fails with CORBEL_CHECK_FAILED if any such block is live now, after calling `each` (which may be null) for each
 * leak: largest first, and those lost through another block last. The job's --leaks, --suppressions and --baseline
 * apply. Asks every locale; may be repeated. */
CORBEL_API corbel_status corbel_leak_checker_check(const corbel_leak_checker* checker, corbel_finding_fn each,
                                                   void* context) CORBEL_NOEXCEPT;

/* Does nothing for null. From any thread, also after corbel_finalize; never blocks. */
CORBEL_API void corbel_leak_checker_destroy(corbel_leak_checker* checker) CORBEL_NOEXCEPT;

/* What a meter counts. As in reports, an operation on a locale's own memory or workers is not communication. */
typedef int32_t corbel_cost;
enum {
  CORBEL_COST_GETS = 0,
  CORBEL_COST_PUTS = 1,
  CORBEL_COST_ATOMICS = 2,
  CORBEL_COST_SPAWNS = 3,
  CORBEL_COST_OPERATIONS = 4,  /* those four; barriers, collectives, handlers, batches and GPU copies */
  CORBEL_COST_BYTES = 5,       /* of all operations */
  CORBEL_COST_ALLOCATIONS = 6, /* of Corbel's heap, freed since or not */
  CORBEL_COST_ALLOCATED_BYTES = 7
};

typedef struct corbel_meter corbel_meter;

/* Stores in `*meter` one that counts from now on, or null on failure. Asks every locale. */
CORBEL_API corbel_status corbel_meter_create(corbel_meter** meter) CORBEL_NOEXCEPT;

/* Takes a reading of all that was spent since the meter was made. Asks every locale; may be repeated. */
CORBEL_API corbel_status corbel_meter_read(corbel_meter* meter) CORBEL_NOEXCEPT;

/* These three tell of the last reading, and never block. They fail with CORBEL_BAD_STATE before the first, and with
 * CORBEL_BAD_ARGUMENT for an unknown cost. The second fails with CORBEL_CHECK_FAILED if more than `most` was spent. The
 * third calls `each` for each line and operation that spent anything, most often first. */
CORBEL_API corbel_status corbel_meter_spent(const corbel_meter* meter, corbel_cost cost,
                                            uint64_t* spent) CORBEL_NOEXCEPT;
CORBEL_API corbel_status corbel_meter_check(const corbel_meter* meter, corbel_cost cost, uint64_t most) CORBEL_NOEXCEPT;
CORBEL_API corbel_status corbel_meter_list(const corbel_meter* meter, corbel_finding_fn each,
                                           void* context) CORBEL_NOEXCEPT;

/* Does nothing for null. From any thread, also after corbel_finalize; never blocks. */
CORBEL_API void corbel_meter_destroy(corbel_meter* meter) CORBEL_NOEXCEPT;

#endif
