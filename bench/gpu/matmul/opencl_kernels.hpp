// The product's kernel in OpenCL C, for the raw and the low form. The size is compiled in.
#pragma once

#include "bench/gpu/matmul/problem.hpp"
#include "bench/gpu/support/opencl_kernel.hpp"

namespace bench::matmul {

constexpr const char* opencl_text = R"(
kernel void multiply(global float* restrict c, global const float* restrict a, global const float* restrict b) {
  const size_t i = get_global_id(1), j = get_global_id(0);
  float sum = 0;
  for (size_t k = 0; k < N; ++k) sum += a[i * N + k] * b[k * N + j];
  c[i * N + j] = sum;
})";

class opencl_kernels {
 public:
  opencl_kernels(cl_context context, cl_device_id device, std::size_t n)
      : multiply_(opencl::build(context, device, opencl_text, "-DN=" + std::to_string(n)), "multiply"), n_(n) {}

  void start(cl_command_queue queue, std::size_t rows, cl_mem c, cl_mem a, cl_mem b) const {
    multiply_.start(queue, {n_, rows}, {}, c, a, b);
  }

 private:
  opencl::kernel multiply_;
  std::size_t n_;
};

}  // namespace bench::matmul
