// STREAM's kernels in OpenCL C, for the raw and the low form.
#pragma once

#include "bench/gpu/stream/problem.hpp"
#include "bench/gpu/support/opencl_kernel.hpp"

namespace bench::stream {

constexpr const char* opencl_text = R"(
kernel void copy(global double* restrict c, global const double* restrict a) {
  const size_t i = get_global_id(0);
  c[i] = a[i];
}
kernel void scale(global double* restrict b, global const double* restrict c, double s) {
  const size_t i = get_global_id(0);
  b[i] = s * c[i];
}
kernel void add(global double* restrict c, global const double* restrict a, global const double* restrict b) {
  const size_t i = get_global_id(0);
  c[i] = a[i] + b[i];
}
kernel void triad(global double* restrict a, global const double* restrict b, global const double* restrict c,
                  double s) {
  const size_t i = get_global_id(0);
  a[i] = b[i] + s * c[i];
})";

class opencl_kernels {
 public:
  opencl_kernels(cl_context context, cl_device_id device) : program_(opencl::build(context, device, opencl_text, "")) {}

  void start(cl_command_queue queue, std::size_t count, cl_mem a, cl_mem b, cl_mem c) const {
    copy_.start(queue, {count}, {}, c, a);
    scale_.start(queue, {count}, {}, b, c, scalar);
    add_.start(queue, {count}, {}, c, a, b);
    triad_.start(queue, {count}, {}, a, b, c, scalar);
  }

 private:
  opencl::owned<cl_program> program_;
  opencl::kernel copy_{program_, "copy"}, scale_{program_, "scale"}, add_{program_, "add"}, triad_{program_, "triad"};
};

}  // namespace bench::stream
