// The ways in which a body reaches a loop.
namespace bodies {

double total;
void plain_function(index_t i) { total += i; }  // finds shared-write `total`
void declared_first(index_t i);
void never_a_body(index_t i) { total += i; }

struct functor {
  double* sum;
  void operator()(index_t i) const { *sum += i; }  // finds shared-write `*sum`
};
struct base_functor {
  void operator()(index_t i) const { total += i; }  // finds shared-write `total`
};
struct inherits : base_functor {};
struct replaced_functor {
  void operator()(index_t i) const { total += i; }
};
struct replaces : replaced_functor {
  void operator()(index_t) const {}
};
struct out_of_line {
  double* sum;
  void operator()(index_t i) const;
};

template <class Body>
void wrapper(Body&& body) { forall(all, body); }

#define EACH(indices, ...) corbel::forall(indices, [&](index_t i) __VA_ARGS__)
#define ADD_ONE(x) x += 1

template <class T>
void in_template() {
  T sum{};
  forall(all, [&](index_t) { sum += 1; });  // finds shared-write `sum +=`
}
template <class T>
void only_ever_atomic() {
  T sum{};
  forall(all, [&](auto i) { sum += i; });
}

void forms(array<double>& a) {
  double sum = 0;
  const auto named = [&](index_t i) { sum += i; };  // finds shared-write `sum +=`
  const auto serial = [&](index_t i) { sum += i; };
  forall(all, named);
  for (index_t i : all) serial(i);
  forall(all, [&](auto i) { sum += i; });  // finds shared-write `sum +=`
  wrapper([&](index_t i) { sum += i; });   // finds shared-write `sum +=`
  forall(all, plain_function);
  forall(all, &declared_first);
  forall(all, functor{&sum});
  forall(all, inherits{});
  forall(all, replaces{});
  forall(all, out_of_line{&sum});
  forall(all, dynamic_schedule(4), with(1), [&](index_t, int step) { sum += step; });  // finds shared-write `sum +=`
  forall_chunks(all, [&](range chunk) { sum += chunk.size(); });                       // finds shared-write `sum +=`
  forall(world(), a.domain(), with(in(a)), [&](index_t i, auto x) { sum += x(i); });   // finds shared-write `sum +=`
  use(reduce(all, std::plus<>{}, 0.0, [&](index_t) { return ++sum; }));                // finds shared-write `++sum`
  EACH(all, {
    use(i);
    sum -= 1;  // finds shared-write `sum`
  });
  forall(all, [&](index_t) { ADD_ONE(sum); });  // finds shared-write `sum)`
  RAJA::forall<RAJA::seq_exec>(RAJA::RangeSegment{0, n}, [&](auto i) { sum += i; });  // finds shared-write `sum +=`
  Kokkos::parallel_for(n, [&](int i) { sum += i; });                                  // finds shared-write `sum +=`
  std::ranges::for_each(std::array{1, 2}, [&](int i) { sum += i; });
  in_template<int>();
  in_template<double>();
  only_ever_atomic<std::atomic<long>>();
}

void declared_first(index_t i) {
  double own = 0;
  own += i;
  total += own;  // finds shared-write `total`
}
void out_of_line::operator()(index_t) const { ++*sum; }  // finds shared-write `++`

}
