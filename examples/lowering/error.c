/* Errors: thrown in a loop on another locale, and caught by type. One that nothing catches ends the program. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

/* The compiler numbers the program's error types from 1. An error's fields are its payload. */
enum { too_large_type = 1, odd_type = 2 };

typedef struct too_large {
  int64_t value;
  int64_t limit;
} too_large;

/* if value > limit then throw new TooLarge(value, limit);
 * if value % 2 != 0 then throw new Odd(); */
static corbel_status check(int64_t value, int64_t limit) {
  if (value > limit) {
    const too_large fields = {value, limit};
    return corbel_fail(too_large_type, "a value is too large", &fields, sizeof fields);
  }
  if (value % 2 != 0) return corbel_fail(odd_type, "a value is odd", NULL, 0);
  return CORBEL_OK;
}

/* forall i in 0..<1000 do check(if i == 700 then value else 0, 100); */
static corbel_status check_chunk(void* context, int64_t first, int64_t last) {
  for (int64_t i = first; i < last; ++i) TRY(check(i == 700 ? *(const int64_t*)context : 0, 100));
  return CORBEL_OK;
}

static corbel_status check_all(const void* argument, size_t bytes, corbel_reply* reply) {
  (void)bytes, (void)reply;
  int64_t value = *(const int64_t*)argument;
  return corbel_forall(0, 1000, check_chunk, &value, CORBEL_SITE);
}

/* try { on Locales.last do check_all(value); } catch e: TooLarge { writeln(e); } */
static corbel_status try_value(int64_t value) {
  const corbel_status status =
      corbel_on(corbel_num_locales() - 1, check_all, &value, sizeof value, NULL, NULL, CORBEL_SITE);
  if (status != too_large_type) return status;

  const corbel_error* const error = corbel_last_error();
  too_large caught;
  if (error == NULL || error->payload_bytes != sizeof caught) return status;
  memcpy(&caught, error->payload, sizeof caught);
  printf("caught from locale %d: %" PRId64 " is above %" PRId64 "\n", error->locale, caught.value, caught.limit);
  return CORBEL_OK;
}

corbel_status program(void) {
  TRY(try_value(42));
  TRY(try_value(500));
  TRY(try_value(7));
  puts("an odd value was let through");
  return CORBEL_OK;
}
