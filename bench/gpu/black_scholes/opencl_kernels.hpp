// The Black-Scholes kernel in OpenCL C, for the raw and the low form.
#pragma once

#include "bench/gpu/black_scholes/problem.hpp"
#include "bench/gpu/support/opencl_kernel.hpp"

namespace bench::black_scholes {

constexpr const char* opencl_text = R"(
float cumulative(float x) {
  const float k = 1 / (1 + 0.2316419F * fabs(x));
  const float series = k * (0.31938153F + k * (-0.35656378F + k * (1.7814779F + k * (-1.821256F + k * 1.3302744F))));
  const float tail = 0.39894228F * exp(-0.5F * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}
kernel void price(global float* restrict call, global float* restrict put, global const float* restrict spot,
                  global const float* restrict strike, global const float* restrict years, float r, float v) {
  const size_t i = get_global_id(0);
  const float discounted = strike[i] * exp(-r * years[i]);
  const float spread = v * sqrt(years[i]);
  const float d = log(spot[i] / discounted) / spread + 0.5F * spread;
  const float value = spot[i] * cumulative(d) - discounted * cumulative(d - spread);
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
