/* Tasks: a `sync` block with a `begin`, and a `coforall` whose tasks wait for each other. */
#include <inttypes.h>
#include <stdio.h>

#include "support.h"

/* proc fib(n) {
 *   if n < 2 then return n;
 *   var a, b;
 *   sync { begin with (ref a) a = fib(n - 1); b = fib(n - 2); }
 *   return a + b;
 * } */
static corbel_status fib(int64_t n, int64_t* result);

typedef struct fib_captures {
  int64_t n;
  int64_t* a;
} fib_captures;

static corbel_status fib_task(void* argument) {
  const fib_captures* const captured = argument;
  return fib(captured->n - 1, captured->a);
}

static corbel_status fib(int64_t n, int64_t* result) {
  *result = n;
  if (n < 2) return CORBEL_OK;
  int64_t a = 0;
  int64_t b = 0;
  corbel_scope scope;
  TRY(corbel_scope_open(&scope));
  const fib_captures captures = {n, &a};
  corbel_status status = corbel_begin(&scope, fib_task, &captures, sizeof captures, CORBEL_SITE);
  if (status == CORBEL_OK) status = fib(n - 2, &b);
  FINALLY(status, corbel_scope_join(&scope, CORBEL_SITE));
  *result = a + b;
  return status;
}

/* var slots: [0..stages] sync int;
 * coforall i in 0..<stages do slots[i].writeEF(slots[i + 1].readFE() + i); */
typedef struct sync_int {
  corbel_full_empty state;
  int64_t value;
} sync_int;

static void write_when_empty(sync_int* slot, int64_t value, corbel_site site) {
  corbel_full_empty_claim(&slot->state, CORBEL_EMPTY, CORBEL_FOREVER, site);
  slot->value = value;
  corbel_full_empty_release(&slot->state, CORBEL_FULL);
}

static int64_t read_when_full(sync_int* slot, corbel_site site) {
  corbel_full_empty_claim(&slot->state, CORBEL_FULL, CORBEL_FOREVER, site);
  const int64_t value = slot->value;
  corbel_full_empty_release(&slot->state, CORBEL_EMPTY);
  return value;
}

static corbel_status stage(void* context, int64_t i) {
  sync_int* const slots = context;
  write_when_empty(&slots[i], read_when_full(&slots[i + 1], CORBEL_SITE) + i, CORBEL_SITE);
  return CORBEL_OK;
}

corbel_status program(void) {
  int64_t number = 0;
  TRY(fib(20, &number));
  printf("fib(20) is %" PRId64 "\n", number);

  enum { stages = 50 };
  sync_int slots[stages + 1] = {0};
  write_when_empty(&slots[stages], 1000, CORBEL_SITE);
  TRY(corbel_coforall(stages, stage, slots, CORBEL_SITE));
  printf("the pipeline gives %" PRId64 "\n", read_when_full(&slots[0], CORBEL_SITE));
  return CORBEL_OK;
}
