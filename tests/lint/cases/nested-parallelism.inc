namespace nested_parallelism {

void nests(array<double>& a) {
  forall(all, [&](index_t) {
    forall(all, [](index_t) {});                            // finds nested-parallelism `forall`
    coforall(2, [](index_t) {});                            // finds nested-parallelism `coforall`
    sync([](scope& tasks) { tasks.begin([] {}); });         // finds nested-parallelism `tasks.begin`
    use(async([] {}));                                      // finds nested-parallelism `async`
    use(sum(a));                                            // finds nested-parallelism `sum`
    on(1, [] {});                                           // finds nested-parallelism `on`
    std::jthread helper([] {});                             // finds nested-parallelism `helper`
#pragma omp parallel for  // finds nested-parallelism `#`
    for (int j = 0; j < 8; ++j) use(j);
  });
  Kokkos::parallel_for(n, [](int) { Kokkos::parallel_for(n, [](int) {}); });  // finds nested-parallelism `Kokkos::parallel_for(n, [](int) {}`
}

void near_misses() {
  coforall_locales([] { forall(all, [](index_t) {}); });
  coforall(2, [](index_t) { forall(all, [](index_t) {}); });
  forall(all, [](index_t) {
#pragma omp simd
    for (int j = 0; j < 8; ++j) use(j);
  });
  forall(all, with(per_task([] { return aggregator(); })), [](index_t, aggregator& batch) { batch.on(1, [] {}); });
  forall_chunks(all, [](range) { on(1, [] {}); });
  Kokkos::parallel_for(Kokkos::TeamPolicy{}, [](const Kokkos::TeamMember& team) {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, 8), [](int) {});
  });
}

}
