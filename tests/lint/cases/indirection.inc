namespace indirection {

void indirect(double* y, const double* x, const int* map, const std::vector<std::size_t>& order, array<double>& a, array<index_t>& b) {
  forall(all, [&](index_t i) {
    y[i] = x[map[i]];                                 // finds indirection `x[`
    y[order[i]] = 0;                                  // finds indirection `y[`
    y[i] = x[static_cast<std::size_t>(map[i])];       // finds indirection `x[`
    const int node = map[i];
    y[i] = x[node];                                   // finds indirection `x[`
  });
  forall(a.domain(), with(out(a), in(b)), [](index_t i, auto v, auto w) { v(w(i)) = 0; });  // finds indirection `v(`
}

constexpr int offsets[] = {-1, 0, 1};

void near_misses(double* y, const double* x, const int* starts, const int* map) {
  forall(all, [&](index_t i) {
    y[i] = x[i + 1] + x[2 * i] + map[i] + x[map[0]];
    for (int k = starts[i]; k < starts[i + 1]; ++k) y[i] += x[k];
    for (int k = 0; k < 3; ++k) y[i] += x[offsets[k]];
    const double weights[3] = {1, 2, 3};
    y[i] = weights[map[i]];
  });
  for (const index_t i : all) y[i] = x[map[i]];
}

}
