/* Teams of locales, and their collective calls. Include <corbel/corbel.h> instead of this file.
 *
 * A collective call is made by one task on each member, from any thread, and in the same order on all. It blocks that
 * task, not its worker, and returns on no member before all have begun it. Calls on different teams may run at the same
 * time. Buffers may be any memory of the caller's locale, and may be null where their size is zero.
 *
 * Each collective call may fail in these ways on the caller alone, and then does not count as made:
 *   CORBEL_BAD_ARGUMENT  The caller's locale is not a member of a team with that handle.
 *   CORBEL_BAD_STATE     Another of its tasks is in a collective call on the team, or it may not communicate.
 *
 * It may fail in these ways on every member alike. Results are then unspecified, and the team can still be used:
 *   CORBEL_BAD_ARGUMENT  A member gave a bad argument, or two differ in call, size, root, type or operation.
 *   CORBEL_NO_MEMORY     A member lacks memory.
 *   CORBEL_STOPPED       A member has published that state, or has called corbel_finalize instead.
 *   CORBEL_FAILED        A member has published that state, and none has stopped.
 *   CORBEL_ABANDONED     On a member, the body of the corbel_coforall_locales that makes the call has failed instead.
 * All other members have then begun the call, so it still was a barrier among them. */
#ifndef CORBEL_ABI_TEAM_H
#define CORBEL_ABI_TEAM_H

#include "comm.h"
#include "number.h"
#include "site.h"
#include "status.h"

/* Locales in an order. A member's place in it, from 0, is its rank. The handle is a plain value, the same on every
 * member, and never names another team. Zero is no team. */
typedef struct corbel_team {
  uint64_t opaque;
} corbel_team;

/* The team of all locales, in which a rank is the locale's number. From any thread; never blocks. */
CORBEL_API corbel_team corbel_world(void) CORBEL_NOEXCEPT;

/* Makes the team of `count` locales in the given order. Collective over those locales alone, which all give the same
 * list. Once it has returned on one member, the handle is valid on all. On failure `*made` is zero.
 * Fails on the caller alone with CORBEL_BAD_ARGUMENT if the list lacks it, repeats a locale or names an unknown one. */
CORBEL_API corbel_status corbel_team_create(corbel_team* made, const int* locales, int count,
                                            corbel_site site) CORBEL_NOEXCEPT;

/* Makes one team of the members that give each `colour`, ranked by `key` and then by their ranks in `team`. A member
 * with a negative colour gets no team. Collective over `team`; otherwise as corbel_team_create. */
CORBEL_API corbel_status corbel_team_split(corbel_team* made, corbel_team team, int64_t colour, int64_t key,
                                           corbel_site site) CORBEL_NOEXCEPT;

/* Collective. Teams that were split from it live on, and so does the team itself if the call fails.
 * Fails with CORBEL_BAD_ARGUMENT for the world, and while the team has blocks from corbel_team_allocate. */
CORBEL_API corbel_status corbel_team_destroy(corbel_team team, corbel_site site) CORBEL_NOEXCEPT;

/* The number of members, the rank of a locale, and the locale at a rank. Each gives -1 if there is none, or if the
 * caller's locale is not a member of a team with that handle. From any thread; they never block or communicate. */
CORBEL_API int corbel_team_size(corbel_team team) CORBEL_NOEXCEPT;
CORBEL_API int corbel_team_rank_of(corbel_team team, int locale) CORBEL_NOEXCEPT;
CORBEL_API int corbel_team_locale_at(corbel_team team, int rank) CORBEL_NOEXCEPT;

/* Collective. What any member did before it is then visible to all. It begins with corbel_fence, whose failure is the
 * caller's alone. The other collective calls order blocking operations in the same way, but have no fence. */
CORBEL_API corbel_status corbel_team_barrier(corbel_team team, corbel_site site) CORBEL_NOEXCEPT;

/* Collective. Copies the `bytes` at `data` on the member of rank `root` to `data` on the others. */
CORBEL_API corbel_status corbel_team_broadcast(corbel_team team, void* data, size_t bytes, int root,
                                               corbel_site site) CORBEL_NOEXCEPT;

/* Replaces each of `count` elements of `left` by its combination with that of `right`. The two do not overlap, and an
 * element is aligned as in an array that starts at a multiple of 16. It runs on a task that made the collective call,
 * any number of times, and may block. If it fails, its member gets that error and the others CORBEL_ABANDONED. */
typedef corbel_status (*corbel_combine_fn)(void* context, void* left, const void* right, size_t count);

/* How elements are combined: by `combine`, or if that is null by `op` on `type`. It must be associative. */
typedef struct corbel_reduction {
  size_t size; /* of this struct */
  corbel_type type;
  corbel_op op; /* up to CORBEL_XOR */
  corbel_combine_fn combine;
  void* context;
  size_t element_bytes; /* for `combine` */
  int commutative;      /* for `combine`: if zero, `left` always stands for lower ranks than `right` */
} corbel_reduction;

/* Collective. Element i of `target` on the member of rank `root` becomes the combination of element i of every
 * member's `source`. The others' `target` is not used. `target` is `source`, or does not overlap it.
 * The same call gives the same bits in every run in which the ranks are divided among hosts in the same way. */
CORBEL_API corbel_status corbel_team_reduce(corbel_team team, void* target, const void* source, size_t count,
                                            const corbel_reduction* how, int root, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_team_reduce, but every member gets the result, with the same bits. */
CORBEL_API corbel_status corbel_team_all_reduce(corbel_team team, void* target, const void* source, size_t count,
                                                const corbel_reduction* how, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_team_reduce, but each member gets the combination of the ranks up to its own: with that for the first,
 * and without it for the second, which leaves the `target` of rank 0 as it was. */
CORBEL_API corbel_status corbel_team_inclusive_scan(corbel_team team, void* target, const void* source, size_t count,
                                                    const corbel_reduction* how, corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API corbel_status corbel_team_exclusive_scan(corbel_team team, void* target, const void* source, size_t count,
                                                    const corbel_reduction* how, corbel_site site) CORBEL_NOEXCEPT;

/* Collective. `target` on the member of rank `root` gets every member's `bytes` at `source`, end to end in the order of
 * the ranks. `sizes` has the bytes of each rank, or is null if all have as many as the root. The others' `target` and
 * `sizes` are not used. `source` is the caller's own part of `target`, or does not overlap that buffer. */
CORBEL_API corbel_status corbel_team_gather(corbel_team team, void* target, const size_t* sizes, const void* source,
                                            size_t bytes, int root, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_team_gather, with every member as a root. */
CORBEL_API corbel_status corbel_team_all_gather(corbel_team team, void* target, const size_t* sizes, const void* source,
                                                size_t bytes, corbel_site site) CORBEL_NOEXCEPT;

/* Collective. `source` holds `source_sizes[r]` bytes for each rank r, end to end in the order of the ranks, and
 * `target` likewise gets `target_sizes[r]` bytes from each. The buffers do not overlap. */
CORBEL_API corbel_status corbel_team_all_to_all(corbel_team team, void* target, const size_t* target_sizes,
                                                const void* source, const size_t* source_sizes,
                                                corbel_site site) CORBEL_NOEXCEPT;

/* One block on each member of a team. The handle is a plain value, the same on every member, and never names other
 * blocks. Zero is none. */
typedef struct corbel_team_blocks {
  uint64_t opaque;
} corbel_team_blocks;

/* Collective. Each member allocates as by corbel_allocate_zeroed; their `bytes` may differ. Once it has returned on one
 * member, the handle is valid on all. If it fails, no member keeps a block and `*made` is zero. */
CORBEL_API corbel_status corbel_team_allocate(corbel_team_blocks* made, corbel_team team, size_t bytes,
                                              size_t alignment, corbel_site site) CORBEL_NOEXCEPT;

/* The start of the block of the member of that rank. Null for a bad rank, or if the caller's locale has no blocks with
 * that handle. From any thread; it takes no lock and never communicates. */
CORBEL_API corbel_gptr corbel_team_blocks_at(corbel_team_blocks blocks, int rank) CORBEL_NOEXCEPT;

/* Collective over the team that allocated. No block is freed before all members have begun the call. The caller's block
 * is also freed if it fails with CORBEL_STOPPED or CORBEL_FAILED, unless its own locale has published that state. */
CORBEL_API corbel_status corbel_team_deallocate(corbel_team team, corbel_team_blocks blocks,
                                                corbel_site site) CORBEL_NOEXCEPT;

/* Says, once and for good, that this locale takes part in no more collective calls. `state` is CORBEL_STOPPED or
 * CORBEL_FAILED, and such calls then fail with it, here and on the other members. The locale goes on serving memory and
 * remote calls. It must keep a worker free, as it does by going on to corbel_finalize. From any thread; never blocks.
 * Fails with CORBEL_BAD_ARGUMENT for another state, and with CORBEL_BAD_STATE the second time. */
CORBEL_API corbel_status corbel_publish_state(corbel_status state) CORBEL_NOEXCEPT;

/* Stores in `*state` what `locale` has published, or CORBEL_OK. That locale's workers need not be free. Blocks the
 * calling task, not its worker. From any thread. Fails with CORBEL_BAD_ARGUMENT for a bad locale or a null `state`, and
 * with CORBEL_BAD_STATE for another locale where communication is forbidden. */
CORBEL_API corbel_status corbel_state_of(int locale, corbel_status* state, corbel_site site) CORBEL_NOEXCEPT;

#endif
