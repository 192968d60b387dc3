/* GPUs: their memory, their streams, and copies. Include <corbel/corbel.h> instead of this file.
 *
 * A locale numbers its GPUs from 0. A number, a block and a stream mean nothing on another locale. Every call may be
 * made from any thread. "Blocks" means that the calling task waits while its worker runs others. A locale's first call
 * loads the drivers, and blocks for that.
 *
 * A call fails with CORBEL_BAD_ARGUMENT for a GPU that the locale lacks, or a null stream; and with CORBEL_GPU_ERROR if
 * a driver does. */
#ifndef CORBEL_ABI_GPU_H
#define CORBEL_ABI_GPU_H

#include "comm.h"
#include "task.h"

/* Stores how many GPUs this locale has, which may be none. Fails, and stores 0, if `--gpus` names a back end that has
 * none. */
CORBEL_API corbel_status corbel_gpu_count(int* count) CORBEL_NOEXCEPT;

enum { CORBEL_CUDA = 1, CORBEL_OPENCL = 2 };

/* Fields may be added at the end. What they point to lasts until the job ends. */
typedef struct corbel_gpu_info {
  size_t size; /* of this struct; set by the caller */
  int backend;
  int ordinal; /* among the host's devices of that back end: for CUDA, what cudaSetDevice takes */
  const char* name;
  uint64_t memory;      /* in bytes */
  void* native_context; /* the device's primary CUcontext, or a cl_context that has this device alone */
  void* native_device;  /* a cl_device_id; null for CUDA */
} corbel_gpu_info;

/* Fails with CORBEL_BAD_ARGUMENT if the size of `info` is not set. */
CORBEL_API corbel_status corbel_gpu_describe(int gpu, corbel_gpu_info* info) CORBEL_NOEXCEPT;

/* A block of one GPU's memory. It is counted to its site, and is a leak unless it is freed. */
typedef struct corbel_gpu_block_s* corbel_gpu_block;

/* The contents are unspecified. May block. Fails with CORBEL_NO_MEMORY if the GPU is full, and then stores null. An
 * OpenCL driver may find that out only at the block's first use, which then fails so. */
CORBEL_API corbel_status corbel_gpu_allocate(corbel_gpu_block* block, int gpu, size_t bytes,
                                             corbel_site site) CORBEL_NOEXCEPT;

/* Work on the block that has been started is still carried out. May block for that. Does nothing for null. A block that
 * is not live ends the job with a message. */
CORBEL_API void corbel_gpu_deallocate(corbel_gpu_block block) CORBEL_NOEXCEPT;

/* For the program's own kernels and for libraries: a CUDA device pointer, or a cl_mem. Null for null. Never blocks. */
CORBEL_API void* corbel_gpu_block_native(corbel_gpu_block block) CORBEL_NOEXCEPT;

/* A queue of one GPU's. It carries out copies and kernels in the order in which they were started, the program's own
 * among them. */
typedef struct corbel_gpu_stream_s* corbel_gpu_stream;

/* Stores the GPU's main stream, which loops use. It lasts until the job ends. */
CORBEL_API corbel_status corbel_gpu_main_stream(corbel_gpu_stream* stream, int gpu) CORBEL_NOEXCEPT;

/* Makes another. On failure it stores null. */
CORBEL_API corbel_status corbel_gpu_stream_create(corbel_gpu_stream* stream, int gpu) CORBEL_NOEXCEPT;

/* Blocks until its work has ended. Does nothing for null, or for a main stream. */
CORBEL_API void corbel_gpu_stream_destroy(corbel_gpu_stream stream) CORBEL_NOEXCEPT;

/* A CUstream, which is also a cudaStream_t, or a cl_command_queue. Null for null. Never blocks. */
CORBEL_API void* corbel_gpu_stream_native(corbel_gpu_stream stream) CORBEL_NOEXCEPT;

/* Blocks until all that has been started on the stream has ended. Fails if the driver reports that some of it failed.
 */
CORBEL_API corbel_status corbel_gpu_synchronize(corbel_gpu_stream stream, corbel_site site) CORBEL_NOEXCEPT;

/* Begins a task of `scope` that ends when all that has been started on the stream by now has, and fails as the call
 * above does. It does not need the stream to last. If this call fails, no task was begun, and it has blocked until that
 * work ended. */
CORBEL_API corbel_status corbel_gpu_begin_wait(corbel_scope* scope, corbel_gpu_stream stream,
                                               corbel_site site) CORBEL_NOEXCEPT;

/* One end of a copy: so many bytes into a block or, if that is null, from `host`. */
typedef struct corbel_gpu_place {
  corbel_gpu_block block;
  const void* host;
  size_t offset;
} corbel_gpu_place;

/* As in corbel_put_strided, but no stride is negative. With rank 0 it is one run of bytes. A pitched copy has a row as
 * its element, and a dimension whose strides are the pitches. */
typedef struct corbel_gpu_copy_layout {
  size_t size; /* of this struct */
  corbel_gpu_place target;
  corbel_gpu_place source;
  size_t element_bytes;
  int rank;
  const corbel_dimension* dimensions;
  corbel_site variable; /* the array that it is counted to; null for the name of the block's site */
} corbel_gpu_copy_layout;

/* Copies after the stream's earlier work, and blocks until that is done. To or from the host it counts as one
 * operation. Between two GPUs it goes through the host; work on the other GPU must then have ended. Fails with
 * CORBEL_BAD_ARGUMENT, before anything is copied, if `layout` is null or lacks its size; unless one end is a block of
 * the stream's GPU; for a bad rank or stride; and if the two ends overlap. Fails with CORBEL_OUT_OF_RANGE if it reaches
 * beyond a block. */
CORBEL_API corbel_status corbel_gpu_copy(corbel_gpu_stream stream, const corbel_gpu_copy_layout* layout,
                                         corbel_site site) CORBEL_NOEXCEPT;

/* As corbel_gpu_copy, but within one GPU or with the host it only starts the copy. The host's memory must be left alone
 * until a wait for the stream has ended. */
CORBEL_API corbel_status corbel_gpu_start_copy(corbel_gpu_stream stream, const corbel_gpu_copy_layout* layout,
                                               corbel_site site) CORBEL_NOEXCEPT;

#endif
