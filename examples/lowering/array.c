/* A distributed array: its declaration, a loop on its owners, a reduction, and access to one element. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

/* forall i in D do A[i] = factor * i; */
static corbel_status scale_chunk(const void* argument, size_t bytes, const corbel_range* chunk,
                                 const corbel_view* views, corbel_reply* reply, corbel_site site) {
  (void)bytes, (void)reply, (void)site;
  const int64_t factor = *(const int64_t*)argument;
  char* const a = views[0].base;
  const int64_t stride = views[0].stride;
  for (int64_t i = chunk->first, last = chunk->last; i < last; ++i) *(int64_t*)(a + i * stride) = factor * i;
  return CORBEL_OK;
}

static corbel_status scale(const corbel_domain* d, corbel_array a, int64_t factor) {
  const corbel_array_use uses[] = {{a, CORBEL_OUT}};
  const corbel_domain_loop loop = {.size = sizeof loop,
                                   .domain = d,
                                   .uses = uses,
                                   .use_count = 1,
                                   .body = scale_chunk,
                                   .argument = &factor,
                                   .argument_bytes = sizeof factor};
  return corbel_forall_domain(&loop, CORBEL_HERE);
}

/* total = + reduce A; */
static corbel_status sum_owned(const void* argument, size_t bytes, const corbel_range* owned, const corbel_view* views,
                               corbel_reply* reply, corbel_site site) {
  (void)argument, (void)bytes, (void)site;
  const char* const a = views[0].base;
  int64_t partial = 0;
  for (int64_t i = owned->first; i < owned->last; ++i) partial += *(const int64_t*)(a + i * views[0].stride);
  return corbel_reply_write(reply, &partial, sizeof partial);
}

static corbel_status add_partials(void* context, int locale, const void* data, size_t bytes) {
  (void)locale;
  for (size_t at = 0; at < bytes; at += sizeof(int64_t)) {
    int64_t partial = 0;
    memcpy(&partial, (const char*)data + at, sizeof partial);
    *(int64_t*)context += partial;
  }
  return CORBEL_OK;
}

static corbel_status sum(const corbel_domain* d, corbel_array a, int64_t* total) {
  const corbel_array_use uses[] = {{a, CORBEL_IN}};
  const corbel_domain_loop loop = {.size = sizeof loop,
                                   .domain = d,
                                   .uses = uses,
                                   .use_count = 1,
                                   .body = sum_owned,
                                   .whole_locales = 1,
                                   .receive = add_partials,
                                   .context = total};
  return corbel_forall_domain(&loop, CORBEL_HERE);
}

static corbel_status use(const corbel_domain* d, corbel_array a) {
  TRY(scale(d, a, 3));

  /* A[0] = A[999]; */
  const int64_t from = 999;
  const int64_t to = 0;
  int64_t element = 0;
  TRY(corbel_array_get(&element, &a, &from, 1, CORBEL_HERE));
  TRY(corbel_array_put(&a, &to, &element, 1, CORBEL_HERE));

  int64_t total = 0;
  TRY(sum(d, a, &total));
  printf("A[999] is %" PRId64 ", and the sum is %" PRId64 "\n", element, total);
  return CORBEL_OK;
}

corbel_status program(void) {
  /* const D = block(-10..<1000);
   * var A: [D] int; */
  const corbel_range indices = {-10, 1000};
  corbel_domain d;
  TRY(corbel_domain_block(&d, 1, &indices));
  corbel_array a;
  TRY(corbel_array_create(&a, &d, sizeof(int64_t), NULL, corbel_site_named(CORBEL_HERE, "A")));
  corbel_status status = use(&d, a);
  FINALLY(status, corbel_array_destroy(a, CORBEL_HERE));
  return status;
}
