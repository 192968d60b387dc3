// Logistic regression by gradient descent, on SIZE blocks of samples that stay on the device. A pass is one step: it
// sends the weights, works out each sample's error and the total loss, then each block's gradient, and fetches the loss
// and the gradients. The host adds those up. A form returns its last loss.
#pragma once

#include <array>
#include <cmath>
#include <numeric>

#include "bench/gpu/support/numbers.hpp"
#include "bench/gpu/support/trial.hpp"

namespace bench::logistic {

constexpr std::size_t block_size = 256;
constexpr std::size_t features = 32;

using per_feature = std::array<double, features>;

struct problem {
  std::size_t blocks;
  std::span<double> samples, labels, gradients, weights;
};

// Takes a step against the mean gradient of that many samples. `gradients` has the sums of any number of groups.
inline void descend(std::span<double> weights, std::span<const double> gradients, std::size_t samples) {
  per_feature total{};
  for (std::size_t first = 0; first < gradients.size(); first += features) {
    for (std::size_t f = 0; f < features; ++f) total[f] += gradients[first + f];
  }
  for (std::size_t f = 0; f < features; ++f) weights[f] -= total[f] / static_cast<double>(samples);
}

inline double score(const problem& host, std::size_t sample, std::span<const double> weights) {
  return std::transform_reduce(weights.begin(), weights.end(), &host.samples[sample * features], 0.0);
}

inline double sigmoid(double z) { return 1 / (1 + std::exp(-z)); }

inline void check(const problem& host, int passes, double last_loss) {
  per_feature weights{};
  double loss = 0;
  for (int pass = 1; pass <= passes; ++pass) {
    per_feature gradient{};
    for (std::size_t s = 0; s < host.labels.size(); ++s) {
      const double p = sigmoid(score(host, s, weights));
      const double error = p - host.labels[s];
      for (std::size_t f = 0; f < features; ++f) gradient[f] += error * host.samples[s * features + f];
      if (pass == passes) loss -= std::log(host.labels[s] > 0 ? p : 1 - p);
    }
    descend(weights, gradient, host.labels.size());
  }
  require(is_near(last_loss, loss, 1e-9 * loss), "the loss is the CPU's");
  for (std::size_t f = 0; f < features; ++f) {
    require(is_near(host.weights[f], weights[f], 1e-9), "each weight is the CPU's");
  }
}

template <auto Form>
void on_host(trial& run) {
  const std::size_t count = run.size() * block_size;
  const problem host{run.size(), random_numbers(count * features, -1.0, 1.0, 1), random_numbers(count, 0.0, 1.0, 2),
                     zeros<double>(run.size() * features), zeros<double>(features)};
  const std::span<const double> truth = random_numbers(features, -1.0, 1.0, 3);
  for (std::size_t s = 0; s < count; ++s) host.labels[s] = host.labels[s] < sigmoid(score(host, s, truth)) ? 1 : 0;
  check(host, run.passes(), Form(host, run));
}

}  // namespace bench::logistic
