/* A job for the tools to look at, and the one that made the samples. Each locale leaks a block and keeps one, and
 * locale 0 fills an array, reads from another locale, says "ready", and ends when its input does. */
#include <corbel/corbel.h>
#include <stdio.h>

#define MUST(call) \
  if ((call) != CORBEL_OK) corbel_abort(fprintf(stderr, "line %d: %s\n", __LINE__, corbel_last_error()->message) != 0)

static corbel_status leak(const void* argument, size_t bytes, corbel_reply* reply) {
  (void)argument, (void)bytes, (void)reply;
  corbel_keep(corbel_allocate_or_null(50, corbel_site_at("model.src", 10, "table")));
  void* block = NULL;
  return corbel_allocate(&block, 1000, corbel_site_at("model.src", 11, "buffer"));
}

static corbel_status fill(const void* argument, size_t bytes, const corbel_range* chunk, const corbel_view* views,
                          corbel_site site) {
  (void)argument, (void)bytes, (void)site;
  volatile int64_t* const cells = views[0].base;
  for (int64_t i = chunk->first; i < chunk->last; ++i) {
    for (int step = 0; step < 100000; ++step) cells[i] += 1;
  }
  return CORBEL_OK;
}

static corbel_status read_input(void* nothing) {
  (void)nothing;
  puts("ready");
  fflush(stdout);
  while (getchar() != EOF) continue;
  return CORBEL_OK;
}

static void run(void) {
  const corbel_range indices = {0, 1000};
  const int64_t last = 999;
  int64_t value = 0;
  corbel_domain domain;
  corbel_array_use use = {.intent = CORBEL_INOUT};
  MUST(corbel_coforall_locales(leak, NULL, 0, NULL, NULL, CORBEL_SITE));
  MUST(corbel_domain_block(&domain, 1, &indices));
  MUST(corbel_array_create(&use.array, &domain, sizeof value, NULL, corbel_site_at("model.src", 20, "grid")));
  const corbel_domain_loop loop = {.size = sizeof loop, .domain = &domain, .uses = &use, .use_count = 1, .body = fill};
  MUST(corbel_forall_domain(&loop, corbel_site_at("model.src", 21, "")));
  MUST(corbel_array_get(&value, &use.array, NULL, &last, 1, corbel_site_at("model.src", 22, "")));
  if (value != 100000) corbel_abort(1);
  MUST(corbel_blocking(read_input, NULL, CORBEL_SITE));
  MUST(corbel_array_destroy(use.array, CORBEL_SITE));
}

int main(void) {
  MUST(corbel_set_option("workers", "1"));
  MUST(corbel_init());
  if (corbel_here() == 0) run();
  return corbel_finalize() != CORBEL_OK;
}
