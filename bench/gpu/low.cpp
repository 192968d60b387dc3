// The four programs at the low level: corbel::gpu_memory, streams, and their own kernels, which need OpenCL.
#include "bench/gpu/black_scholes/low.hpp"
#include "bench/gpu/logistic/low.hpp"
#include "bench/gpu/matmul/low.hpp"
#include "bench/gpu/stream/low.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  const trial::forms level{stream::on_host<stream::on_arrays<stream::low>>,
                           black_scholes::on_host<black_scholes::on_arrays<black_scholes::low>>,
                           matmul::on_host<matmul::on_arrays<matmul::low>>,
                           logistic::on_host<logistic::on_arrays<logistic::low>>};
  return run_job(trial(argc, argv, level), /*calls_opencl=*/true);
}
