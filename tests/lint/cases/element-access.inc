namespace element_access {

double fetch(array_ref<const double> x, index_t i) { return x.get(i); }  // finds element-access `x.get`

void one_by_one(array<double>& a, array<double, 2>& b, global_ptr<double> p, double* y) {
  forall(a.domain(), with(out(a)), [r = a.ref()](index_t i, auto x) { x(i) = r.get(i + 1); });  // finds element-access `r.get`
  forall(all, [&](index_t i) {
    a.put(i, 1.0);            // finds element-access `a.put`
    y[i] = b.get({i, 0});     // finds element-access `b.get`
    y[i] = (p + i).get();     // finds element-access `(p`
    y[i] = fetch(a, i);
    a.fetch_add(i / 2, 1.0);  // finds element-access `a.fetch_add`
  });
  forall(a.domain(), [r = a.ref()](index_t i) {
    if (r.compare_swap(i / 2, 0.0, 1.0) == 0) r.add(unordered, 0, 1.0);  // finds element-access `r.compare_swap`
  });
  for (index_t i = 0; i < n; ++i) y[i] = a.get(i);      // finds element-access `a.get`
  for (const index_t i : all) (p + i).put(1.0);         // finds element-access `(p`
  index_t next = 0;
  while (next < n) use(a.get(next++));                  // finds element-access `a.get`
  forall_chunks(all, [&](range chunk) {
    for (const index_t i : chunk) y[i] = a.get(i);      // finds element-access `a.get`
  });
}

void near_misses(array<double>& a, global_ptr<double> p, std::span<double> y, std::unique_ptr<int>& owner) {
  use(a.get(0));
  array<double> own{all, "own"};
  for (const index_t i : all) own.put(i, 1.0);
  for (int step = 0; step < 9; ++step) a.put(0, step);
  for (int locale = 0; locale < num_locales(); ++locale) use(a.get(locale));
  for (index_t row = 0; row < n; ++row) a.get(row * n, y);
  while (p.get() == 0) yield();
  forall(all, with(per_task([] { return aggregator(); })), [&](index_t i, aggregator& batch) {
    batch.put(a, i, 1.0);
    batch.get(a, i, y[i]);
    batch.add(a, i, 1.0);
    own.fetch_add(i / 2, 1.0);
    (p + i).put(unordered, 1.0);
    a.get(i * 8, y.subspan(i * 8, 8));
    use(owner.get());
  });
  array<array<double>> rows{block(all), "rows"};
  forall(rows.domain(), with(inout(rows)), [](index_t i, auto row) { row(i).put(0, 1.0); });
  forall_chunks(all, [&](range chunk) { use(a.get(chunk.first)); });
}

}
