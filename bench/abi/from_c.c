/* The sweeps as a compiler would emit them. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/abi/sweeps.h"

__attribute__((cold)) static _Noreturn void give_up(void) {
  const corbel_error* const error = corbel_last_error();
  fprintf(stderr, "check failed: %s\n", error != NULL ? error->message : "out of memory");
  _Exit(1);
}

int64_t allocate_from_c(void) {
  int64_t* blocks[sweep_calls];
  for (int64_t i = 0; i < sweep_calls; ++i) {
    blocks[i] = corbel_allocate_or_null(sweep_block_bytes, CORBEL_SITE);
    if (blocks[i] == NULL) give_up();
    *blocks[i] = i;
  }
  int64_t total = 0;
  for (int64_t i = 0; i < sweep_calls; ++i) {
    total += *blocks[i];
    corbel_deallocate(blocks[i]);
  }
  return total;
}

typedef struct addition {
  int64_t* total;
  int64_t number;
} addition;

static corbel_status add(void* argument) {
  const addition* const captured = argument;
  *captured->total += captured->number;
  return CORBEL_OK;
}

void spawn_from_c(int64_t* total) {
  for (int64_t i = 0; i < sweep_calls; ++i) {
    corbel_scope scope;
    const addition captures = {total, i};
    if (corbel_scope_open(&scope) != CORBEL_OK) give_up();
    if (corbel_begin(&scope, add, &captures, sizeof captures, CORBEL_SITE) != CORBEL_OK) give_up();
    if (corbel_scope_join(&scope, CORBEL_SITE) != CORBEL_OK) give_up();
  }
}

void put_from_c(corbel_gptr words, int64_t stamp) {
  for (int64_t i = 0; i < sweep_calls; ++i) {
    const int64_t value = stamp + i;
    const corbel_gptr word = corbel_gptr_add(words, i * (ptrdiff_t)sizeof value);
    if (corbel_put(word, &value, sizeof value, CORBEL_SITE) != CORBEL_OK) give_up();
  }
}
