/* Leaving a scope by each of its exits. Whichever is taken, its task is joined and all that it made is freed. */
#include <stdio.h>

#include "support.h"

enum { gave_up = 1, log_is_full = 2 };

typedef struct plan {
  size_t buffer_bytes;
  int64_t elements;
  int gives_up;
  int fills_log;
} plan;

typedef struct trace {
  corbel_array array;
  int tasks_ended;
  int logs_closed;
} trace;

typedef struct fill_captures {
  char* buffer;
  trace* seen;
} fill_captures;

/* It uses the buffer and the array, so both must outlive it. */
static corbel_status fill_task(void* argument) {
  const fill_captures* const captured = argument;
  const int64_t first = 0;
  captured->buffer[0] = 1;
  TRY(corbel_array_put(&captured->seen->array, NULL, &first, captured->buffer, 1, CORBEL_SITE));
  ++captured->seen->tasks_ended;
  return CORBEL_OK;
}

static corbel_status close_log(const plan* how, trace* seen) {
  ++seen->logs_closed;
  return how->fills_log ? corbel_fail(log_is_full, "the log is full", NULL, 0) : CORBEL_OK;
}

/* {
 *   var buffer: [0..<buffer_bytes] byte;
 *   var A: [block(0..<elements)] byte;
 *   defer close_log();
 *   sync { begin fill(buffer, A); if gives_up then throw new GaveUp(); }
 * } */
static corbel_status work(const plan* how, trace* seen) {
  void* buffer = NULL;
  corbel_status status = corbel_allocate(&buffer, how->buffer_bytes, CORBEL_SITE);
  if (status != CORBEL_OK) return status;

  const corbel_range indices = {0, how->elements};
  corbel_domain domain;
  status = corbel_domain_block(&domain, 1, &indices);
  if (status != CORBEL_OK) goto free_buffer;
  status = corbel_array_create(&seen->array, &domain, 1, NULL, corbel_site_named(CORBEL_SITE, "A"));
  if (status != CORBEL_OK) goto free_buffer;

  corbel_scope scope;
  status = corbel_scope_open(&scope);
  if (status != CORBEL_OK) goto run_deferred;
  const fill_captures captures = {buffer, seen};
  status = corbel_begin(&scope, fill_task, &captures, sizeof captures, CORBEL_SITE);
  if (status == CORBEL_OK && how->gives_up) status = corbel_fail(gave_up, "it gave up", NULL, 0);

  if (status != CORBEL_OK) corbel_scope_cancel(&scope);
  FINALLY(status, corbel_scope_join(&scope, CORBEL_SITE));
run_deferred:
  FINALLY(status, close_log(how, seen));
  FINALLY(status, corbel_array_destroy(seen->array, CORBEL_SITE));
free_buffer:
  corbel_deallocate(buffer);
  return status;
}

static void show(const char* title, plan how) {
  trace seen = {0};
  const corbel_status status = work(&how, &seen);
  const corbel_error* const error = corbel_last_error();
  printf("%s: %s", title, status == CORBEL_OK ? "done" : status == CORBEL_NO_MEMORY ? "no memory" : error->message);

  corbel_domain domain;
  const corbel_status of_use = corbel_array_domain(seen.array, NULL, &domain, CORBEL_SITE);
  const char* const fate = of_use == CORBEL_OK ? "alive" : of_use == CORBEL_USE_AFTER_SCOPE ? "gone" : "never made";
  printf("; tasks %d, logs %d, array %s\n", seen.tasks_ended, seen.logs_closed, fate);
}

corbel_status program(void) {
  const int64_t too_many = INT64_C(1) << 50;
  show("to the end", (plan){.buffer_bytes = 64, .elements = 100});
  show("huge buffer", (plan){.buffer_bytes = (size_t)too_many, .elements = 100});
  show("huge array", (plan){.buffer_bytes = 64, .elements = too_many});
  show("throw", (plan){.buffer_bytes = 64, .elements = 100, .gives_up = 1});
  show("failed cleanup", (plan){.buffer_bytes = 64, .elements = 100, .fills_log = 1});
  show("both", (plan){.buffer_bytes = 64, .elements = 100, .gives_up = 1, .fills_log = 1});
  return CORBEL_OK;
}
