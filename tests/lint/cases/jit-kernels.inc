// What CORBEL_KERNEL makes is a kernel like any other, and a finding has its own line and column inside the macro.
namespace jit_kernels {

void faults(array<double>& a, array<index_t>& map, double* raw) {
  double total = 0;
  forall(a.domain(), with(inout(a), in(map), constant(3), reduce_into(total, std::plus<>{}),
                          reduce_into(total, std::plus<>{})),
         CORBEL_KERNEL((index_t i, auto x, auto to, int order,
                        double& sum,
                        double& idle) {           // finds unused-reduction `double`
           std::vector<double> powers(order);     // finds kernel-container `powers`
           std::printf("%g\n", x(i));             // finds kernel-io `std`
           sum += x(to(i));                       // finds indirection `x(`
           x(0) = 1;                              // finds shared-write `x(0)`
           i += order;                            // finds index-modified `i +=`
         }));
  const auto named = CORBEL_KERNEL((index_t i, double* y) { y[i] = *new double; });  // finds kernel-allocation `new`
  forall(all, with(raw), named);
  device::launch(n, raw, CORBEL_KERNEL((index_t i, double* y) { y[i] = 0; }));  // finds gpu-pointer `y[i]`
  forall(all, with(raw, constant(2)), CORBEL_KERNEL((index_t, double* y, int step) {
           y[0] += step;  // finds shared-write `y[0]`
         }));
  use(total);
}

void on_gpus(array<double>& a, std::vector<double>& table) {
  struct holder { double* values; };
  forall(all, cpu_share(0), with(out(a), holder{}), CORBEL_KERNEL((index_t i, auto x, holder h) {
           x(i) = h.values[i];  // finds gpu-pointer `h.`
         }));
  launch(gpu().stream(), all, with(holder{}), CORBEL_KERNEL((index_t i, holder h) {
           h.values[i] = 0;  // finds gpu-pointer `h.`
         }));
  double* const raw = table.data();
  forall(all, cpu_share(50), with(), [&](index_t i) { raw[i] = 0; }, [&](gpu device, range part) {
    std::vector<double> staged(part.size());
    device.stream().copy_async(gpu_memory<double>(device, part.size()), raw, part.size()).get();
  });
}

void near_misses(array<double>& a, double* raw) {
  forall(a.domain(), with(inout(a), constant(3)), CORBEL_KERNEL((index_t i, auto x, int order) {
           double powers[order];
           for (int k = 0; k < order; ++k) powers[k] = std::pow(x(i), k);
           x(i) = powers[order - 1];
         }));
  forall(all, with(raw), CORBEL_KERNEL((index_t i, double* y) { y[i] = 0; }));
}

}
