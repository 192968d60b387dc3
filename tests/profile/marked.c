/* A statement as a compiler would mark it. */
#include <corbel/corbel.h>

void marked_in_c(void (*work)(void));

void marked_in_c(void (*work)(void)) {
  const corbel_site total = corbel_site_at("sum.chpl", 3, "total");
  const corbel_site inputs[] = {corbel_site_at("sum.chpl", 2, "step"), NULL};
  corbel_statement mark;
  corbel_statement_begin(&mark, &total, 1, inputs, 2, corbel_site_at("sum.chpl", 7, NULL));
  if (__atomic_load_n(corbel_profiling(), __ATOMIC_RELAXED)) work();
  corbel_statement_end(&mark);
}
