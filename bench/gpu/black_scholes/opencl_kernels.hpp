// The Black-Scholes kernel in OpenCL C, for the raw and the low form.
#pragma once

#include "bench/gpu/black_scholes/problem.hpp"
#include "bench/gpu/support/opencl_kernel.hpp"

namespace bench::black_scholes {

constexpr const char* opencl_text = R"(
kernel void price(global float* restrict call, global float* restrict put, global const float* restrict spot,
                  global const float* restrict strike, global const float* restrict years, float r, float v) {
  const size_t i = get_global_id(0);
  const float discounted = strike[i] * exp(-r * years[i]);
  const float spread = v * sqrt(years[i]);
  const float d = log(spot[i] / discounted) / spread + 0.5F * spread;
  const float value = 0.5F * (spot[i] * erfc(-0.70710678F * d) - discounted * erfc(0.70710678F * (spread - d)));
  call[i] = value;
  put[i] = value - spot[i] + discounted;
})";

class opencl_kernels {
 public:
  opencl_kernels(cl_context context, cl_device_id device)
      : price_(opencl::build(context, device, opencl_text, ""), "price") {}

  void start(cl_command_queue queue, std::size_t count, cl_mem call, cl_mem put, cl_mem spot, cl_mem strike,
             cl_mem years) const {
    price_.start(queue, {count}, {}, call, put, spot, strike, years, rate, volatility);
  }

 private:
  opencl::kernel price_;
};

}  // namespace bench::black_scholes
