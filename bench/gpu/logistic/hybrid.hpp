// Logistic regression as a loop over the blocks, with a body for the workers and a callback for each GPU.
#pragma once

#include <corbel/gpu_launch.hpp>

#include "bench/gpu/logistic/arrays.hpp"
#include "bench/gpu/logistic/kernels.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::logistic {

inline double hybrid(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    gpu_array samples(data.samples.slice({own, each_sample, each_feature}), device);
    gpu_array labels(data.labels.slice({own, each_sample}), device);
    to_device({samples, labels});
    return std::tuple(gpu_array(data.gradients.slice({own, each_feature}), device),
                      gpu_array(data.errors.slice({own, each_sample}), device), std::move(samples), std::move(labels),
                      gpu_array(data.weights, device));
  });
  const auto on_cpu = [data](index_t b, double& loss) {
    const auto samples = data.samples.local(in);
    const auto labels = data.labels.local(in);
    const auto weights = data.weights.local(in);
    const auto errors = data.errors.local(out), gradients = data.gradients.local(out);
    for (const index_t s : each_sample) predict(b, s, errors, samples, labels, weights, each_feature.size(), loss);
    for (const index_t f : each_feature) differentiate(b, f, gradients, samples, errors, each_sample.size());
  };
  const auto on_gpu = [part = parts.ref()](gpu device, range own, double& loss) {
    const auto& [gradients, errors, samples, labels, weights] = part(device, own);
    to_device(weights);
    launch(device.stream(), errors.indices(),
           with(errors, samples, labels, weights, constant(each_feature.size()), reduce_into(loss, std::plus())),
           predict);
    launch(device.stream(), gradients.indices(), with(gradients, samples, errors, constant(each_sample.size())),
           differentiate);
    from_device(gradients);
  };
  double loss = 0;
  run.repeat([&] {
    loss = 0;
    forall(data.blocks, share_of(run), with(reduce_into(loss, std::plus())), on_cpu, on_gpu);
    descend(data);
  });
  return loss;
}

}  // namespace bench::logistic
