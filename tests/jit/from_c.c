/* A loop as a compiler would lower it: a general version in C, and the text of the same body. It prints the sum of the
 * result, and the version that ran. With an argument, the general version is said to check its accesses. */
#include <corbel/corbel.h>
#include <stdio.h>
#include <stdlib.h>

enum { length = 1000 };

struct closure {
  corbel_kernel kernel;
  double* y;
  corbel_constant_array coefficients;
  int general_chunks;
};

static corbel_status run_chunk(void* context, int64_t first, int64_t last) {
  struct closure* shared = context;
  corbel_view y = {.base = shared->y};
  void* const arguments[] = {&y, &shared->coefficients};
  const corbel_chunk chunk = {.indices = {{first, last}}, .repeats = 1};
  const corbel_kernel_code code = corbel_kernel_find(shared->kernel, &chunk, arguments, 0);
  if (code != NULL) {
    code(&chunk, arguments);
    return CORBEL_OK;
  }
  const double* c = shared->coefficients.data;
  for (int64_t i = first; i < last; ++i) {
    for (int64_t k = 0; k < shared->coefficients.count; ++k) shared->y[i] = shared->y[i] * (double)i + c[k];
  }
  /* Relaxed: it is read after the loop's join. */
  __atomic_fetch_add(&shared->general_chunks, 1, __ATOMIC_RELAXED);
  return CORBEL_OK;
}

static void require(corbel_status status) {
  if (status == CORBEL_OK) return;
  fprintf(stderr, "%s\n", corbel_last_error()->message);
  exit(1);
}

int main(int argc, char** argv) {
  (void)argv;
  static double y[length];
  static const double coefficients[] = {2, 1};
  static const corbel_kernel_item items[] = {{CORBEL_KERNEL_VIEW, 1, "double", sizeof(double), 0},
                                             {CORBEL_KERNEL_CONSTANT_ARRAY, 0, "double", sizeof(double), 0}};
  const corbel_kernel_source source = {.size = sizeof source,
                                       .text =
                                           "(int64_t i, auto y, auto c) {  // Horner's rule\n"
                                           "  for (int64_t k = 0; k < c.size(); ++k) y(i) = y(i) * (double)i + c[k];\n"
                                           "}",
                                       .file = "model.lang",
                                       .line = 12,
                                       .rank = 1,
                                       .items = items,
                                       .item_count = 2,
                                       .flags = argc > 1 ? CORBEL_KERNEL_CHECKED : 0};
  struct closure shared = {NULL, y, {coefficients, 2}, 0};
  require(corbel_kernel_create(&shared.kernel, &source));
  require(corbel_init());
  require(corbel_forall(0, length, run_chunk, &shared, CORBEL_SITE));
  double sum = 0;
  for (int i = 0; i < length; ++i) sum += y[i];
  printf("%.0f %s\n", sum, shared.general_chunks == 0 ? "specialised" : "general");
  require(corbel_finalize());
  return 0;
}
