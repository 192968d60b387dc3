/* Kernels on GPUs, and loops that GPUs share with the workers. Include <corbel/corbel.h> instead of this file. The
 * rules at the top of gpu.h hold here too. */
#ifndef CORBEL_ABI_GPU_LOOP_H
#define CORBEL_ABI_GPU_LOOP_H

#include "gpu.h"
#include "kernel.h"
#include "number.h"

/* On a GPU, the argument of a view. The `base` of `view` is not an address, but how many bytes into the block the
 * element with all indices zero would be, modulo 2^64. A checked kernel stays within its `indices` and `halo`. */
typedef struct corbel_gpu_view {
  corbel_gpu_block block;
  corbel_view view;
} corbel_gpu_view;

/* On a GPU, the argument of an accumulator. `op` is CORBEL_ADD, CORBEL_MIN or CORBEL_MAX. All indices' values are
 * combined, in an order that depends only on the indices and the GPU, and stored at `result`. */
typedef struct corbel_gpu_reduction {
  corbel_type type;
  corbel_op op;
  void* result;
} corbel_gpu_reduction;

/* Starts the kernel on the stream, once for each index of the chunk. There is one argument for each item: as above, or
 * as for corbel_kernel_find. A result is stored by the time that a wait for the stream has ended; for an empty chunk it
 * is the operation's identity. It blocks while the kernel is compiled for new constants, and a checked one until it
 * ends. Fails with CORBEL_BAD_ARGUMENT for a null kernel, a block of another GPU, or a bad reduction; with
 * CORBEL_GPU_ERROR, and the compiler's words, if the text does not compile; and with CORBEL_OUT_OF_RANGE if a checked
 * kernel left a view. */
CORBEL_API corbel_status corbel_gpu_start_kernel(corbel_gpu_stream stream, corbel_kernel kernel,
                                                 const corbel_chunk* chunk, void* const* arguments,
                                                 corbel_site site) CORBEL_NOEXCEPT;

/* What a GPU gets of an array that is not one of the loop's uses. */
enum {
  CORBEL_ROWS = 1, /* the elements whose first index is one of its own first indices */
  CORBEL_WHOLE = 2 /* all; it may only be read */
};

/* Such an array. `view` is from corbel_array_view, with an intent that has CORBEL_NO_HALO, and the locale must own all
 * that a GPU may get. Only a loop of rank 1 may write rows. */
typedef struct corbel_gpu_operand {
  corbel_array_use use;
  int extent;
  corbel_view view;
} corbel_gpu_operand;

/* In place of a percentage: it is learnt from the earlier loops at this site that had about as many indices. */
#define CORBEL_AUTOMATIC_SHARE (-1.0)

/* Of `gpu_body` and `kernel`, one is set. A `part` is some of the share's indices, and lasts until the body returns. */
typedef struct corbel_hybrid_loop {
  size_t size; /* of this struct */
  const corbel_share* share;
  double cpu_share; /* in percent */
  /* Runs the first indices on the workers, as an `owner_body` would. It is not called if there are none. */
  corbel_status (*cpu_body)(void* context, const corbel_share* part);
  /* Runs for each GPU that has indices, perhaps on a spare thread. The loop then waits for its main stream. */
  corbel_status (*gpu_body)(void* context, const corbel_share* part, int gpu);
  void* context;
  /* Runs on the GPUs, which get the elements that the intents ask for, and give back those that they write. The
   * arguments are as for corbel_gpu_start_kernel, but that of a view is a corbel_gpu_operand, or null for the share's
   * next use. A reduction's result covers the indices of all the GPUs. */
  corbel_kernel kernel;
  void* const* arguments;
} corbel_hybrid_loop;

/* Splits one locale's share of a loop, along its first dimension, between the workers and the locale's GPUs. Without a
 * GPU the workers get all. Blocks until all parts have ended.
 * Fails with CORBEL_BAD_ARGUMENT, before any iteration, if `loop` is null, or lacks its size, its share or a body; for
 * a percentage outside 0 ... 100; and for an operand that breaks the rules above, or lacks one of the loop's rows. If a
 * kernel does not compile or a GPU is full, that too comes before any iteration. Also fails as a body does. */
CORBEL_API corbel_status corbel_forall_hybrid(const corbel_hybrid_loop* loop, corbel_site site) CORBEL_NOEXCEPT;

/* From here to corbel_gpu_release, the array is resident: what a loop with a kernel copies to a GPU or writes there
 * stays. The host's elements may thus be stale, so each call that is given `array` and would touch them fails with
 * CORBEL_BAD_STATE. Its slices and its domain can still be had, and destroying it ends the job. Both calls block, for
 * spawns on all locales. Fails with CORBEL_BAD_STATE if the array is resident or in use, and with CORBEL_BAD_ARGUMENT
 * if it has objects or is another locale's local array. */
CORBEL_API corbel_status corbel_gpu_reside(corbel_array array, corbel_site site) CORBEL_NOEXCEPT;

/* Copies back what the GPUs have written, and frees their memory. Even if a copy fails, the array is no longer
 * resident. Fails with CORBEL_BAD_STATE, and does nothing, if it is not resident or a loop is using it. */
CORBEL_API corbel_status corbel_gpu_release(corbel_array array, corbel_site site) CORBEL_NOEXCEPT;

/* The array to give the uses and operands of a loop with a kernel: `array`, unless that is resident. Never blocks. */
CORBEL_API corbel_array corbel_gpu_operand_array(corbel_array array) CORBEL_NOEXCEPT;

#endif
