/* The C ABI, as a compiler would call it: a sieve over a distributed array, with a count that all locales add to.
 *
 *   corbel run -n 4 primes */
#include <corbel/corbel.h>
#include <inttypes.h>
#include <stdio.h>

enum { limit = 1000000 };

/* A loop's body gets a chunk of indices that this locale owns, and a view of each array. */
static corbel_status sieve(const void* argument, size_t bytes, const corbel_range* chunk, const corbel_view* views,
                           corbel_site site) {
  (void)bytes, (void)site;
  char* const is_prime = views[0].base;
  for (int64_t factor = 2; factor * factor < chunk->last; ++factor) {
    const int64_t times = (chunk->first + factor - 1) / factor;
    for (int64_t n = factor * (times > factor ? times : factor); n < chunk->last; n += factor) is_prime[n] = 0;
  }
  int64_t found = 0;
  for (int64_t n = chunk->first; n < chunk->last; ++n) found += is_prime[n];
  return corbel_fetch_add(*(const corbel_gptr*)argument, CORBEL_INT64, &found, NULL, CORBEL_SITE);
}

static corbel_status count_primes(int64_t* count) {
  const corbel_range numbers = {2, limit};
  corbel_domain domain;
  corbel_status status = corbel_domain_block(&domain, 1, &numbers);
  if (status != CORBEL_OK) return status;

  const char yes = 1;
  corbel_array_use use = {.intent = CORBEL_INOUT};
  status = corbel_array_create(&use.array, &domain, sizeof yes, &yes, corbel_site_named(CORBEL_SITE, "is_prime"));
  if (status != CORBEL_OK) return status;

  const corbel_gptr total = corbel_to_global(count);
  const corbel_domain_loop loop = {.size = sizeof loop,
                                   .domain = &domain,
                                   .uses = &use,
                                   .use_count = 1,
                                   .body = sieve,
                                   .argument = &total,
                                   .argument_bytes = sizeof total};
  status = corbel_forall_domain(&loop, CORBEL_SITE);

  const corbel_status destroyed = corbel_array_destroy(use.array, CORBEL_SITE);
  return status != CORBEL_OK ? status : destroyed;
}

static int complain(void) {
  const corbel_error* const error = corbel_last_error();
  fprintf(stderr, "primes: %s\n", error != NULL ? error->message : "out of memory");
  return 1;
}

int main(void) {
  if (corbel_init() != CORBEL_OK) return complain();
  int exit_status = 0;
  if (corbel_here() == 0) {
    int64_t count = 0;
    if (count_primes(&count) == CORBEL_OK) {
      printf("%" PRId64 " primes below %d\n", count, limit);
    } else {
      exit_status = complain();
    }
  }
  /* The other locales serve locale 0's loop in here. */
  return corbel_finalize() == CORBEL_OK ? exit_status : complain();
}
