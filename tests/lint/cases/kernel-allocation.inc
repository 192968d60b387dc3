namespace kernel_allocation {

double* third() { return new double[4]; }  // finds kernel-allocation `new`
double* second() { return third(); }
double* first() { return second(); }

void allocates() {
  forall(all, [](index_t) {
    use(new int);                         // finds kernel-allocation `new`
    use(new (std::nothrow) int);          // finds kernel-allocation `new`
    use(std::malloc(8));                  // finds kernel-allocation `std`
    use(std::make_unique<double[]>(8));   // finds kernel-allocation `std`
    use(corbel::allocate(8));             // finds kernel-allocation `corbel`
    array<double> own{all, "own"};        // finds kernel-allocation `own`
    aggregator updates;                   // finds kernel-allocation `updates`
    use(first());
  });
}

void near_misses(double* room) {
  forall(all, [=](index_t i) { new (room + i) double(1); });
  forall(all, with(per_task([] { return std::make_unique<double[]>(8); })), [](index_t, auto& own) { own[0] = 1; });
  forall_chunks(all, [](range) { aggregator updates; });
  coforall(2, [](index_t) { use(std::malloc(8)); });
}

}
