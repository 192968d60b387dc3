// The four programs as hybrid loops. Each GPU keeps its rows from pass to pass, so the corbel::cpu_share is fixed.
#include "bench/gpu/black_scholes/hybrid.hpp"
#include "bench/gpu/logistic/hybrid.hpp"
#include "bench/gpu/matmul/hybrid.hpp"
#include "bench/gpu/stream/hybrid.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  const trial::forms level{stream::on_host<stream::on_arrays<stream::hybrid>>,
                           black_scholes::on_host<black_scholes::on_arrays<black_scholes::hybrid>>,
                           matmul::on_host<matmul::on_arrays<matmul::hybrid>>,
                           logistic::on_host<logistic::on_arrays<logistic::hybrid>>, shares::fixed};
  return run_job(trial(argc, argv, level));
}
