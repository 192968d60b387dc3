// How a loop's body may take its items, and with REFUSED_* defined, what must not compile. See expect_refusals.cmake.
#include <corbel/gpu_launch.hpp>
#include <corbel/gpu_loop.hpp>
#include <corbel/kernel.hpp>
#include <corbel/sparse_loop.hpp>
#include <utility>

namespace corbel::test {

inline void by_reference(index_t /*i*/, double& total) noexcept { total += 1; }
inline void by_value(index_t /*i*/, double /*total*/) noexcept {}
template <class Total>
struct sealed final {
  void operator()(index_t /*i*/, Total total) const noexcept { total += 1; }
};
struct sealed_and_generic final {
  void operator()(index_t /*i*/, auto& total) const noexcept { total += 1; }
};

void loop_bodies(double& total, [[maybe_unused]] array<double>& a, [[maybe_unused]] sparse_array<double>& s,
                 [[maybe_unused]] const gpu_array<double>& g, [[maybe_unused]] const gpu_stream& on) {
  [[maybe_unused]] const range all{0, 9};
  [[maybe_unused]] const auto sum = reduce_into(total, std::plus<>{});
#if defined(REFUSED_ACCUMULATORS)
  forall(all, with(sum), [](index_t, double t) { t += 1; });                                  // refused
  forall(all, with(sum), [](auto, auto t) { t += 1; });                                       // refused
  forall(all, with(sum), [](index_t, float t) { t += 1; });                                   // refused
  forall(all, with(sum), by_value);                                                           // refused
  forall(all, with(sum), CORBEL_KERNEL((index_t, double t) { t += 1; }));                     // refused
  forall(box<2>{all, all}, with(sum, 2, sum), [](auto, auto, auto&, auto, auto t) { ++t; });  // refused
  forall_chunks(all, with(sum), [](range, auto t) { t += 1; });                               // refused
  forall(a.domain(), with(in(a), sum), [](index_t i, const auto& x, auto t) { t += x(i); });  // refused
  forall_chunks(world(), a.domain(), with(sum, in(a)), [](range, auto t, auto) { t += 1; });  // refused
  forall(s, with(sum), [](index_t, double& x, auto t) { t += x; });                           // refused
  forall(all, with(sum), sealed<double>());                                                   // refused
  launch(on, all, with(g, sum), CORBEL_KERNEL((index_t i, auto x, auto t) { t += x(i); }));   // refused
  forall(all, cpu_share(25), with(sum), by_reference, [](gpu, range, auto t) { t += 1; });    // refused
#elif defined(REFUSED_INTENTS)
  forall(a.domain(), with(a), [](index_t i, auto x) { x(i) = 1; });  // refused
#else
  forall(all, with(sum), by_reference);
  forall(all, cpu_share(25), with(sum), by_reference, [](gpu, range, auto& t) { t += 1; });
  forall(all, with(sum), sealed<double&>());
  forall(all, with(sum), sealed_and_generic());
  launch(on, all, with(g, sum), CORBEL_KERNEL((index_t i, auto x, auto& t) { t += x(i); }));
  forall(all, with(sum), [](index_t, auto&& t) { t += 1; });
  forall(all, with(sum), [](auto&&... given) { by_reference(std::forward<decltype(given)>(given)...); });
  // Only an accumulator is lost in a copy.
  forall(all, with(2.0, per_task([] { return 3.0; }), sum), [](index_t, auto x, auto y, auto& t) { t += x * y; });
#endif
}

}  // namespace corbel::test
