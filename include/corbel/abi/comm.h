/* Put and get: one-sided access to any locale's memory. Include <corbel/corbel.h> instead of this file.
 *
 * What holds for every operation here and in atomic.h:
 * - From any thread. To block is to block the calling task, not its worker. The owner's workers need not be free.
 * - Zero bytes succeed at any address and are not counted.
 * - It fails with CORBEL_BAD_ADDRESS or CORBEL_PEER_LOST, and part of the target may then have been written; with
 *   CORBEL_BAD_ARGUMENT for a null buffer; and with CORBEL_BAD_STATE where communication is forbidden.
 * - Not every bad address is caught: a freed block is not, nor the caller's own memory outside the heap, which is
 *   accessed as by C. */
#ifndef CORBEL_ABI_COMM_H
#define CORBEL_ABI_COMM_H

#include "gptr.h"
#include "site.h"
#include "status.h"

/* Copies `bytes` from `source` into `target`, on any locale; the two may overlap. Blocks until it is complete: the
 * bytes are then visible to every locale, and ordered before the caller's later operations. */
CORBEL_API corbel_status corbel_put(corbel_gptr target, const void* source, size_t bytes,
                                    corbel_site site) CORBEL_NOEXCEPT;

/* Copies `bytes` from `source`, on any locale, into `target`. Otherwise as corbel_put. */
CORBEL_API corbel_status corbel_get(void* target, corbel_gptr source, size_t bytes, corbel_site site) CORBEL_NOEXCEPT;

/* The handle of an operation that is under way. Null stands for one that is complete. */
typedef struct corbel_transfer_s* corbel_transfer;

/* An argument `how` says when its operation is complete.
 *
 *   CORBEL_BLOCKING   On return.
 *   the address of    Once the handle that is stored there has been waited for; until then the caller's data must not
 *   a handle          change, and results must not be used. The handle is null if the operation is complete already,
 *                     as in the heaps of one host, or if the call fails. Nothing is then allocated.
 *   CORBEL_UNORDERED  At the calling task's next corbel_fence. The caller's data may be reused at once. A result may
 *                     be stored during this call or any later one of the task's, up to the fence.
 *
 * Indices, dimensions and operands may always be reused at once. An operation that is not complete has no order with
 * any other. Starting one may block, for room or for the first contact with a segment, and a long transfer may be done
 * in part or whole before the call returns. A failure is returned by the call if it is known by then, and otherwise by
 * the wait or the fence. */
#define CORBEL_BLOCKING ((corbel_transfer*)0)
#define CORBEL_UNORDERED ((corbel_transfer*)1)

/* As corbel_put and corbel_get. Source and target may overlap only if `how` is CORBEL_BLOCKING. */
CORBEL_API corbel_status corbel_start_put(corbel_gptr target, const void* source, size_t bytes, corbel_transfer* how,
                                          corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API corbel_status corbel_start_get(void* target, corbel_gptr source, size_t bytes, corbel_transfer* how,
                                          corbel_site site) CORBEL_NOEXCEPT;

/* 1 if waiting would not block; otherwise 0. Never blocks. One task at a time may use a handle, but any task will do.
 */
CORBEL_API int corbel_transfer_test(corbel_transfer handle) CORBEL_NOEXCEPT;

/* Blocks until the operation is complete, frees the handle, and returns the operation's status. Each handle that is not
 * null is given once to this call or to the next, before corbel_finalize. */
CORBEL_API corbel_status corbel_transfer_wait(corbel_transfer handle) CORBEL_NOEXCEPT;

/* As corbel_transfer_wait, for a caller that cannot pass a status on, such as a destructor. A failure counts as that of
 * an unordered operation of the calling task. */
CORBEL_API void corbel_transfer_drop(corbel_transfer handle) CORBEL_NOEXCEPT;

/* Blocks until all unordered operations of the calling task are complete, to whichever locales. Those of other tasks,
 * its own children too, and operations with handles are not covered. Returns the first failure among them that has not
 * been returned yet; the others are carried out all the same.
 *
 * The end of a task is a fence too, whose failure becomes the task's. It stores no results, since their places may be
 * gone: a task that has asked for one since its last fence fails with CORBEL_BAD_STATE, on any transport. Nobody joins
 * the main task or a thread of the program's, so there a failure ends the job, and a missing fence is a warning. */
CORBEL_API corbel_status corbel_fence(void) CORBEL_NOEXCEPT;

/* One dimension of a strided transfer. Strides are in bytes, and may be negative or zero. */
typedef struct corbel_dimension {
  size_t count;
  ptrdiff_t target_stride;
  ptrdiff_t source_stride;
} corbel_dimension;

enum { CORBEL_MAX_DIMENSIONS = 15 };

/* For all indices i[d] < dimensions[d].count, copy `element_bytes` from `source` plus the sum of i[d] * source_stride
 * to `target` plus the sum of i[d] * target_stride. The order of the dimensions does not matter, and rank 0 is one
 * element. If source and target overlap, the source is read first. Where target elements overlap each other, each byte
 * gets that of one of them. Elements travel packed, and the transfer counts as one operation.
 * Also fail with CORBEL_BAD_ARGUMENT for a rank outside 0 ... CORBEL_MAX_DIMENSIONS, for 2^48 bytes or more, or if
 * an offset exceeds PTRDIFF_MAX. */
CORBEL_API corbel_status corbel_put_strided(corbel_gptr target, const void* source, size_t element_bytes, int rank,
                                            const corbel_dimension* dimensions, corbel_transfer* how,
                                            corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API corbel_status corbel_get_strided(void* target, corbel_gptr source, size_t element_bytes, int rank,
                                            const corbel_dimension* dimensions, corbel_transfer* how,
                                            corbel_site site) CORBEL_NOEXCEPT;

/* Copy `count` elements that stand one after the other in the caller's buffer. Element i is `indices[i] * stride` bytes
 * from the global pointer. Indices may be negative and may repeat. Otherwise as the strided calls. */
CORBEL_API corbel_status corbel_put_indexed(corbel_gptr target, const void* source, size_t element_bytes,
                                            const int64_t* indices, size_t count, ptrdiff_t stride,
                                            corbel_transfer* how, corbel_site site) CORBEL_NOEXCEPT;
CORBEL_API corbel_status corbel_get_indexed(void* target, corbel_gptr source, size_t element_bytes,
                                            const int64_t* indices, size_t count, ptrdiff_t stride,
                                            corbel_transfer* how, corbel_site site) CORBEL_NOEXCEPT;

#endif
