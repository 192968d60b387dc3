/* Whole jobs in which every locale runs main, for job_test.cpp to start. The first argument picks one. */
#include <corbel/corbel.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(long got, long wanted, int line) {
  if (got == wanted) return;
  const corbel_error* const last = corbel_last_error();
  fprintf(stderr, "locale %d, line %d: %ld instead of %ld; %s\n", corbel_here(), line, got, wanted,
          last ? last->message : "");
  exit(1);
}
#define EXPECT(got, wanted) expect(got, wanted, __LINE__)
#define OK(call) EXPECT(call, CORBEL_OK)

static const corbel_reduction sum = {sizeof sum, CORBEL_INT32, CORBEL_ADD, NULL, NULL, 0, 0};

static int total(corbel_team team, int value) {
  OK(corbel_team_all_reduce(team, &value, &value, 1, &sum, CORBEL_SITE));
  return value;
}

static int is_last(void) { return corbel_here() == corbel_num_locales() - 1; }

/* Ranks go round the hosts. Only `amount` bytes from each root in turn, or from each member, are payload. */
static void move(const char* how, size_t amount) {
  const int locales = corbel_num_locales();
  int* const list = calloc((size_t)locales, sizeof(int));
  char* const data = calloc((size_t)locales, amount);
  for (int rank = 0; rank < locales; ++rank) list[rank] = rank * 5 % locales;
  corbel_team team;
  OK(corbel_team_create(&team, list, locales, CORBEL_SITE));
  if (strcmp(how, "broadcast") == 0) {
    for (int root = 0; root < locales; ++root) OK(corbel_team_broadcast(team, data, amount, root, CORBEL_SITE));
  } else if (strcmp(how, "all_gather") == 0) {
    const char* const own = data + (size_t)corbel_team_rank_of(team, corbel_here()) * amount;
    OK(corbel_team_all_gather(team, data, NULL, own, amount, CORBEL_SITE));
  } else if (strcmp(how, "reduce") == 0) {
    OK(corbel_team_reduce(team, data, data, amount / sizeof(int32_t), &sum, 0, CORBEL_SITE));
  } else {
    OK(corbel_team_all_reduce(team, data, data, amount / sizeof(int32_t), &sum, CORBEL_SITE));
  }
  OK(corbel_team_destroy(team, CORBEL_SITE));
  free(data);
  free(list);
}

static corbel_status do_nothing(const void* argument, size_t bytes, corbel_reply* reply) {
  (void)argument, (void)bytes, (void)reply;
  return CORBEL_OK;
}

static void spread(void) {
  OK(corbel_coforall_locales(do_nothing, NULL, 0, NULL, NULL, CORBEL_SITE));
  OK(corbel_team_barrier(corbel_world(), CORBEL_SITE));
}

/* Each round has one late member, so the others go to sleep, or are just about to. */
static void rounds(void) {
  const int locales = corbel_num_locales();
  for (int round = 0; round < 100; ++round) {
    if (round * 7 % locales == corbel_here()) corbel_sleep(round % 10 * 60000L);
    EXPECT(total(corbel_world(), round + corbel_here()), round * locales + locales * (locales - 1) / 2);
  }
}

static atomic_int was_called;

static corbel_status note_call(const void* argument, size_t bytes, corbel_reply* reply) {
  (void)argument, (void)bytes, (void)reply;
  was_called = 1;
  return CORBEL_OK;
}

/* Locale 0's progress thread runs a handler first, and must not then pass for a thread of the program's. */
static void finalize_early(void) {
  if (is_last()) {
    OK(corbel_fast_on(0, note_call, NULL, 0, NULL, NULL, CORBEL_SITE));
    return;
  }
  while (corbel_here() == 0 && !was_called) sched_yield();
  for (int round = 0; round < 3; ++round) EXPECT(corbel_team_barrier(corbel_world(), CORBEL_SITE), CORBEL_STOPPED);
  if (corbel_here() == 0) puts(corbel_last_error()->message);
}

static corbel_status linger(void* argument) {
  (void)argument;
  corbel_sleep(100000000L);
  return CORBEL_OK;
}

/* One locale finalizes and the rest stop, so only stand-ins can ask for it. When they are first reminded, locale 0
 * still has a task that might bring it. */
static void finalize_among_stopped(void) {
  if (corbel_here() == corbel_num_locales() - 2) return;
  if (corbel_here() != 0) {
    OK(corbel_publish_state(CORBEL_STOPPED));
    return;
  }
  /* The first meeting is by messages, and the second in shared memory. */
  for (int round = 0; round < 2; ++round) {
    corbel_scope tasks;
    OK(corbel_scope_open(&tasks));
    OK(corbel_begin(&tasks, linger, NULL, 0, CORBEL_SITE));
    EXPECT(corbel_team_barrier(corbel_world(), CORBEL_SITE), CORBEL_STOPPED);
    OK(corbel_scope_join(&tasks, CORBEL_SITE));
  }
}

static void call_what_one_lacks(const char* path) {
  void* const library = is_last() ? NULL : dlopen(path, RTLD_NOW);
  EXPECT(library == NULL, is_last());
  /* On another team than the bodies', since a body may start before a main task has left this call. */
  corbel_team others;
  OK(corbel_team_split(&others, corbel_world(), 0, 0, CORBEL_SITE));
  OK(corbel_team_destroy(others, CORBEL_SITE));
  if (corbel_here() != 0) return;
  const corbel_remote_fn* const body = dlsym(library, "barrier_body");
  EXPECT(corbel_coforall_locales(*body, NULL, 0, NULL, NULL, CORBEL_SITE), CORBEL_BAD_ARGUMENT);
  puts(corbel_last_error()->message);
}

/* As a coarray program goes on after `fail image`: locale 0 fails, and later the last one stops. */
static void survive(void) {
  const int locales = corbel_num_locales();
  corbel_team_blocks blocks;
  OK(corbel_team_allocate(&blocks, corbel_world(), sizeof(int32_t), 16, CORBEL_SITE));
  if (corbel_here() == 0) {
    EXPECT(corbel_publish_state(CORBEL_OK), CORBEL_BAD_ARGUMENT);
    OK(corbel_publish_state(CORBEL_FAILED));
    EXPECT(corbel_publish_state(CORBEL_STOPPED), CORBEL_BAD_STATE);
    EXPECT(corbel_team_barrier(corbel_world(), CORBEL_SITE), CORBEL_FAILED);
    return;
  }
  for (int32_t round = 1; round <= 10; ++round) {
    const int32_t one = 1;
    int32_t arrivals = 0;
    OK(corbel_fetch_add(corbel_team_blocks_at(blocks, 0), CORBEL_INT32, &one, NULL, CORBEL_SITE));
    EXPECT(corbel_team_barrier(corbel_world(), CORBEL_SITE), CORBEL_FAILED);
    OK(corbel_get(&arrivals, corbel_team_blocks_at(blocks, 0), sizeof arrivals, CORBEL_SITE));
    EXPECT(arrivals >= round * (locales - 1), 1);
  }
  int* const alive = calloc((size_t)locales, sizeof(int));
  int count = 0;
  for (int locale = 0; locale < locales; ++locale) {
    corbel_status state = 1;
    OK(corbel_state_of(locale, &state, CORBEL_SITE));
    EXPECT(state, locale == 0 ? CORBEL_FAILED : CORBEL_OK);
    if (state == CORBEL_OK) alive[count++] = locale;
  }
  corbel_team team;
  OK(corbel_team_create(&team, alive, count, CORBEL_SITE));
  free(alive);
  EXPECT(total(team, 1), locales - 1);
  OK(corbel_team_destroy(team, CORBEL_SITE));
  EXPECT(corbel_team_deallocate(corbel_world(), blocks, CORBEL_SITE), CORBEL_FAILED);
  if (is_last()) {
    OK(corbel_publish_state(CORBEL_STOPPED));
  } else {
    EXPECT(corbel_team_barrier(corbel_world(), CORBEL_SITE), CORBEL_STOPPED);
  }
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  OK(corbel_init());
  if (argc > 2 && strcmp(argv[1], "library") == 0) {
    call_what_one_lacks(argv[2]);
  } else if (argc > 2) {
    move(argv[1], strtoul(argv[2], NULL, 10));
  } else if (strcmp(argv[1], "spread") == 0) {
    spread();
  } else if (strcmp(argv[1], "finalize-among-stopped") == 0) {
    finalize_among_stopped();
  } else if (strcmp(argv[1], "rounds") == 0) {
    rounds();
  } else if (strcmp(argv[1], "finalize") == 0) {
    finalize_early();
  } else {
    survive();
  }
  OK(corbel_finalize());
  return 0;
}
