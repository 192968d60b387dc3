/* A distributed array: its declaration, a loop on its owners, a reduction, and access to one element. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

/* forall i in D do A[i] = factor * i; */
static corbel_status scale_chunk(const void* argument, size_t bytes, const corbel_range* chunk,
                                 const corbel_view* views, corbel_site site) {
  (void)bytes, (void)site;
  const int64_t factor = *(const int64_t*)argument;
  char* const a = views[0].base;
  const int64_t stride = views[0].strides[0];
  for (int64_t i = chunk->first, last = chunk->last; i < last; ++i) *(int64_t*)(a + i * stride) = factor * i;
  return CORBEL_OK;
}

static corbel_status scale(const corbel_domain* d, corbel_array a, int64_t factor) {
  const corbel_array_use uses[] = {{a, CORBEL_OUT, NULL}};
  const corbel_domain_loop loop = {.size = sizeof loop,
                                   .domain = d,
                                   .uses = uses,
                                   .use_count = 1,
                                   .body = scale_chunk,
                                   .argument = &factor,
                                   .argument_bytes = sizeof factor};
  return corbel_forall_domain(&loop, CORBEL_SITE);
}

/* total = + reduce A; */
static corbel_status sum_owned(const void* argument, size_t bytes, const corbel_share* share, corbel_reply* reply,
                               corbel_site site) {
  (void)argument, (void)bytes, (void)site;
  int64_t partial = 0;
  corbel_chunk chunk;
  corbel_view a;
  for (corbel_range left = {0, corbel_share_size(share)}; corbel_share_next(share, &left, &chunk, &a);) {
    for (int64_t repeat = 0; repeat < chunk.repeats; ++repeat) {
      const char* const base = (const char*)a.base + repeat * (a.advance + chunk.period * a.strides[0]);
      for (int64_t i = chunk.indices[0].first; i < chunk.indices[0].last; ++i) {
        partial += *(const int64_t*)(base + i * a.strides[0]);
      }
    }
  }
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
  const corbel_array_use uses[] = {{a, CORBEL_IN, NULL}};
  const corbel_domain_loop loop = {.size = sizeof loop,
                                   .domain = d,
                                   .uses = uses,
                                   .use_count = 1,
                                   .owner_body = sum_owned,
                                   .receive = add_partials,
                                   .context = total};
  return corbel_forall_domain(&loop, CORBEL_SITE);
}

static corbel_status use(const corbel_domain* d, corbel_array a) {
  TRY(scale(d, a, 3));

  /* A[0] = A[999]; */
  const int64_t from = 999;
  const int64_t to = 0;
  int64_t element = 0;
  TRY(corbel_array_get(&element, &a, NULL, &from, 1, CORBEL_SITE));
  TRY(corbel_array_put(&a, NULL, &to, &element, 1, CORBEL_SITE));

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
  TRY(corbel_array_create(&a, &d, sizeof(int64_t), NULL, corbel_site_named(CORBEL_SITE, "A")));
  corbel_status status = use(&d, a);
  FINALLY(status, corbel_array_destroy(a, CORBEL_SITE));
  return status;
}
