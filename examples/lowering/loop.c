/* Parallel loops on one locale: a plain one, and one with a reduction. */
#include <inttypes.h>
#include <stdio.h>

#include "support.h"

/* forall i in 0..<n do x[i] = i * i; */
static corbel_status square_chunk(void* context, int64_t first, int64_t last) {
  int64_t* const x = context;
  for (int64_t i = first; i < last; ++i) x[i] = i * i;
  return CORBEL_OK;
}

static corbel_status square(int64_t* x, int64_t n) { return corbel_forall(0, n, square_chunk, x, CORBEL_SITE); }

/* forall i in dynamic(0..<n) with (+ reduce total) do total += x[i]; */
typedef struct sum_captures {
  const int64_t* x;
  int64_t* partial;
} sum_captures;

static corbel_status sum_part(void* context, int part, corbel_chunks* chunks) {
  const sum_captures* const captured = context;
  int64_t total = 0;
  for (int64_t first = 0, last = 0; corbel_next_chunk(chunks, &first, &last);) {
    for (int64_t i = first; i < last; ++i) total += captured->x[i];
  }
  captured->partial[part] = total;
  return CORBEL_OK;
}

static corbel_status sum(const int64_t* x, int64_t n, int64_t* total) {
  const corbel_loop loop = {.size = sizeof loop, .first = 0, .last = n, .schedule = CORBEL_SCHEDULE_DYNAMIC};
  const size_t parts = (size_t)corbel_loop_parts(&loop);
  /* A part may never run, so each starts as the identity. */
  void* partial = NULL;
  TRY(corbel_allocate_zeroed(&partial, parts * sizeof(int64_t), _Alignof(int64_t), CORBEL_SITE));
  sum_captures captures = {x, partial};
  const corbel_status status = corbel_forall_parts(&loop, sum_part, &captures, CORBEL_SITE);
  for (size_t part = 0; part < parts; ++part) *total += captures.partial[part];
  corbel_deallocate(partial);
  return status;
}

static corbel_status print_sum_of_squares(int64_t n) {
  void* x = NULL;
  TRY(corbel_allocate(&x, (size_t)n * sizeof(int64_t), CORBEL_SITE));
  int64_t total = 0;
  corbel_status status = square(x, n);
  if (status == CORBEL_OK) status = sum(x, n, &total);
  if (status == CORBEL_OK) printf("the squares below %" PRId64 " add up to %" PRId64 "\n", n, total);
  corbel_deallocate(x);
  return status;
}

corbel_status program(void) {
  TRY(print_sum_of_squares(0));
  return print_sum_of_squares(100000);
}
