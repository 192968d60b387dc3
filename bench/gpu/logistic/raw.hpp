// Logistic regression on OpenCL's own calls.
#pragma once

#include "bench/gpu/logistic/opencl_kernels.hpp"
#include "bench/gpu/support/opencl_device.hpp"

namespace bench::logistic {

inline double raw(const problem& host, trial& run) {
  const opencl::device device;
  const opencl_kernels kernels(device.context.get(), device.id);
  const auto gradients = device.buffer(host.gradients.size_bytes());
  const auto losses = device.buffer(host.blocks * sizeof(double));
  const auto errors = device.buffer(host.labels.size_bytes());
  const auto samples = device.buffer(host.samples.size_bytes());
  const auto labels = device.buffer(host.labels.size_bytes());
  const auto weights = device.buffer(host.weights.size_bytes());
  device.start_write(samples, host.samples);
  device.start_write(labels, host.labels);
  double loss = 0;
  run.repeat([&] {
    device.start_write(weights, host.weights);
    kernels.start(device.queue.get(), host.blocks, gradients.get(), losses.get(), errors.get(), samples.get(),
                  labels.get(), weights.get());
    device.start_read(std::span(&loss, 1), losses);
    device.start_read(host.gradients, gradients);
    device.finish();
    descend(host.weights, host.gradients, host.labels.size());
  });
  return loss;
}

}  // namespace bench::logistic
