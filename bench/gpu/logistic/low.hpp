// Logistic regression on Corbel's memory and streams, with the program's own OpenCL kernels.
#pragma once

#include "bench/gpu/logistic/arrays.hpp"
#include "bench/gpu/logistic/opencl_kernels.hpp"
#include "bench/gpu/support/each_gpu.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::logistic {

inline double low(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    const auto room = [&](index_t of_a_block) { return gpu_memory<double>(device, own.size() * of_a_block); };
    gpu_memory<double> samples = room(block_size * features), labels = room(block_size);
    device.stream().copy(samples, &data.samples.local(in)(own.first, 0, 0), samples.size());
    device.stream().copy(labels, &data.labels.local(in)(own.first, 0), labels.size());
    opencl_kernels kernels(device.native_context<cl_context>(), device.native_device<cl_device_id>());
    return std::tuple(std::move(kernels), room(features), room(1), room(block_size), std::move(samples),
                      std::move(labels), gpu_memory<double>(device, features));
  });
  run.repeat([&] {
    data.loss.put(0, 0.0);
    on_each_gpu(data.blocks, [data, part = parts.ref()](gpu device, range own) {
      const auto& [kernels, gradients, losses, errors, samples, labels, weights] = part(device, own);
      const gpu_stream on = device.stream();
      on.copy(weights, data.weights.local(in).data(), features);
      kernels.start(on.native<cl_command_queue>(), losses.size(), gradients.native<cl_mem>(), losses.native<cl_mem>(),
                    errors.native<cl_mem>(), samples.native<cl_mem>(), labels.native<cl_mem>(),
                    weights.native<cl_mem>());
      double loss = 0;
      on.copy(&loss, losses, 1);
      on.copy(&data.gradients.local(out)(own.first, 0), gradients, gradients.size());
      data.loss.add(0, loss);
    });
    descend(data);
  });
  return data.loss.get(0);
}

}  // namespace bench::logistic
