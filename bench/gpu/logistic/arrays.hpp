// The regression's data in distributed arrays. Each locale has whole blocks, and all the weights.
#pragma once

#include <vector>

#include "bench/gpu/logistic/problem.hpp"
#include "bench/gpu/support/job.hpp"

namespace bench::logistic {

constexpr corbel::range each_sample{0, block_size};
constexpr corbel::range each_feature{0, features};

struct arrays {
  corbel::domain<1> blocks;
  corbel::array_ref<const double, 3> samples;
  corbel::array_ref<const double, 2> labels;
  corbel::array_ref<double, 2> errors, gradients;
  corbel::array_ref<double> weights;
  corbel::array_ref<double> loss;  // one element, for the levels that have no reduction across locales
};

inline void descend(const arrays& data) {
  const auto blocks = static_cast<std::size_t>(data.blocks.size());
  std::vector<double> gradients(blocks * features);
  per_feature weights{};
  data.gradients.get({0, 0}, gradients);
  data.weights.get(0, weights);
  descend(weights, gradients, blocks * block_size);
  data.weights.put(0, weights);
}

template <auto Form>
double on_arrays(const problem& host, trial& run) {
  const corbel::range blocks{0, host.blocks};
  const auto samples = scattered(by_rows(blocks, each_sample, each_feature), "samples", host.samples);
  const auto labels = scattered(by_rows(blocks, each_sample), "labels", host.labels);
  corbel::array<double, 2> errors{labels.domain(), "errors"};
  corbel::array<double, 2> gradients{by_rows(blocks, each_feature), "gradients"};
  corbel::array<double> weights{corbel::replicated(each_feature), "weights"};
  corbel::array<double> loss{corbel::block(corbel::range{0, 1}), "loss"};
  const double last_loss =
      Form(arrays{by_rows(blocks), samples, labels, errors.ref(), gradients.ref(), weights.ref(), loss.ref()}, run);
  gather(weights, host.weights);
  return last_loss;
}

}  // namespace bench::logistic
