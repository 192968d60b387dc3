/* A hybrid loop with a kernel over a resident array, as a compiler would emit it; and what the ABI refuses. */
#include <corbel/corbel.h>
#include <stdio.h>
#include <stdlib.h>

static void expect(corbel_status wanted, corbel_status got, int line) {
  if (got == wanted) return;
  fprintf(stderr, "line %d: status %d: %s\n", line, got, got != CORBEL_OK ? corbel_last_error()->message : "");
  corbel_abort(1);
}
#define EXPECT(wanted, call) expect(wanted, call, __LINE__)

static corbel_kernel kernel_of_loop(void) {
  const corbel_kernel_item items[] = {{CORBEL_KERNEL_VIEW, 1, "int64_t", 8, 0},
                                      {CORBEL_KERNEL_ACCUMULATOR, 1, "int64_t", 8, 0}};
  const corbel_kernel_source source = {.size = sizeof source,
                                       .text = "(int64_t i, auto x, int64_t& sum) {\n x(i) += i;\n sum += x(i);\n}",
                                       .file = "source.lang",
                                       .line = 7,
                                       .rank = 1,
                                       .items = items,
                                       .item_count = 2};
  corbel_kernel kernel;
  EXPECT(CORBEL_OK, corbel_kernel_create(&kernel, &source));
  return kernel;
}

static corbel_status on_workers(void* sum, const corbel_share* part) {
  corbel_chunk chunk;
  corbel_view x;
  for (corbel_range left = {0, corbel_share_size(part)}; corbel_share_next(part, &left, &chunk, &x) != 0;) {
    for (int64_t i = chunk.indices[0].first; i < chunk.indices[0].last; ++i) {
      *(int64_t*)sum += ((int64_t*)x.base)[i] += i;
    }
  }
  return CORBEL_OK;
}

static corbel_status on_owner(const void* argument, size_t bytes, const corbel_share* share, corbel_reply* reply,
                              corbel_site site) {
  (void)argument, (void)bytes;
  int64_t of_workers = 0;
  int64_t of_gpus = -1;
  corbel_gpu_reduction sum = {CORBEL_INT64, CORBEL_MULTIPLY, &of_gpus};
  void* const arguments[] = {NULL, &sum};
  corbel_hybrid_loop loop = {sizeof loop, share, 40, on_workers, NULL, &of_workers, kernel_of_loop(), arguments};
  EXPECT(CORBEL_BAD_ARGUMENT, corbel_forall_hybrid(&loop, site));
  sum.op = CORBEL_ADD;
  loop.cpu_share = 101;
  EXPECT(CORBEL_BAD_ARGUMENT, corbel_forall_hybrid(&loop, site));
  loop.cpu_share = 40;
  EXPECT(CORBEL_OK, corbel_forall_hybrid(&loop, site));
  if (of_workers == 0 || of_gpus == 0) return corbel_fail(1, "a party had no indices", NULL, 0);
  of_gpus += of_workers;
  return corbel_reply_write(reply, &of_gpus, sizeof of_gpus);
}

static corbel_status add_reply(void* total, int locale, const void* data, size_t bytes) {
  (void)locale;
  int64_t part = 0;
  for (size_t at = 0; at < bytes; ++at) ((char*)&part)[at] = ((const char*)data)[at];
  *(int64_t*)total += part;
  return CORBEL_OK;
}

static int run(void) {
  const corbel_range all = {0, 1000};
  const int64_t last = 999;
  corbel_domain space;
  corbel_array items;
  int64_t total = 0;
  int64_t element = 0;
  EXPECT(CORBEL_OK, corbel_domain_block(&space, 1, &all));
  EXPECT(CORBEL_OK, corbel_array_create(&items, &space, 8, NULL, corbel_site_named(CORBEL_SITE, "items")));
  EXPECT(CORBEL_BAD_STATE, corbel_gpu_release(items, CORBEL_SITE));
  EXPECT(CORBEL_OK, corbel_gpu_reside(items, CORBEL_SITE));
  EXPECT(CORBEL_BAD_STATE, corbel_gpu_reside(items, CORBEL_SITE));

  const corbel_array_use use = {corbel_gpu_operand_array(items), CORBEL_INOUT, NULL};
  const corbel_domain_loop loop = {sizeof loop, &space, &use, 1, NULL, 0, NULL, on_owner, add_reply, &total};
  for (int round = 0; round < 2; ++round) EXPECT(CORBEL_OK, corbel_forall_domain(&loop, CORBEL_SITE));
  EXPECT(CORBEL_BAD_STATE, corbel_array_get(&element, &items, NULL, &last, 1, CORBEL_SITE));
  EXPECT(CORBEL_BAD_ARGUMENT, corbel_forall_hybrid(NULL, CORBEL_SITE));

  EXPECT(CORBEL_OK, corbel_gpu_release(items, CORBEL_SITE));
  EXPECT(CORBEL_OK, corbel_array_get(&element, &items, NULL, &last, 1, CORBEL_SITE));
  EXPECT(CORBEL_OK, corbel_array_destroy(items, CORBEL_SITE));
  return element == 2 * last && total == 3 * last * 500 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(void) {
  EXPECT(CORBEL_OK, corbel_init());
  const int status = corbel_here() == 0 ? run() : EXIT_SUCCESS;
  EXPECT(CORBEL_OK, corbel_finalize());
  return status;
}
