namespace gpu_pointer {

struct field { double* values; double scale; };

void host_pointers(double* y, std::vector<double>& v, field f) {
  const double* const x = v.data();
  device::launch(n, [=](long i) {
    y[i] = 1;             // finds gpu-pointer `y`
    use(x[i]);            // finds gpu-pointer `x`
    use(f.values[i]);     // finds gpu-pointer `f.`
    use(f.scale);
  });
}

struct solver {
  void step() {
    device::launch(n, [=, this](long i) { view(i) = 1; });  // finds gpu-pointer `view`
    device::launch(n, [*this](long i) { view(i) = 1; });
  }
  Kokkos::View<double> view;
};

struct functor {
  void operator()(long i) const { use(view(i), raw[i]); }  // finds gpu-pointer `raw`
  Kokkos::View<double> view;
  double* raw;
};

void near_misses(double* y, Kokkos::View<double> view, double (*shape)(double)) {
  double* on_device = nullptr;
  cudaMalloc(reinterpret_cast<void**>(&on_device), 8 * n);
  double* const of_view = view.data();
  device::launch(n, [=](long i) {
    double own[2] = {};
    double* const within = own;
    view(i) = on_device[i] + of_view[i] + within[0] + shape(1);
    device::launch(Kokkos::TeamThreadRange({}, 2), [&](long j) { within[j] = 0; });
  });
  device::launch(n, functor{});
  forall(all, [=](index_t i) { y[i] = 0; });
  Kokkos::parallel_for(n, [=](int i) { y[i] = 0; });
}

}
