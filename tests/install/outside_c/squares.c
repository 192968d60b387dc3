/* A user's C program, built against the installed tree. Ten tasks each square a number; it prints their sum, 285. */
#include <corbel/corbel.h>
#include <stdio.h>
#include <stdlib.h>

enum { count = 10 };

static void check(corbel_status status) {
  if (status == CORBEL_OK) return;
  fprintf(stderr, "%s\n", corbel_last_error()->message);
  exit(1);
}

static corbel_status square(void* argument) {
  int* const number = *(int**)argument;
  *number *= *number;
  return CORBEL_OK;
}

static int sum_of_squares(void) {
  void* block = NULL;
  check(corbel_allocate(&block, count * sizeof(int), CORBEL_SITE));
  int* const numbers = block;

  corbel_scope tasks;
  check(corbel_scope_open(&tasks));
  for (int i = 0; i < count; ++i) {
    int* const number = &numbers[i];
    *number = i;
    check(corbel_begin(&tasks, square, &number, sizeof number, CORBEL_SITE));
  }
  check(corbel_scope_join(&tasks, CORBEL_SITE));

  int sum = 0;
  for (int i = 0; i < count; ++i) sum += numbers[i];
  corbel_deallocate(block);
  return sum;
}

int main(void) {
  check(corbel_init());
  if (corbel_here() == 0) printf("%d\n", sum_of_squares());
  check(corbel_finalize());
  return 0;
}
