// The regression's kernels in OpenCL C, for the raw and the low form. The sizes of a block are compiled in.
#pragma once

#include "bench/gpu/logistic/problem.hpp"
#include "bench/gpu/support/opencl_kernel.hpp"

namespace bench::logistic {

// The best for PoCL. It divides the size of a block.
constexpr std::size_t group = 8;

// A group of `predict` has one block, and leaves its loss in `losses`. `fold` adds those up in the first.
constexpr const char* opencl_text = R"(
void store_sum(global double* to, local double* parts, double own) {
  const size_t k = get_local_id(0);
  parts[k] = own;
  for (size_t apart = GROUP / 2; apart > 0; apart /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (k < apart) parts[k] += parts[k + apart];
  }
  if (k == 0) *to = parts[0];
}
kernel void predict(global double* restrict errors, global double* restrict losses, global const double* restrict x,
                    global const double* restrict labels, global const double* restrict w) {
  local double parts[GROUP];
  double loss = 0;
  for (size_t s = get_global_id(0) * (SAMPLES / GROUP), end = s + SAMPLES / GROUP; s < end; ++s) {
    double z = 0;
    for (size_t f = 0; f < FEATURES; ++f) z += w[f] * x[s * FEATURES + f];
    const double p = 1 / (1 + exp(-z));
    errors[s] = p - labels[s];
    loss -= log(labels[s] > 0 ? p : 1 - p);
  }
  store_sum(losses + get_group_id(0), parts, loss);
}
kernel void fold(global double* losses, ulong blocks) {
  local double parts[GROUP];
  double sum = 0;
  for (size_t b = get_local_id(0); b < blocks; b += GROUP) sum += losses[b];
  store_sum(losses, parts, sum);
}
kernel void differentiate(global double* restrict gradients, global const double* restrict x,
                          global const double* restrict errors) {
  const size_t b = get_global_id(1), f = get_global_id(0);
  double sum = 0;
  for (size_t s = 0; s < SAMPLES; ++s) sum += errors[b * SAMPLES + s] * x[(b * SAMPLES + s) * FEATURES + f];
  gradients[b * FEATURES + f] = sum;
})";

class opencl_kernels {
 public:
  opencl_kernels(cl_context context, cl_device_id device)
      : program_(opencl::build(context, device, opencl_text,
                               "-DSAMPLES=" + std::to_string(block_size) + " -DFEATURES=" + std::to_string(features) +
                                   " -DGROUP=" + std::to_string(group))) {}

  void start(cl_command_queue queue, std::size_t blocks, cl_mem gradients, cl_mem losses, cl_mem errors, cl_mem samples,
             cl_mem labels, cl_mem weights) const {
    predict_.start(queue, {blocks * group}, {group}, errors, losses, samples, labels, weights);
    fold_.start(queue, {group}, {group}, losses, cl_ulong{blocks});
    differentiate_.start(queue, {features, blocks}, {}, gradients, samples, errors);
  }

 private:
  opencl::owned<cl_program> program_;
  opencl::kernel predict_{program_, "predict"}, fold_{program_, "fold"}, differentiate_{program_, "differentiate"};
};

}  // namespace bench::logistic
