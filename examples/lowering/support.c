/* The start and end of a compiled program, and keeping an error across a cleanup. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char** program_arguments;

static void* copy_of(const void* data, size_t bytes) {
  void* const copy = bytes > 0 ? malloc(bytes) : NULL;
  return copy != NULL ? memcpy(copy, data, bytes) : NULL;
}

held_error hold_error(corbel_status status) {
  if (status == CORBEL_OK) return (held_error){.status = CORBEL_OK};
  const corbel_error* const error = corbel_last_error();
  if (error == NULL || error->status != status) return (held_error){.status = status, .locale = corbel_here()};
  return (held_error){.status = status,
                      .locale = error->locale,
                      .message = copy_of(error->message, strlen(error->message) + 1),
                      .payload = copy_of(error->payload, error->payload_bytes),
                      .payload_bytes = error->payload_bytes};
}

corbel_status resume_error(held_error held, corbel_status of_cleanup) {
  if (held.status == CORBEL_OK) return of_cleanup;
  corbel_fail_from(held.locale, held.status, held.message, held.payload, held.payload_bytes);
  free(held.message);
  free(held.payload);
  return held.status;
}

static int report_uncaught(void) {
  const corbel_error* const error = corbel_last_error();
  if (error == NULL) {
    fputs("uncaught error: out of memory\n", stderr);
  } else {
    fprintf(stderr, "uncaught error from locale %d: %s\n", error->locale, error->message);
  }
  return 1;
}

int main(int argc, char** argv) {
  program_arguments = argv + (argc > 0);
  if (corbel_init() != CORBEL_OK) return report_uncaught();
  const int exit_status = corbel_here() == 0 && program() != CORBEL_OK ? report_uncaught() : 0;
  /* The other locales spend the whole run in here, serving locale 0. */
  return corbel_finalize() == CORBEL_OK ? exit_status : report_uncaught();
}
