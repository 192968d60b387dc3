// The four programs on OpenCL's own calls, without Corbel: the peer of every level.
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "bench/gpu/black_scholes/raw.hpp"
#include "bench/gpu/logistic/raw.hpp"
#include "bench/gpu/matmul/raw.hpp"
#include "bench/gpu/stream/raw.hpp"

int main(int argc, char** argv) {
  using namespace bench;
  trial run(argc, argv,
            {stream::on_host<stream::raw>, black_scholes::on_host<black_scholes::raw>, matmul::on_host<matmul::raw>,
             logistic::on_host<logistic::raw>});
  if (const char* const backend = std::getenv("CORBEL_GPUS"); backend && backend == std::string_view("cuda")) {
    std::puts("skipped: this form makes OpenCL's own calls, and the back end is CUDA");
    return skipped;
  }
  run.run_and_report();
}
