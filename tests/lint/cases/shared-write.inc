namespace shared_write {

struct stats {
  long hits;
  std::atomic<long> safe;
};
long global;
thread_local long own_thread;
void add_to(double& total, double term) { total += term; }
double twice(double& value) { return 2 * value; }

void races(double* p, stats* s, std::vector<double>& v, array<double>& a, int k) {
  double sum = 0;
  bool found = false;
  double scratch[8];
  std::complex<double> z;
  std::vector<bool> bits(n);
  std::map<int, int> counts;
  std::mt19937 engine;
  std::uniform_real_distribution<double> uniform;
  corbel::mutex guard;
  forall(all, [&](index_t i) {
    sum += p[i];                  // finds shared-write `sum`
    if (p[i] < 0) found = true;   // finds shared-write `found`
    if (p[i] == 3) k = i;         // finds shared-write `k = i`
    ++global;                     // finds shared-write `++`
    s->hits++;                    // finds shared-write `s->`
    *p = 1;                       // finds shared-write `*p`
    p[0] += 1;                    // finds shared-write `p[0]`
    v[k + 1] = 2;                 // finds shared-write `v[`
    v.back() = 2;                 // finds shared-write `v.`
    z += 1.0;                     // finds shared-write `z`
    add_to(sum, 1);               // finds shared-write `add_to`
    std::swap(p[i], sum);         // finds shared-write `std`
    v.clear();                    // finds shared-write `v.`
    counts[i] = 1;                // finds shared-write `counts`
    bits[i] = true;               // finds shared-write `bits`
    p[i] = uniform(engine);       // finds shared-write `uniform`
    ++scratch[int(p[i])];         // finds shared-write `++`
    const auto bin = static_cast<std::size_t>(p[i] * 8);
    v[bin] += 1;                  // finds shared-write `v[`
    v[i % 3] += p[i];             // finds shared-write `v[`
    if (i > 0) sum = 1;           // finds shared-write `sum`
    static int calls;
    ++calls;                      // finds shared-write `++`
    for (int j = 0; j < 8; ++j) scratch[j] = p[i];  // finds shared-write `scratch`
  });
  forall(all, [&](index_t) {
    sum += 1;  // finds shared-write `sum`
    std::lock_guard too_late(guard);
  });
  forall(all, [&](index_t) {
    { std::lock_guard released(guard); }
    sum += 1;  // finds shared-write `sum`
  });
  forall(all, [&total = sum](index_t) { total += 1; });                       // finds shared-write `total +=`
  forall(a.domain(), with(inout(a)), [](index_t i, auto x) { x(0) += x(i); });  // finds shared-write `x(0)`
  coforall(4, [&](index_t task) { sum += task; });                            // finds shared-write `sum`
  sync([&](scope& tasks) {
    for (int t = 0; t < 4; ++t) tasks.begin([&] { sum += 1; });  // finds shared-write `sum`
  });
  sync([&](scope& tasks) {
    tasks.begin([&] { sum += 1; });  // finds shared-write `sum`
    tasks.begin([&] { sum -= 1; });  // finds shared-write `sum`
    tasks.begin([&] { found = true; });
  });
}

template <class Body>
void each_index(Body body) { forall(all, [&](index_t i) { body(i); }); }
template <class Body>
void each_pair(Body body) { each_index([&](index_t i) { body(i, i + 1); }); }
struct tally {
  void operator()(double term) { total += term; }  // finds shared-write `total`
  double total;
};
struct own_tally {
  void operator()(double term) { total += term; }
  double total;
};
auto adder_to(double& total) { return [&total](double term) { total += term; }; }

void through_closures(double* p, std::vector<double>& v) {
  double sum = 0;
  each_index([&](index_t i) { sum += i; });              // finds shared-write `sum`
  each_index([&](auto i) { v.push_back(i); });           // finds shared-write `v.`
  each_index([&](index_t i) { ++v[int(p[i])]; });        // finds shared-write `++`
  each_pair([&](index_t i, index_t j) { sum = i * j; });  // finds shared-write `sum`
  const auto third = [&](double term) { sum += term; };  // finds shared-write `sum`
  each_pair([&](index_t i, index_t) { third(i); });
  const auto add = [&](double term) { sum += term; };  // finds shared-write `sum`
  auto next = [count = 0]() mutable { return ++count; };  // finds shared-write `++`
  tally shared;
  forall(all, [&](index_t i) { add(i); shared(next()); });
  const auto given = [&](double term) { sum += term; };  // finds shared-write `sum`
  forall(all, with(given), [](index_t i, auto call) { call(i); });
  const auto in_coforall = [&] { sum += 1; };  // finds shared-write `sum`
  coforall(4, [&](index_t) { in_coforall(); });
  const auto in_tasks = [&] { sum += 1; };  // finds shared-write `sum`
  sync([&](scope& tasks) {
    for (int t = 0; t < 4; ++t) tasks.begin([&] { in_tasks(); });
  });
}

void closures_without_races(double* p) {
  double sum = 0;
  corbel::mutex guard;
  each_index([&](index_t i) { double own = 0; own += i; p[i] = own; });
  each_index([&](index_t i) { if (i == 0) sum = 1; });
  each_index([&](index_t i) { const std::lock_guard held(guard); sum += i; });
  const auto add = [&](double term) { sum += term; };
  const auto clear = [](double* at, double& value) { at[0] = value = 0; };
  const auto apply = [](auto call) { call(); };
  forall(all, with(p), [&](index_t i, double* q) {
    double own = 0;
    clear(q + i, own);
    apply([&] { own += 1; });
    adder_to(own)(1);
    own_tally mine;
    mine(1);
    if (i == 0) add(1);
  });
  forall(all, [&](index_t i) { const std::lock_guard held(guard); add(i); });
  forall(all, with(per_task([] { return own_tally(); })), [](index_t i, own_tally& mine) { mine(i); });
  sync([&](scope& tasks) {
    for (int t = 0; t < 4; ++t) {
      const auto set = [p, t] { p[t] = 1; };
      tasks.begin([set] { set(); });
    }
  });
}

struct outputs {
  double* values;
  int count;
};

void through_with(double* p, stats* s, std::vector<double>& v, std::span<double> part, outputs both) {
  forall(all, with(p, s, &v, part, both), [](index_t i, auto q, stats* const& t, auto* list, std::span<double> some, outputs to) {
    q[0] += 1;           // finds shared-write `q[0]`
    *q = 1;              // finds shared-write `*q`
    ++q[int(q[i])];      // finds shared-write `++`
    t->hits++;           // finds shared-write `t->`
    list->push_back(1);  // finds shared-write `list`
    some[0] = 1;         // finds shared-write `some`
    to.values[0] = 1;    // finds shared-write `to.`
    q[i] = some[i] = to.values[i] = 1;
    t->safe++;
  });
  forall(all, with(p, per_task([] { return 0; })), [](index_t, double* q, int&) { q[0] = 1; });  // finds shared-write `q[0]`
  forall(all, with(p, part, both), [](index_t i, double* q, std::span<double> some, outputs to) {
    q += i;
    some = some.subspan(i);
    to.values += i;
    q[0] = some[0] = to.values[0] = to.count = 1;
  });
  forall(all, with(per_task([p] { return p + this_worker(); })), [](index_t, double* own) { own[0] += 1; });
  forall(range{0, 1}, with(p), [](index_t, double* q) { *q = 1; });
  forall(range{0, 2}, with(p), [](index_t, double* q) { *q = 1; });  // finds shared-write `*q`
  const auto scratch = per_task([] { return std::vector<double>(1); });
  forall(all, with(scratch), [](index_t, std::span<double> own) { own[0] += 1; });
}

struct solver {
  void step() {
    forall(all, [this](index_t i) { residual += i; });  // finds shared-write `residual`
    forall(all, [this](index_t i) { values[i] = 0; });
  }
  double residual;
  std::vector<double> values;
};

void near_misses(double* p, stats* s, std::vector<std::array<double, 3>>& rows, array<double>& a, const int* owner) {
  double sum = 0;
  double other = 0;
  std::atomic<long> count = 0;
  std::atomic<bool> claimed = false;
  std::vector<char> flags(n);
  std::vector<stats> each(n);
  corbel::mutex guard;
  std::once_flag once;
  std::atomic<int> bins[4];
  per_locale<std::map<int, int>> table;
  forall(all, [&](index_t i) {
    double own = sum;
    own += twice(sum);
    add_to(own, 1);
    add_to(p[i], 1);
    p[i] = own;
    *(p + i) = own;
    rows[i][0] = own;
    each[i].hits++;
    flags[i] = 1;
    ++count;
    count = 3;
    s->safe += 1;
    ++own_thread;
    p[this_worker()] += 1;
    p[count++] = 1;
    std::atomic_ref(sum) += 1;
    double& mine = p[i];
    mine = 2;
    const auto [row, column] = std::pair(i / 3, i % 3);
    rows[row][column] = 1;
    for (int j = 0; j < 3; ++j) p[3 * i + j] = 0;
    for (index_t j = i * 3; j < i * 3 + 3; ++j) p[j] = 0;
    for (int j = 0; j < n; ++j) if (owner[j] == i) p[j] = 0;
    if (i == 0) other = 1;
    if (!i) other = 1;
    if (i > 0) p[i] = 1; else other = 1;
    switch (i) { case 0: other = 1; }
    p[(i + 1) % n] += 1;
    ++p[this_worker() * 8 + owner[i]];
    ++bins[owner[i] % 4];
    for (int k = owner[i]; k < owner[i + 1]; ++k) ++p[k];
    if (i == n - 1) { p[0] = 1; }
    if (!claimed.exchange(true)) other = 2;
    std::call_once(once, [&] { other = 3; });
    std::minstd_rand engine(i);
    p[i] = std::uniform_real_distribution<double>()(engine);
    const auto bump = [&own] { own += 1; };
    bump();
    struct counter {
      void tick() { ++ticks; }
      int ticks;
    };
  });
  forall(all, [&](index_t) {
    const std::lock_guard held(guard);
    if (sum < 5) { sum += 1; }
  });
  forall(all, [&](index_t) {
    guard.lock();
    sum += 1;
    guard.unlock();
  });
  forall(all, [&](index_t) {
    while (!guard.try_lock_for(1ms)) {}
    sum += 1;
    guard.unlock();
  });
  forall(all, [&](index_t i) {
    if (i != 0) return;
    sum = 1;
  });
  sync_var<bool> token(true);
  task_local<int> own_task;
  coforall(4, [&](index_t) {
    ++*own_task;
    token.read();
    sum += 1;
    token.write(true);
  });
  latch first_done(1);
  sync([&](scope& tasks) {
    tasks.begin([&] { sum = 1; first_done.count_down(); });
    tasks.begin([&] { first_done.wait(); sum += 1; });
  });
  sync([&](scope& tasks) {
    if (owner[0] == 0) tasks.begin([&] { sum = 1; });
    else tasks.begin([&] { sum = 2; });
  });
  forall_chunks(all, [&](range chunk) { for (const index_t j : chunk) p[j] = 0; });
  forall(all, with(reduce_into(sum, std::plus<>{})), [&](index_t i, double& total) { total += p[i]; });
  forall(a.domain(), with(out(a)), [](index_t i, auto x) { x(i) = 1; });
  coforall(2, [&](index_t task) {
    if (task == 1) {
      sum = 1;
      return;
    }
    other = 1;
  });
  coforall_locales([] { global = 1; });
  forall(all, with(per_task([] { return aggregator(); })), [t = table.ref()](index_t, aggregator& batch) {
    batch.on(1, [t] { ++(*t)[3]; });
  });
  sync([&](scope& tasks) {
    tasks.begin([&] { sum = 1; });
    for (int t = 0; t < 4; ++t) tasks.begin([&, t] { p[t] = 1; });
    for (int t = 0; t < 4; ++t) tasks.begin([sum]() mutable { sum += 1; });
    for (auto& row : rows) tasks.begin([&row] { row[0] = 1; });
  });
  for (int step = 0; step < 4; ++step) sync([&](scope& tasks) { tasks.begin([&] { sum += 1; }); });

  RAJA::ReduceSum<double> reducer;
  RAJA::forall<RAJA::seq_exec>(RAJA::RangeSegment{0, n}, [=](long i) { reducer += p[i]; });
  use(reducer.get());
  Kokkos::View<double> view;
  Kokkos::parallel_for(1, [=](int) { view(0) = 1; });
  coforall(1, [&](index_t) { sum += 1; });
  Kokkos::parallel_for(Kokkos::TeamPolicy{}, [=](const Kokkos::TeamMember& team) {
    view(team.league_rank()) = 1;
    Kokkos::atomic_add(&view(0), 1.0);
    Kokkos::single([&] { view(0) = 1; });
  });
}

}
