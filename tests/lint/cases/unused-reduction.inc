namespace unused_reduction {

void unused(const double* x, array<double>& a) {
  double never_read = 0;
  never_read = 1;
  forall(all, with(reduce_into(never_read, std::plus<>{})),  // finds unused-reduction `never_read`
         [=](index_t i, double& own) { own += x[i]; });

  double total = 0;
  index_t count = 0;
  forall(all, with(reduce_into(total, std::plus<>{})), [=](index_t i, double& own) { use(x[i]); });  // finds unused-reduction `double& own`
  forall(a.domain(), with(in(a), reduce_into(total, std::plus<>{})),
         [](index_t i, auto v, auto own) { own += v(i); });  // finds unused-reduction `auto own`
  forall(box<2>{all, all}, with(reduce_into(total, std::plus<>{}), reduce_into(count, std::plus<>{})),
         [](index_t, index_t, double& good, index_t lost) { good += ++lost; });  // finds unused-reduction `index_t lost`
  use(total, count);
  const double forgotten = sum(a);  // finds unused-reduction `sum`
  reduce(all, std::plus<>{}, 0.0, [=](index_t i) { return x[i]; });  // finds unused-reduction `reduce`

  double result;
  Kokkos::parallel_reduce(n, [=](int i, double& own) { own += x[i]; }, result);  // finds unused-reduction `result`
  RAJA::ReduceSum<double> reducer;
  RAJA::forall<RAJA::seq_exec>(RAJA::RangeSegment{0, n}, [=](long i) { reducer += x[i]; });  // finds unused-reduction `reducer`
}

double near_misses(const double* x, double& for_caller, sparse_array<double>& s) {
  double total = 0;
  double worst = 0;
  forall(all, with(reduce_into(total, std::plus<>{}), reduce_into(worst, maximum{}), 2.0),
         [=](index_t i, auto& sum, auto&& most, double factor) {
           sum += factor * x[i];
           most = std::max(most, x[i]);
         });
  forall(all, with(reduce_into(for_caller, std::plus<>{})), [](index_t, double& own) { own += 1; });
  forall(s, with(reduce_into(total, std::plus<>{})), [](index_t, double&, double& own) { own += 1; });
  [[maybe_unused]] const double checked = reduce(all, std::plus<>{}, 0.0, [=](index_t i) { return x[i]; });
  const auto later = [&] { return worst; };
  double result;
  Kokkos::parallel_reduce(n, [=](int i, double& own) { own += x[i]; }, result);
  return total + later() + result;
}

}
