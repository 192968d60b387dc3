// What an entry function's text takes for granted, in the words of CUDA and of OpenCL.
#include "rt/gpu/source/entry.hpp"

namespace corbel::rt::gpu {
namespace {

constexpr const char* cuda_dialect = R"(
typedef long corbel_index;
typedef unsigned long corbel_word;
#define CORBEL_ENTRY extern "C" __global__
#define CORBEL_INLINE __device__ __forceinline__
#define CORBEL_GLOBAL
#define CORBEL_SHARED __shared__
#define CORBEL_RESTRICT __restrict__
#define CORBEL_INFINITY __int_as_float(0x7f800000)
#define CORBEL_ASSERT(holds, message) static_assert(holds, message)
#define corbel_barrier() __syncthreads()
#define corbel_claim(flag) (atomicCAS(flag, 0U, 1U) == 0U)
#define corbel_local_id(axis) ((corbel_word)threadIdx.axis)
#define corbel_local_size(axis) ((corbel_word)blockDim.axis)
#define corbel_group_id(axis) ((corbel_word)blockIdx.axis)
#define corbel_group_count(axis) ((corbel_word)gridDim.axis)
#define corbel_global_id(axis) (corbel_group_id(axis) * corbel_local_size(axis) + corbel_local_id(axis))
)";

constexpr const char* opencl_dialect = R"(
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef long corbel_index;
typedef unsigned long corbel_word;
#define CORBEL_ENTRY __kernel
#define CORBEL_INLINE static inline __attribute__((always_inline))
#define CORBEL_GLOBAL __global
#define CORBEL_SHARED __local
#define CORBEL_RESTRICT restrict
#define CORBEL_INFINITY INFINITY
#define CORBEL_ASSERT(holds, message) _Static_assert(holds, message)
#define corbel_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define corbel_claim(flag) (atomic_cmpxchg(flag, 0U, 1U) == 0U)
#define corbel_axis_x 0
#define corbel_axis_y 1
#define corbel_axis_z 2
#define corbel_local_id(axis) ((corbel_word)get_local_id(corbel_axis_##axis))
#define corbel_local_size(axis) ((corbel_word)get_local_size(corbel_axis_##axis))
#define corbel_group_id(axis) ((corbel_word)get_group_id(corbel_axis_##axis))
#define corbel_group_count(axis) ((corbel_word)get_num_groups(corbel_axis_##axis))
#define corbel_global_id(axis) ((corbel_word)get_global_id(corbel_axis_##axis))
)";

}  // namespace

std::string dialect_text(const source_choices& choices) {
  // NVRTC is told by a flag whether it may fuse.
  if (choices.backend == CORBEL_CUDA) return cuda_dialect;
  return std::string(opencl_dialect) + (choices.is_exact ? "#pragma OPENCL FP_CONTRACT OFF\n" : "");
}

}  // namespace corbel::rt::gpu
