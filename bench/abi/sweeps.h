/* The hot calls, once from C and once through the C++ headers. Each sweep makes `sweep_calls` of them, counted to a
 * source line, and checks their statuses. */
#ifndef CORBEL_BENCH_ABI_SWEEPS_H
#define CORBEL_BENCH_ABI_SWEEPS_H

#include <corbel/corbel.h>

enum { sweep_calls = 512, sweep_block_bytes = 64 };

/* Allocates the blocks, stores its number in each, frees them all, and returns the sum of the numbers that it found. */
CORBEL_LINKAGE int64_t allocate_from_c(void);
CORBEL_LINKAGE int64_t allocate_from_cpp(void);

/* Begins and joins a task for each number, which adds that to `*total`. */
CORBEL_LINKAGE void spawn_from_c(int64_t* total);
CORBEL_LINKAGE void spawn_from_cpp(int64_t* total);

/* Puts `stamp` plus its number in each word. */
CORBEL_LINKAGE void put_from_c(corbel_gptr words, int64_t stamp);
CORBEL_LINKAGE void put_from_cpp(corbel_gptr words, int64_t stamp);

#endif
