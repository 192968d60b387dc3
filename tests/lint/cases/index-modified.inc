namespace index_modified {

void changes(double* y, array<double, 2>& a) {
  forall(all, [=](index_t i) { y[i++] = 0; });                               // finds index-modified `i++`
  forall(all, [=](auto i) { if (y[i] == 0) i += 2; });                       // finds index-modified `i +=`
  forall(box<2>{all, all}, [](index_t, index_t j) { j = 0; });               // finds index-modified `j =`
  forall(box<3>{all, all, all}, [](index_t, index_t, index_t k) { --k; });   // finds index-modified `--k`
  forall(a.domain(), with(out(a)), [](index_t i, index_t j, auto x) { x(i, ++j) = 0; });  // finds index-modified `++j`
  coforall(4, [](index_t task) { task *= 2; });                              // finds index-modified `task *=`
  Kokkos::parallel_for(Kokkos::MDRangePolicy{}, [](int, int j) { j++; });    // finds index-modified `j++`
}

void near_misses(double* y) {
  index_t count = 0;
  forall(all, [=](index_t i) {
    index_t copy = i;
    copy += 1;
    [](index_t inner) { ++inner; }(i);
    y[i] = copy;
  });
  forall(all, with(3), [](index_t, int left) { --left; });
  forall(box<2>{all, all}, with(index_t{3}), [](index_t, index_t, index_t left) { --left; });
  forall(all, with(reduce_into(count, std::plus<>{})), [](index_t, index_t& own) { ++own; });
  forall_chunks(all, [](range chunk) { ++chunk.first; });
  use(reduce(all, [](index_t left, index_t right) { return left += right; }, count, [](index_t i) { return i; }));
  Kokkos::parallel_reduce(n, [](int, index_t& own) { ++own; }, count);
}

}
