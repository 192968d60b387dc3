// Logistic regression on mirrors and launches.
#pragma once

#include <corbel/gpu_launch.hpp>

#include "bench/gpu/logistic/arrays.hpp"
#include "bench/gpu/logistic/kernels.hpp"
#include "bench/gpu/support/each_gpu.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::logistic {

inline double middle(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    gpu_array samples(data.samples.slice({own, each_sample, each_feature}), device);
    gpu_array labels(data.labels.slice({own, each_sample}), device);
    to_device({samples, labels});
    return std::tuple(gpu_array(data.gradients.slice({own, each_feature}), device),
                      gpu_array(data.errors.slice({own, each_sample}), device), std::move(samples), std::move(labels),
                      gpu_array(data.weights, device));
  });
  run.repeat([&] {
    data.loss.put(0, 0.0);
    on_each_gpu(data.blocks, [total = data.loss, part = parts.ref()](gpu device, range own) {
      const auto& [gradients, errors, samples, labels, weights] = part(device, own);
      double loss = 0;
      to_device(weights);
      launch(device.stream(), errors.indices(),
             with(errors, samples, labels, weights, constant(each_feature.size()), reduce_into(loss, std::plus())),
             predict);
      launch(device.stream(), gradients.indices(), with(gradients, samples, errors, constant(each_sample.size())),
             differentiate);
      from_device(gradients);
      total.add(0, loss);
    });
    descend(data);
  });
  return data.loss.get(0);
}

}  // namespace bench::logistic
