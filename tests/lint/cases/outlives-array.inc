namespace outlives_array {

array<double> make();
struct holder { array_ref<double> kept; };

array_ref<double> returns_ref() {
  array<double> a{all, "a"};
  return a.ref();  // finds outlives-array `a.ref`
}
array_ref<const double> returns_converted() {
  array<double> a{all, "a"};
  return a;  // finds outlives-array `a;`
}
auto returns_variable() {
  array<double> a{all, "a"};
  auto part = a.slice(range{0, 4});
  return part;  // finds outlives-array `part`
}
const double* returns_data() {
  const array<double> a = make();
  return a.local(in).data();  // finds outlives-array `a.local`
}
auto returns_closure() {
  array<double> a{all, "a"};
  return [r = a.ref()] { use(r); };  // finds outlives-array `[r`
}
future<void> returns_task() {
  array<double> a{all, "a"};
  return async([&a] { use(a); });  // finds outlives-array `async`
}
holder returns_struct() {
  array<double> a{all, "a"};
  return {a.ref()};  // finds outlives-array `{a`
}

void escapes(holder& into, std::vector<array_ref<double>>& list, scope& callers) {
  const auto of_temporary = make().ref();  // finds outlives-array `make`
  array_ref<double> outer;
  future<void> pending;
  {
    array<double> a{all, "a"};
    outer = a.ref();                          // finds outlives-array `outer`
    into.kept = a.ref();                      // finds outlives-array `into`
    list.push_back(a.ref());                  // finds outlives-array `list`
    pending = async([&] { use(a); });         // finds outlives-array `pending`
    callers.begin([&a] { use(a); });          // finds outlives-array `callers`
  }
  use(outer);
  sync([](scope& tasks) {
    array<double> a{all, "a"};
    const auto r = a.ref();
    tasks.begin([r] { use(r); });                          // finds outlives-array `tasks`
    tasks.begin_on(1, [s = a.ref()] { use(s); });          // finds outlives-array `tasks`
    tasks.begin_on(1, with(r), [](auto s) { use(s); });    // finds outlives-array `tasks`
  });
  std::vector<future<void>> declared_first;
  array<double> b{all, "b"};
  declared_first.push_back(async([&b] { use(b); }));  // finds outlives-array `declared_first`
}

array<double> returns_owner() {
  array<double> a{all, "a"};
  return a;
}
array_ref<double> returns_callers(array<double>& a) { return a.ref(); }
array_ref<double> returns_static() {
  static array<double> a{all, "a"};
  return a.ref();
}
array_ref<double> hands_on(std::vector<array<double>>& owners) {
  array<double> a{all, "a"};
  const auto r = a.ref();
  owners.push_back(std::move(a));
  return r;
}
double returns_element() {
  array<double> a{all, "a"};
  const auto view_of = [&] { return a.local(in); };
  use(sum(make().ref()));
  return view_of()(0) + a.ref().get(0);
}

void near_misses(array<double>& callers) {
  array<double> a{all, "a"};
  array_ref<double> current = callers.ref();
  current = a.ref();
  use(current);
  sync([&](scope& tasks) { tasks.begin([r = a.ref()] { use(r); }); });
  sync([&](scope& tasks) {
    array<double> own{all, "own"};
    tasks.begin([first = own.get(0)] { use(first); });
    sync([&](scope& inner) { inner.begin([&own] { use(own); }); });
  });
  auto joined_first = async([&a] { use(a); });
  std::vector<future<void>> declared_after;
  declared_after.push_back(async([&a] { use(a); }));
  future<void> awaited;
  {
    array<double> own{all, "own"};
    awaited = async([&own] { use(own); });
    awaited.get();
  }
}

}
