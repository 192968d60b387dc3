/* Atomics on any locale's memory, signals, and waiting for a word. Include <corbel/corbel.h> instead of this file.
 * The rules at the top of comm.h hold here too, and `how` is described there. */
#ifndef CORBEL_ABI_ATOMIC_H
#define CORBEL_ABI_ATOMIC_H

#include "comm.h"
#include "number.h"
#include "task.h"

/* Applies `op` with `*operand` to the word at `target`, in one indivisible step, and stores its old value in `*before`
 * unless that is null. A load reads no operand. CORBEL_COMPARE_SWAP alone reads `*expected`, and stores the operand if
 * the word has those bits. Blocking atomics are sequentially consistent, also with the owner's own atomic instructions
 * on that word, unless the job runs with `--atomics nic`.
 * Also fails with CORBEL_BAD_ADDRESS for a word that is not aligned to its size, and with CORBEL_BAD_ARGUMENT if there
 * is no such atomic on `type`. */
CORBEL_API corbel_status corbel_atomic(corbel_gptr target, corbel_type type, corbel_op op, const void* operand,
                                       const void* expected, void* before, corbel_transfer* how,
                                       corbel_site site) CORBEL_NOEXCEPT;

/* A blocking corbel_atomic with CORBEL_ADD, whose arguments all fit in registers. */
CORBEL_API corbel_status corbel_fetch_add(corbel_gptr target, corbel_type type, const void* operand, void* before,
                                          corbel_site site) CORBEL_NOEXCEPT;

/* A put and then, once its bytes are visible, an atomic with `value` on the uint64_t at `signal`. `op` is CORBEL_STORE
 * or CORBEL_ADD. With zero bytes it is the atomic alone; if the put fails, there is no atomic. It counts as both.
 * Also fails with CORBEL_BAD_ARGUMENT for another `op`, or if `target` and `signal` are on different locales. */
CORBEL_API corbel_status corbel_put_signal(corbel_gptr target, const void* source, size_t bytes, corbel_gptr signal,
                                           corbel_op op, uint64_t value, corbel_transfer* how,
                                           corbel_site site) CORBEL_NOEXCEPT;

typedef int32_t corbel_comparison;
enum {
  CORBEL_EQUAL = 1,
  CORBEL_NOT_EQUAL = 2,
  CORBEL_LESS = 3,
  CORBEL_LESS_EQUAL = 4,
  CORBEL_GREATER = 5,
  CORBEL_GREATER_EQUAL = 6
};

/* Blocks until `*word`, an integer anywhere in this locale's memory, compares as asked with `*value`, which is on the
 * right. The value that did is stored in `*seen`, unless that is null, and was read as by an atomic load. A value that
 * the word holds only for a moment may be missed. From any thread.
 *
 * An atomic, a signal or a blocking put of one word ends the wait at once, if a CPU carries it out. Any other write, as
 * by a NIC or by the program's own store, is found within about a millisecond.
 * Fails with CORBEL_TIMED_OUT, and `*seen` is then the last value read; with CORBEL_BAD_ADDRESS for a word that is null
 * or not aligned to its size; and with CORBEL_BAD_ARGUMENT for a type that is no integer or an unknown comparison. */
CORBEL_API corbel_status corbel_wait_word(const void* word, corbel_type type, corbel_comparison comparison,
                                          const void* value, corbel_timeout timeout, void* seen,
                                          corbel_site site) CORBEL_NOEXCEPT;

#endif
