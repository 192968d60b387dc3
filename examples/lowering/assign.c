/* A[i] = B[i], where neither array's distribution is known before the program runs, with an exit on an error.
 *
 *   corbel run -n 4 lowering_assign A_FIRST A_LAST B_FIRST B_LAST [INDEX_OF_A_NEGATIVE_ELEMENT] */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

enum { negative_type = 1, usage_type = 2, wrong_type = 3 };

/* proc assign(ref A: [] int, const ref B: [] int) throws {
 *   forall i in A.domain { if B[i] < 0 then throw new Negative(i); A[i] = B[i]; }
 * } */
enum { strip_elements = 1024 };

static corbel_status assign_strip(corbel_range strip, corbel_view a, const char* b, int64_t b_stride) {
  for (int64_t i = strip.first; i < strip.last; ++i, b += b_stride) {
    const int64_t value = *(const int64_t*)b;
    if (value < 0) return corbel_fail(negative_type, "an element is negative", &i, sizeof i);
    *(int64_t*)((char*)a.base + i * a.strides[0]) = value;
  }
  return CORBEL_OK;
}

static corbel_status assign_chunk(const void* argument, size_t bytes, const corbel_range* chunk,
                                  const corbel_view* views, corbel_site site) {
  (void)bytes;
  const corbel_array* const b = argument;
  corbel_view own_b;
  /* There is no one view of a part in several tiles. Any other failure comes again from the get. */
  const int has_view = corbel_array_view(*b, NULL, CORBEL_IN | CORBEL_NO_HALO, &own_b, site) == CORBEL_OK;
  corbel_range strip = {chunk->first, chunk->first};
  while (strip.last < chunk->last && !corbel_cancelled()) {
    strip.first = strip.last;
    strip.last += chunk->last - strip.first < strip_elements ? chunk->last - strip.first : strip_elements;
    if (has_view && strip.first >= own_b.indices[0].first && strip.last <= own_b.indices[0].last) {
      TRY(assign_strip(strip, views[0], (const char*)own_b.base + strip.first * own_b.strides[0], own_b.strides[0]));
    } else {
      int64_t fetched[strip_elements];
      TRY(corbel_array_get(fetched, b, NULL, &strip.first, (size_t)(strip.last - strip.first), site));
      TRY(assign_strip(strip, views[0], (const char*)fetched, sizeof fetched[0]));
    }
  }
  return CORBEL_OK;
}

static corbel_status assign(corbel_array a, corbel_array b) {
  corbel_domain domain;
  TRY(corbel_array_domain(a, NULL, &domain, CORBEL_SITE));
  const corbel_array_use uses[] = {{a, CORBEL_INOUT, NULL}};
  const corbel_domain_loop loop = {.size = sizeof loop,
                                   .domain = &domain,
                                   .uses = uses,
                                   .use_count = 1,
                                   .body = assign_chunk,
                                   .argument = &b,
                                   .argument_bytes = sizeof b};
  return corbel_forall_domain(&loop, CORBEL_SITE);
}

/* The rest is the caller, which reads the two domains from the command line. */

static int64_t value_at(int64_t i) { return (int64_t)((uint64_t)i * 2654435761U % 1000003U) + 1; }

/* With CORBEL_OUT it gives each element its value, and with CORBEL_IN it checks that. */
static corbel_status visit_chunk(const void* argument, size_t bytes, const corbel_range* chunk,
                                 const corbel_view* views, corbel_site site) {
  (void)bytes, (void)site;
  for (int64_t i = chunk->first; i < chunk->last; ++i) {
    int64_t* const element = (int64_t*)((char*)views[0].base + i * views[0].strides[0]);
    if (*(const int*)argument == CORBEL_OUT) *element = value_at(i);
    if (*element != value_at(i)) return corbel_fail(wrong_type, "an element of A differs from that of B", NULL, 0);
  }
  return CORBEL_OK;
}

static corbel_status visit(corbel_array array, int intent) {
  corbel_domain domain;
  TRY(corbel_array_domain(array, NULL, &domain, CORBEL_SITE));
  const corbel_array_use use = {array, intent, NULL};
  const corbel_domain_loop loop = {.size = sizeof loop,
                                   .domain = &domain,
                                   .uses = &use,
                                   .use_count = 1,
                                   .body = visit_chunk,
                                   .argument = &intent,
                                   .argument_bytes = sizeof intent};
  return corbel_forall_domain(&loop, CORBEL_SITE);
}

static corbel_status fill_and_assign(corbel_array a, corbel_array b, const int64_t* negative_at) {
  const int64_t negative = -1;
  TRY(visit(b, CORBEL_OUT));
  if (negative_at != NULL) TRY(corbel_array_put(&b, NULL, negative_at, &negative, 1, CORBEL_SITE));
  TRY(assign(a, b));
  TRY(visit(a, CORBEL_IN));
  puts("A equals B");
  return CORBEL_OK;
}

static corbel_status declare(corbel_array* array, corbel_range indices, corbel_site site) {
  corbel_domain domain;
  TRY(corbel_domain_block(&domain, 1, &indices));
  return corbel_array_create(array, &domain, sizeof(int64_t), NULL, site);
}

static corbel_status with_arrays(corbel_range of_a, corbel_range of_b, const int64_t* negative_at) {
  corbel_array a;
  corbel_array b;
  TRY(declare(&a, of_a, corbel_site_named(CORBEL_SITE, "A")));
  corbel_status status = declare(&b, of_b, corbel_site_named(CORBEL_SITE, "B"));
  if (status == CORBEL_OK) {
    status = fill_and_assign(a, b, negative_at);
    FINALLY(status, corbel_array_destroy(b, CORBEL_SITE));
  }
  FINALLY(status, corbel_array_destroy(a, CORBEL_SITE));
  return status;
}

static int read_number(const char* text, int64_t* number) {
  char* end = NULL;
  errno = 0;
  *number = strtoll(text, &end, 10);
  return errno == 0 && end != text && *end == '\0';
}

corbel_status program(void) {
  int64_t given[5];
  int count = 0;
  while (count < 5 && program_arguments[count] != NULL && read_number(program_arguments[count], &given[count])) ++count;
  if (count < 4 || program_arguments[count] != NULL) {
    return corbel_fail(usage_type, "give the integers A_FIRST A_LAST B_FIRST B_LAST [NEGATIVE_AT]", NULL, 0);
  }
  const corbel_range of_a = {given[0], given[1]};
  const corbel_range of_b = {given[2], given[3]};
  const corbel_status status = with_arrays(of_a, of_b, count == 5 ? &given[4] : NULL);

  const corbel_error* const error = corbel_last_error();
  int64_t index = 0;
  if (status != negative_type || error == NULL || error->payload_bytes != sizeof index) return status;
  memcpy(&index, error->payload, sizeof index);
  printf("locale %d found that B[%" PRId64 "] is negative\n", error->locale, index);
  return CORBEL_OK;
}
