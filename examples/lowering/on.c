/* On-statements: one that captures by value and by reference and has a result, and one begun on each locale. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

/* const where = on Locales[target] with (in step, ref count) { count += step; yield here.id; }; */
typedef struct add_captures {
  int64_t step;
  corbel_gptr count;
} add_captures;

static corbel_status add_body(const void* argument, size_t bytes, corbel_reply* reply) {
  (void)bytes;
  const add_captures* const captured = argument;
  int64_t count = 0;
  TRY(corbel_get(&count, captured->count, sizeof count, CORBEL_SITE));
  count += captured->step;
  TRY(corbel_put(captured->count, &count, sizeof count, CORBEL_SITE));
  const int where = corbel_here();
  return corbel_reply_write(reply, &where, sizeof where);
}

static corbel_status store_result(void* context, int locale, const void* data, size_t bytes) {
  (void)locale;
  memcpy(context, data, bytes);
  return CORBEL_OK;
}

static corbel_status add_on(int target, int64_t step, int64_t* count, int* where) {
  const add_captures captures = {step, corbel_to_global(count)};
  return corbel_on(target, add_body, &captures, sizeof captures, store_result, where, CORBEL_SITE);
}

/* sync for locale in Locales do begin on locale do visits.add(here.id + 1); */
static corbel_status visit_body(const void* argument, size_t bytes, corbel_reply* reply) {
  (void)bytes, (void)reply;
  const int64_t amount = corbel_here() + 1;
  return corbel_fetch_add(*(const corbel_gptr*)argument, CORBEL_INT64, &amount, NULL, CORBEL_SITE);
}

static corbel_status visit_each(corbel_gptr visits) {
  corbel_scope scope;
  corbel_status status = corbel_scope_open(&scope);
  if (status != CORBEL_OK) return status;
  for (int locale = 0; locale < corbel_num_locales() && status == CORBEL_OK; ++locale) {
    status = corbel_begin_on(&scope, locale, visit_body, &visits, sizeof visits, NULL, NULL, CORBEL_SITE);
  }
  FINALLY(status, corbel_scope_join(&scope, CORBEL_SITE));
  return status;
}

/* coforall locale in Locales do on locale do visits.add(here.id + 1); */
static corbel_status visit_all(corbel_gptr visits) {
  return corbel_coforall_locales(visit_body, &visits, sizeof visits, NULL, NULL, CORBEL_SITE);
}

corbel_status program(void) {
  int64_t count = 40;
  int where = -1;
  TRY(add_on(corbel_num_locales() - 1, 2, &count, &where));
  printf("locale %d made the count %" PRId64 "\n", where, count);

  int64_t visits = 0;
  TRY(visit_each(corbel_to_global(&visits)));
  TRY(visit_all(corbel_to_global(&visits)));
  printf("the visits add up to %" PRId64 "\n", visits);
  return CORBEL_OK;
}
