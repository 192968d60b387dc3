/* Teams of locales, and their collective calls. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_TEAM_H
#define CORBEL_ABI_TEAM_H

#include "comm.h"
#include "site.h"
#include "status.h"

/* A set of locales that make collective calls together. The handle is a plain value, the same on every member. */
typedef struct corbel_team {
  uint64_t opaque;
} corbel_team;

/* The team of all locales. From any thread; never blocks. */
CORBEL_API corbel_team corbel_world(void) CORBEL_NOEXCEPT;

/* Returns when one task on each member has called it. What any of them did before is then visible to all.
 * Blocks the calling task, not its worker. From any thread. Fails with CORBEL_BAD_ARGUMENT for an unknown team, and
 * with CORBEL_BAD_STATE if another task of this locale is in the team's barrier. */
CORBEL_API corbel_status corbel_team_barrier(corbel_team team, corbel_site site) CORBEL_NOEXCEPT;

#endif
