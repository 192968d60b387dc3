// Logistic regression as loops whose intents do the copies.
#pragma once

#include <corbel/gpu_residence.hpp>

#include "bench/gpu/logistic/arrays.hpp"
#include "bench/gpu/logistic/kernels.hpp"

namespace bench::logistic {

inline double high(const arrays& data, trial& run) {
  using namespace corbel;
  const gpu_residence kept({data.samples, data.labels, data.errors});
  double loss = 0;
  run.repeat([&] {
    loss = 0;
    forall(data.errors.domain(), share_of(run),
           with(out(data.errors), rows(in(data.samples)), in(data.labels), whole(data.weights),
                constant(each_feature.size()), reduce_into(loss, std::plus())),
           predict);
    forall(data.gradients.domain(), share_of(run),
           with(out(data.gradients), rows(in(data.samples)), rows(in(data.errors)), constant(each_sample.size())),
           differentiate);
    descend(data);
  });
  return loss;
}

}  // namespace bench::logistic
