/* Domains: sets of indices, and the locale that owns each. Include <corbel/corbel.h> instead of this file.
 *
 * A box is given as one range for each dimension, and a point as one index for each. The last dimension varies fastest.
 * Every call may be made from any thread. One that reads a domain fails with CORBEL_BAD_ARGUMENT if that is null or was
 * never made.
 *
 * None communicates or blocks, with one exception. A list of locales or boundaries does not fit in a corbel_domain, so
 * it is kept until the job ends, and travels with arrays and loops. A locale that meets such a domain in another way
 * asks the maker for the list, once. */
#ifndef CORBEL_ABI_DOMAIN_H
#define CORBEL_ABI_DOMAIN_H

#include "site.h"
#include "status.h"

enum { CORBEL_MAX_RANK = 6 };

/* Half-open, and empty unless `last` is above `first`. */
typedef struct corbel_range {
  int64_t first;
  int64_t last;
} corbel_range;

/* A plain value: a copy means the same on every locale. */
typedef struct corbel_domain {
  uint64_t opaque[65];
} corbel_domain;

enum {
  /* All on the calling locale. */
  CORBEL_LOCAL = 1,
  /* The locales form a grid. Each dimension is cut into one run for each of them, of sizes that differ by one at most.
   */
  CORBEL_BLOCK = 2,
  /* The locales form a grid. Along each dimension, tiles are dealt to them in turn from the first index on. */
  CORBEL_CYCLIC = 3,
  /* Each tile goes to the locale that a function names. */
  CORBEL_TILED = 4,
  /* Each of the locales has every index. */
  CORBEL_REPLICATED = 5
};

/* A field that a kind does not use must be null or zero. Nothing here is used after the call that reads it. */
typedef struct corbel_distribution {
  size_t size; /* of this struct */
  int kind;
  /* Block, cyclic, replicated: different locales, which fill the grid in row-major order. Null for all. */
  int locale_count;
  const int* locales;
  /* Block, cyclic: how many locales each dimension has. Where that is 0, or if this is null, Corbel chooses so that the
   * parts are near to cubes. Without a 0 or a list of locales, the grid may leave out the job's last locales. */
  const int* grid;
  /* Block: where each run but the first begins, ascending; two may be equal. They stand dimension after dimension, and
   * `grid` must say how many runs each has. Null for even runs. */
  const int64_t* boundaries;
  /* Block: how far beyond its own indices each locale keeps copies, in each dimension. Null for no halo. */
  const int64_t* halo;
  /* With a halo: bit d is set if dimension d wraps round. Otherwise the halo beyond its ends keeps the array's fill. */
  unsigned periodic;
  /* Cyclic, tiled: the size of a tile in each dimension. Null for ones. */
  const int64_t* tile;
  /* Tiled: called once for each tile, which is numbered from 0 in each dimension. */
  corbel_status (*owner)(void* context, const int64_t* tile, int* locale);
  void* context;
} corbel_distribution;

/* Fails with CORBEL_BAD_ARGUMENT, and says why, for a rank outside 1 ... CORBEL_MAX_RANK, 2^63 indices or more, over
 * 2^24 tiles of a tiled domain, or a distribution that breaks the rules above; or with the status of `owner`. */
CORBEL_API corbel_status corbel_domain_make(corbel_domain* domain, int rank, const corbel_range* indices,
                                            const corbel_distribution* how, corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_domain_make, for CORBEL_BLOCK on all locales. */
CORBEL_API corbel_status corbel_domain_block(corbel_domain* domain, int rank,
                                             const corbel_range* indices) CORBEL_NOEXCEPT;

/* The indices of `whole` that are also in `indices`, with the owners that they have there. Unless `steps` is null, only
 * every `steps[d]`-th from `indices[d].first` counts. Fails with CORBEL_BAD_ARGUMENT for a step below 1. */
CORBEL_API corbel_status corbel_domain_slice(corbel_domain* slice, const corbel_domain* whole,
                                             const corbel_range* indices, const int64_t* steps) CORBEL_NOEXCEPT;

/* Fields may be added at the end. */
typedef struct corbel_index_set {
  size_t size; /* of this struct; set by the caller */
  int rank;
  int copies;       /* how many locales own each index: 1 unless the domain is replicated */
  int first_locale; /* the lowest that may own one */
  int is_ordered;   /* 1 if the rank is 1, each index has one owner, and higher indices never have lower owners */
  int64_t count;
  corbel_range bounds[CORBEL_MAX_RANK]; /* the smallest box round the indices; all of it if that has `count` points */
  int64_t steps[CORBEL_MAX_RANK];       /* between the domain's indices */
} corbel_index_set;

enum { CORBEL_ALL_LOCALES = -1 };

/* Describes the indices that `locale` owns, or all of them for CORBEL_ALL_LOCALES.
 * Fails with CORBEL_BAD_ARGUMENT if there is no such locale, or the size of `indices` is not set. */
CORBEL_API corbel_status corbel_domain_describe(const corbel_domain* domain, int locale,
                                                corbel_index_set* indices) CORBEL_NOEXCEPT;

/* Stores the locale that owns `point`; of several, the calling one or the one that it reads from.
 * Fails with CORBEL_OUT_OF_RANGE if the point is not in the domain. */
CORBEL_API corbel_status corbel_domain_owner(const corbel_domain* domain, const int64_t* point, int* locale,
                                             corbel_site site) CORBEL_NOEXCEPT;

/* Stores 1 if a loop over `loop` may read an array over `other`: that has each of the loop's indices, on the locale
 * that runs it, and no tile of the loop lies in two of its tiles. Otherwise stores 0. */
CORBEL_API corbel_status corbel_domain_aligned(const corbel_domain* loop, const corbel_domain* other,
                                               int* is_aligned) CORBEL_NOEXCEPT;

#endif
