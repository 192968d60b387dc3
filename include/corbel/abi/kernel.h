/* Kernels: loop bodies whose text is compiled at run time, for the values of their constants and for this CPU. Include
 * <corbel/corbel.h> instead of this file.
 *
 * The caller keeps a general version of its own. For each chunk of a loop it asks corbel_kernel_find for the
 * specialised one, and runs the general one if there is none. */
#ifndef CORBEL_ABI_KERNEL_H
#define CORBEL_ABI_KERNEL_H

#include "array_loop.h"

/* What an item is, and so what its entry of `arguments` points to. T is its type. */
enum {
  CORBEL_KERNEL_VALUE = 1,          /* a T, which may be a pointer */
  CORBEL_KERNEL_CONSTANT = 2,       /* a T of 1, 2, 4 or 8 bytes, whose bits are compiled in */
  CORBEL_KERNEL_CONSTANT_ARRAY = 3, /* a corbel_constant_array of such; the text has c[k] and c.size() */
  /* A corbel_view, of which `base`, `strides` and `advance` are read; the text has x(i, j). Its last stride is taken to
   * be one element, unless it is strided. */
  CORBEL_KERNEL_VIEW = 4,
  CORBEL_KERNEL_STRIDED_VIEW = 5,
  /* `count` of T, which are the calling task's alone. Index i of the last dimension gets a reference to the one at
   * (uint64_t)i % count. More than one lets a floating-point sum be vectorised; all such items have equally many. */
  CORBEL_KERNEL_ACCUMULATOR = 6
};

typedef struct corbel_kernel_item {
  int role;
  int count;         /* a view's rank, or the number of accumulators; otherwise ignored */
  const char* type;  /* as C++ spells it, such as "const double" for a view that is only read */
  size_t bytes;      /* of that type; a compiler that disagrees fails */
  uint64_t reserved; /* must be 0 */
} corbel_kernel_item;

typedef struct corbel_constant_array {
  const void* data;
  int64_t count;
} corbel_constant_array;

enum {
  /* The general version fuses and reorders floating-point arithmetic, so the specialised one may too. Without this,
   * compile the general version with -ffp-contract=off, and the two give the same bits. */
  CORBEL_KERNEL_FAST_MATH = 1,
  /* The general version checks its accesses, so it always runs; a warning says so. */
  CORBEL_KERNEL_CHECKED = 2
};

typedef struct corbel_kernel_source {
  size_t size; /* of this struct */
  /* A C++ lambda without its brackets: "(int64_t i, auto y, int n) { y(i) *= n; }". It has a parameter for each
   * dimension, and then one for each item. */
  const char* text;
  const char* preamble; /* what stands before it at file scope, such as #include lines and functions; may be null */
  const char* file;     /* where the text begins, for messages and for finding an #include "..."; may be null */
  uint32_t line;
  int rank;
  const corbel_kernel_item* items;
  size_t item_count;
  uint32_t flags;
} corbel_kernel_source;

/* A handle that stays valid for the life of the process, so a caller may cache it. It means nothing on another
 * locale. */
typedef struct corbel_kernel_s* corbel_kernel;

/* Stores the kernel with this source, which is copied; equal sources give equal handles. Nothing is compiled yet. From
 * any thread, also before corbel_init; never blocks.
 * Fails with CORBEL_BAD_ARGUMENT, and stores null, if `source` is null or lacks its size, its text or the items that it
 * counts; for a rank outside 1 ... CORBEL_MAX_RANK; for an unknown flag or field; for an item that is not as described
 * above; and if the text is not of the form above, or has a pack, a default argument or another number of
 * parameters. */
CORBEL_API corbel_status corbel_kernel_create(corbel_kernel* kernel,
                                              const corbel_kernel_source* source) CORBEL_NOEXCEPT;

/* Runs the kernel for each index of the chunk in row-major order, on the calling task. No iteration may read
 * through a view what another writes. It throws what the text throws. */
typedef void (*corbel_kernel_code)(const corbel_chunk* chunk, void* const* arguments);

/* The code for this chunk and the constants among these arguments, of which there is one for each item. It stays valid
 * for the life of the process. `dealt` is 0, or 1 to promise that the chunk is one index and its repeats, and that in
 * each view those elements stand side by side; the accumulators then go by the number of the repeat.
 *
 * Null if the general version must run: the code is not ready, cannot be had, or `kernel` is null. That is no failure,
 * and where it will last, a warning has said why. New values start a compile. From any thread. It blocks only under
 * `--jit wait`, until that compile has ended. For values that it knows, it takes no lock. */
CORBEL_API corbel_kernel_code corbel_kernel_find(corbel_kernel kernel, const corbel_chunk* chunk,
                                                 void* const* arguments, int dealt) CORBEL_NOEXCEPT;

#endif
