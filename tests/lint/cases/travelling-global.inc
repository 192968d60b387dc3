namespace travelling_global {

double factor = 1;
int hits;
std::vector<double> table;
struct settings { static inline int order = 2; double step; } options;
double scaled(double x) { return factor * x; }  // finds travelling-global `factor`

void reads(array<double>& a, int given) {
  factor = 2;
  static int calls = 0;
  static const int first_given = given;
  use(on(1, [] { return factor; }));                  // finds travelling-global `factor`
  use(async_on(1, [] { return table[0]; }));          // finds travelling-global `table`
  coforall_locales([] { use(settings::order); });     // finds travelling-global `settings`
  coforall_locales([] { use(options.step); });        // finds travelling-global `options`
  on(1, [] { ++hits; });                              // finds travelling-global `hits`
  use(fast_on(1, [] { return calls; }));              // finds travelling-global `calls`
  use(on(1, [] { return first_given; }));             // finds travelling-global `first_given`
  sync([](scope& tasks) { tasks.begin_on(1, [] { use(scaled(1)); }); });
  forall(a.domain(), with(out(a)), [](index_t i, auto x) { x(i) = factor; });  // finds travelling-global `factor`
}

constexpr double pi = 3.14;
const std::string name = "plate";
double set_everywhere;
std::vector<int> filled_everywhere;
std::string journal;
int set_before_run;
std::atomic<int> arrivals;
thread_local int own_thread;
corbel::mutex guard;
void fill_table() { filled_everywhere.assign(4, 1); }
int next_number() {
  static int last;
  return ++last;
}

void near_misses(array<double>& a) {
  static const int fixed = 4;
  coforall_locales([value = factor] { set_everywhere = value; });
  coforall_locales([] { fill_table(); });
  on(1, [] { ++arrivals; });
  on(1, [] { journal += '.'; });
  use(on(1, [] { return std::exchange(journal, {}); }));
  on(0, [] { use(factor); });
  coforall_locales([] { if (here() == 0) use(factor); });
  on(1, [] {
    static int own_calls;
    const std::lock_guard held(guard);
    use(pi, name, fixed, set_everywhere, filled_everywhere[0], set_before_run, arrivals.load(), own_thread, ++own_calls);
    use(next_number(), sizeof factor, to_global(&factor), errno);
    std::cout << "here\n";
  });
  on(1, [factor = factor] { use(factor); });
  on(1, with(factor), [](double given) { use(given); });
  forall(all, [](index_t) { use(factor); });
  forall(corbel::local(all), [](index_t) { use(factor); });
  forall(world(), a.domain(), [](index_t) { use(factor); });
  use(async([] { return factor; }));
}

}

int main(int argc, char** argv) {
  travelling_global::set_before_run = argc;
  return corbel::run(argc, argv, [] { travelling_global::hits = 1; });
}
