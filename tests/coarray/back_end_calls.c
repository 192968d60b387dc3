/* abi/call_site.h, abi/mapping.h and abi/ending.h, on two locales. The argument is the transport. */
#include <corbel/corbel.h>
#include <stdio.h>
#include <string.h>

static void expect_at(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "locale %d: line %d does not hold\n", corbel_here(), line);
  corbel_abort(1);
}
#define EXPECT(condition) expect_at(condition, __LINE__)

/* Volatile, so that each call stays a call. */
static corbel_site site_of_caller(void) { return corbel_site_of_call(__builtin_return_address(0)); }
static corbel_site (*volatile caller)(void) = site_of_caller;

static void check_sites(void) {
  for (int round = 0; round < 2; ++round) {
    const corbel_site site = caller();
    EXPECT(corbel_site_line(site) == __LINE__ - 1);
    EXPECT(strstr(corbel_site_file(site), "back_end_calls.c") != NULL);
  }
  int local = 0;
  EXPECT(corbel_site_of_call(&local) == NULL);
  EXPECT(corbel_site_of_call(NULL) == NULL);
  EXPECT(corbel_site_line(NULL) == 0 && strcmp(corbel_site_file(NULL), "(unknown)") == 0);
}

static void check_mapping(corbel_gptr own, corbel_gptr other, int shares_memory) {
  void* address = NULL;
  EXPECT(corbel_map(own, sizeof(int), &address, NULL) == CORBEL_OK && address == corbel_gptr_local(own));
  EXPECT(corbel_map(other, sizeof(int), &address, NULL) == CORBEL_OK && (address != NULL) == shares_memory);
  if (address != NULL) EXPECT(*(const int*)address == 1 - corbel_here());
  const corbel_gptr stack = corbel_gptr_on(1 - corbel_here(), (uintptr_t)&address);
  EXPECT(corbel_map(stack, 1, &address, NULL) == CORBEL_OK && address == NULL);
  EXPECT(corbel_map(own, SIZE_MAX, &address, NULL) == CORBEL_BAD_ADDRESS);
  EXPECT(corbel_map((corbel_gptr){0, 0}, 1, &address, NULL) == CORBEL_BAD_ADDRESS);
  EXPECT(corbel_map(own, 1, NULL, NULL) == CORBEL_BAD_ARGUMENT);
}

/* Locale 1 writes to this block late, so locale 0 sees the value only if its cleaning waits for that. */
static void free_block(void* block) {
  EXPECT(*(const int*)block == (corbel_here() == 0 ? 7 : 1));
  corbel_deallocate(block);
}

int main(int argc, char** argv) {
  check_sites();
  EXPECT(argc == 2 && corbel_init() == CORBEL_OK);
  void* block = NULL;
  EXPECT(corbel_allocate(&block, sizeof(int), CORBEL_SITE) == CORBEL_OK);
  *(int*)block = corbel_here();
  const corbel_gptr own = corbel_to_global(block);
  corbel_gptr all[2];
  EXPECT(corbel_team_all_gather(corbel_world(), all, NULL, &own, sizeof own, NULL) == CORBEL_OK);
  check_mapping(own, all[1 - corbel_here()], strcmp(argv[1], "ofi") != 0);
  EXPECT(corbel_team_barrier(corbel_world(), NULL) == CORBEL_OK);

  if (corbel_here() == 1) {
    const int late = 7;
    corbel_sleep(50000000);
    EXPECT(corbel_put(all[0], &late, sizeof late, NULL) == CORBEL_OK);
  }
  EXPECT(corbel_finalize_with(free_block, block) == CORBEL_OK);
  return 0;
}
