/* Clauses of the headers' contracts that only a C caller meets, since the C++ headers cannot make these mistakes. */
#include <corbel/corbel.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (void)printf("line %d: %s\n", __LINE__, #condition))

static corbel_status bare_failure(void* argument) {
  (void)argument;
  return 7;
}

static corbel_status idle_index(void* context, int64_t index) {
  (void)context, (void)index;
  return CORBEL_OK;
}

static corbel_status idle_body(const void* argument, size_t bytes, corbel_reply* reply) {
  (void)argument, (void)bytes;
  EXPECT(corbel_reply_write(reply, NULL, 1) == CORBEL_BAD_ARGUMENT);
  return CORBEL_OK;
}

static corbel_status idle_chunk(const void* argument, size_t bytes, const corbel_range* chunk, const corbel_view* views,
                                corbel_site site) {
  (void)argument, (void)bytes, (void)chunk, (void)views, (void)site;
  return CORBEL_OK;
}

static corbel_status count_reply(void* context, int locale, const void* data, size_t bytes) {
  (void)locale, (void)data, (void)bytes;
  ++*(int*)context;
  return CORBEL_OK;
}

static void count_release(void* count) { ++*(int*)count; }

static void errors(void) {
  int released = 0;
  EXPECT(corbel_fail(CORBEL_OK, "none", NULL, 0) == CORBEL_OK && corbel_last_error() == NULL);
  corbel_error_attach(&released, count_release);
  EXPECT(released == 1);

  corbel_scope scope;
  EXPECT(corbel_scope_open(&scope) == CORBEL_OK && corbel_begin(&scope, bare_failure, NULL, 0, NULL) == CORBEL_OK);
  EXPECT(corbel_scope_join(&scope, NULL) == 7 && strstr(corbel_last_error()->message, "status 7") != NULL);
  corbel_error_attach(&released, count_release);
  EXPECT(released == 1);
  corbel_error_attach(NULL, NULL);
  EXPECT(released == 2);
}

static void tasks_and_loops(void) {
  corbel_scope scope;
  EXPECT(corbel_scope_open(NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_scope_open(&scope) == CORBEL_OK);
  EXPECT(corbel_begin(&scope, NULL, NULL, 0, NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_begin(&scope, bare_failure, NULL, 8, NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_scope_join(&scope, NULL) == CORBEL_OK);
  EXPECT(corbel_blocking(NULL, NULL, NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_coforall(-1, idle_index, NULL, NULL) == CORBEL_OK);
  EXPECT(corbel_coforall(INT64_MAX, idle_index, NULL, NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_forall(0, 1, NULL, NULL, NULL) == CORBEL_BAD_ARGUMENT);
  const corbel_loop without_size = {.last = 10};
  EXPECT(corbel_loop_parts(&without_size) == 0);
}

static void remote_calls(void) {
  int replies = 0;
  EXPECT(corbel_on(0, idle_body, NULL, 8, NULL, NULL, NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_coforall_locales(idle_body, NULL, 0, count_reply, &replies, NULL) == CORBEL_OK && replies == 0);
  EXPECT(corbel_local_only(NULL, NULL, NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_aggregator_flush(NULL) == CORBEL_BAD_ARGUMENT);
}

static corbel_status while_forbidden(void* array) {
  corbel_status state = CORBEL_OK;
  EXPECT(corbel_on(1, idle_body, NULL, 0, NULL, NULL, NULL) == CORBEL_BAD_STATE);
  EXPECT(corbel_state_of(1, &state, NULL) == CORBEL_BAD_STATE);
  return corbel_array_destroy(*(const corbel_array*)array, NULL);
}

static void arrays(void) {
  const corbel_range indices = {0, 10};
  const corbel_domain never_made = {0};
  corbel_domain domain;
  corbel_array_use use = {.intent = 0};
  EXPECT(corbel_domain_slice(&domain, &never_made, &indices, NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_domain_block(&domain, 1, &indices) == CORBEL_OK);
  EXPECT(corbel_array_create(&use.array, &domain, 0, NULL, NULL) == CORBEL_BAD_ARGUMENT);
  EXPECT(corbel_array_create(&use.array, &domain, 8, NULL, NULL) == CORBEL_OK);
  const corbel_domain_loop loop = {
      .size = sizeof loop, .domain = &domain, .uses = &use, .use_count = 1, .body = idle_chunk};
  EXPECT(corbel_forall_domain(&loop, NULL) == CORBEL_BAD_ARGUMENT);
  if (corbel_num_locales() > 1) EXPECT(corbel_local_only(while_forbidden, &use.array, NULL) == CORBEL_BAD_STATE);
  EXPECT(corbel_array_destroy(use.array, NULL) == CORBEL_OK);
}

/* As from a program that was compiled with a later header, in which each struct has one more field. */
static void newer_structs(void) {
  const corbel_range indices = {0, 10};
  corbel_domain domain;
  EXPECT(corbel_domain_block(&domain, 1, &indices) == CORBEL_OK);
  for (int64_t added = 0; added <= 1; ++added) {
    const corbel_status expected = added == 0 ? CORBEL_OK : CORBEL_BAD_ARGUMENT;
#define NEWER(type, name, ...) \
  const struct {               \
    type known;                \
    int64_t unknown;           \
  } name = {{.size = sizeof name, __VA_ARGS__}, added} /* NOLINT(bugprone-macro-parentheses): it is declared here */
    NEWER(corbel_loop, loop, .last = 10);
    EXPECT((corbel_loop_parts(&loop.known) == 0) == added);
    NEWER(corbel_distribution, how, .kind = CORBEL_CYCLIC);
    corbel_domain dealt;
    EXPECT(corbel_domain_make(&dealt, 1, &indices, &how.known, NULL) == expected);
    NEWER(corbel_domain_loop, over_domain, .domain = &domain, .body = idle_chunk);
    EXPECT(corbel_forall_domain(&over_domain.known, NULL) == expected);
    NEWER(corbel_reduction, sum, .type = CORBEL_INT32, .op = CORBEL_ADD);
    const int alone = 0;
    int32_t value = 1;
    corbel_team team;
    EXPECT(corbel_team_create(&team, &alone, 1, NULL) == CORBEL_OK);
    EXPECT(corbel_team_all_reduce(team, &value, &value, 1, &sum.known, NULL) == expected);
    EXPECT(corbel_team_destroy(team, NULL) == CORBEL_OK);
  }
}

static corbel_status finalize_in_a_task(void* context, int64_t index) {
  (void)context, (void)index;
  return corbel_finalize();
}

static void job(void) {
  EXPECT(corbel_init() == CORBEL_BAD_STATE);
  EXPECT(corbel_set_option("workers", "1") == CORBEL_BAD_STATE);
  EXPECT(corbel_coforall(1, finalize_in_a_task, NULL, NULL) == CORBEL_BAD_STATE);
}

int main(void) {
  if (corbel_init() != CORBEL_OK) return 1;
  if (corbel_here() == 0) {
    errors();
    tasks_and_loops();
    remote_calls();
    arrays();
    newer_structs();
    job();
  }
  return corbel_finalize() != CORBEL_OK;
}
