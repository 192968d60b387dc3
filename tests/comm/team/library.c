/* A remote body in a library, which a scenario loads on some locales only. */
#include <corbel/corbel.h>

static corbel_status meet(const void* argument, size_t bytes, corbel_reply* reply) {
  (void)argument, (void)bytes, (void)reply;
  return corbel_team_barrier(corbel_world(), CORBEL_SITE);
}

__attribute__((visibility("default"))) const corbel_remote_fn barrier_body = meet;
