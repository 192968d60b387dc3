// The four programs at the middle level: corbel::gpu_array and corbel::launch.
#include "bench/gpu/black_scholes/middle.hpp"
#include "bench/gpu/logistic/middle.hpp"
#include "bench/gpu/matmul/middle.hpp"
#include "bench/gpu/stream/middle.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  const trial::forms level{stream::on_host<stream::on_arrays<stream::middle>>,
                           black_scholes::on_host<black_scholes::on_arrays<black_scholes::middle>>,
                           matmul::on_host<matmul::on_arrays<matmul::middle>>,
                           logistic::on_host<logistic::on_arrays<logistic::middle>>};
  return run_job(trial(argc, argv, level));
}
