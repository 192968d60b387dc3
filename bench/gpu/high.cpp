// The four programs at the high level: loops with a corbel::cpu_share, intents and one kernel.
#include "bench/gpu/black_scholes/high.hpp"
#include "bench/gpu/logistic/high.hpp"
#include "bench/gpu/matmul/high.hpp"
#include "bench/gpu/stream/high.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  const trial::forms level{stream::on_host<stream::on_arrays<stream::high>>,
                           black_scholes::on_host<black_scholes::on_arrays<black_scholes::high>>,
                           matmul::on_host<matmul::on_arrays<matmul::high>>,
                           logistic::on_host<logistic::on_arrays<logistic::high>>, shares::any};
  return run_job(trial(argc, argv, level));
}
