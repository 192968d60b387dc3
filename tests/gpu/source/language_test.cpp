// What a kernel may contain means the same on a GPU as on the CPU. Each kernel holds many constructs, since compiling
// one takes a second.
#include <gmock/gmock.h>

#include <bit>
#include <cfloat>
#include <climits>
#include <corbel/gpu_launch.hpp>
#include <cstdint>
#include <limits>
#include <memory>
#include <numbers>
#include <vector>

// The kernels go near the edges of what C++ allows.
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wfloat-conversion"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wsequence-point"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wabsolute-value"
#endif

// Notes a number in the next place of the index's row of `out`.
#define SAY(...) out(i * 128 + said++) = static_cast<double>(__VA_ARGS__)

// clang-format off
// NOLINTBEGIN(bugprone-*,performance-*,misc-*,modernize-*,clang-analyzer-*,clang-diagnostic-*): that is what is tested
CORBEL_KERNEL_PREAMBLE(gas,
  struct cell { double density, energy; };
  struct mixed { char tag; double weight = 2.5; bool is_on = true; short counts[3]; cell inner{1, 2}; float last; };
  struct alignas(16) pair { float first, second; static constexpr int width = 2; };
  typedef struct { int low, high; } span;
  enum side { left, right = 5, beyond };
  enum class phase : std::uint8_t { solid, liquid = 200, vapour };
  using real = double;
  constexpr int order = 2 + 1;
  inline constexpr real gamma = 1.4, twice = 2 * gamma;
  constexpr double weights[] = {0.25, 0.5, gamma};
  constexpr cell vacuum{0.125, -1};
  namespace nested { constexpr long depth = 7; }

  inline real pressure(cell c, real ratio = gamma) noexcept { return (ratio - 1) * c.density * c.energy; }
  [[nodiscard]] inline double mass(const cell& c) { return c.density * 2; }
  inline void heat(cell& c, const double& by) { c.energy += by; }
  inline double& energy_of(cell& c) { return c.energy; }
  inline cell operator+(const cell& a, const cell& b) { return {a.density + b.density, a.energy + b.energy}; }
  inline cell operator*(double by, cell a) { return cell{by * a.density, by * a.energy}; }
  inline cell operator-(cell a) { return -1 * a; }
  inline cell& operator+=(cell& a, cell b) { a = a + b; return a; }
  inline cell max(cell a, cell b) { return {max(a.density, b.density), std::max(a.energy, b.energy)}; }
  inline double total(const double* first, int count) { double sum = 0; while (count-- > 0) sum += *first++; return sum; }
  inline double ends(const double (&all)[3]) { return all[0] - all[2]; }
  inline auto square(auto x) { return x * x; }
  inline auto neighbours(auto view, index_t at) -> double { return view(at) + view((at + 1) % 8); }
  inline int later(int);
  inline int sooner(int n) { return later(n) + 1; }
  inline int later(int n) { return n * order; }

  inline int which(int) { return 1; }
  inline int before_the_others() { return which(1.5); }
  inline int which(double) { return 2; }
  inline int which(bool) { return 3; }
  inline int which(long) { return 4; }
  inline int which(long long) { return 5; }
  inline int which(unsigned) { return 6; }
  inline int which(char) { return 7; }
  inline int which(phase) { return 8; }
  inline int which(unsigned long) { return 9; }
  inline int how(double&) { return 1; }
  inline int how(const double&) { return 2; });

namespace {

using corbel::index_t;

const auto numbers = CORBEL_KERNEL_USING(gas, (index_t i, auto out, auto x) {
  using gas::which;
  int said = 0;
  const int n = int(i) - 4;
  SAY(n / 3); SAY(n % 3); SAY(n >> 1); SAY(n < 1U); SAY(n < 1L); SAY(-n + 0U); SAY(~n); SAY(- -n); SAY(!x(i));
  SAY(1LL << (40 + i)); SAY(1'000'000 * 3ULL); SAY(0xFFFFFFFF + 1); SAY(4294967295 + 1); SAY(0b101 + 017); SAY(0x1p-3 + 1'0.5e1);
  SAY(-7 / 2); SAY(-7 % 2); SAY(-1 < 1U); SAY(-8 >> 1); SAY(~0U >> 4); SAY(INT64_MIN / 3); SAY(0.1f + 0.2f); SAY(0.1f + 0.2);
  unsigned char small = 200 + i;
  SAY(small << 9); SAY(small + small); SAY(small += 100); SAY(-small); SAY(char(small) + 'a' + '\n');
  auto either = n > 0 ? small : static_cast<unsigned char>(255);
  either += 3;
  auto is_less = n < 0;
  is_less += 2;
  SAY(either); SAY(is_less); SAY(bool(x(i) / 100)); SAY(sizeof(n < 0) + 10 * sizeof 'a' + 100 * sizeof(long long));
  SAY(x(i) ? 1 : 0.5f); SAY(n > 0 and not (n == 2) or n == -3); SAY(n bitand 6 xor 1); SAY((small++, small));
  SAY(which(n < 0)); SAY(which('a')); SAY(which(small)); SAY(which(1.5f)); SAY(which(i)); SAY(which(i + 1LL)); SAY(which(n + 1U));
  SAY(which(i + 1U)); SAY(which(sizeof n)); SAY(which(0xFFFFFFFF)); SAY(which(4294967295)); SAY(which(gas::right));
  SAY(which(gas::phase::solid)); SAY(which(+true)); SAY(gas::before_the_others());
  SAY(double(n) / 2); SAY((float)x(i)); SAY(index_t{3} + int()); SAY((unsigned short)n); SAY(std::uint32_t(n)); SAY(int(x(i)));
  SAY((double(n) + 1) * 2); SAY(static_cast<std::int8_t>(small)); SAY(corbel::index_t(2.9));
  const auto a = x(i), b = a * a;
  auto c{1.5f}, d = c / 7;
  double e(3), f{};
  decltype(d) g = 1.0 / 3;
  std::remove_cvref_t<decltype(x(i))> h = 0.1;
  h += a;
  SAY(a * b + b); SAY(d); SAY(e + f); SAY(g); SAY(h);
  SAY(DBL_MAX); SAY(DBL_EPSILON); SAY(FLT_MIN); SAY(INT_MIN); SAY(M_PI); SAY(INFINITY); SAY(-HUGE_VAL); SAY(NAN);
  SAY(std::numeric_limits<double>::lowest()); SAY(std::numeric_limits<float>::epsilon()); SAY(std::numeric_limits<double>::min());
  SAY(std::numeric_limits<float>::max()); SAY(std::numeric_limits<double>::denorm_min()); SAY(std::numeric_limits<float>::infinity());
  SAY(std::numeric_limits<double>::quiet_NaN()); SAY(std::numeric_limits<index_t>::min()); SAY(std::numeric_limits<unsigned>::max());
  SAY(std::numeric_limits<short>::lowest()); SAY(std::numeric_limits<int>::digits + std::numeric_limits<double>::digits);
  SAY(std::numbers::pi); SAY(std::numbers::sqrt2_v<float>); SAY(std::bit_cast<std::uint64_t>(a) >> 40);
});

const auto statements = CORBEL_KERNEL((int i, auto out, const auto& x) noexcept -> void {
  int said = 0;
  double local = 1, global = 2, kernel = 3, constant = 4, half = 5, step = 6, length = 7, dot = 8, min = 9, uint = 10, M_PI_F = 11;
  SAY(local + global * kernel - constant / half + step * length - dot + min * uint + M_PI_F);
  SAY(x(index_t(abs(x((i + 1) % 8))) % 8));
  {
    [[maybe_unused]] const double out_of_use = 0;
    const double x = 3;
    for (int i = 0; i < 3; ++i) local += x * i;
    SAY(local);
  }
  auto& mine = out(i * 128 + said++);
  const double& seen = mine;
  const float& rounded = x(i);
  double& other = local;
  auto&& made = x(i) + 1;
  mine = 4; other += seen; made *= 2;
  SAY(seen); SAY(rounded); SAY(local); SAY(made);

  using real = float;
  typedef real row[3];
  using std::size_t, std::swap;
  constexpr size_t rows = 2;
  static constexpr int primes[] = {2, 3, 5};
  row table[rows] = {{1, 2}, {4, 5, 6}};
  int flat[3][2] = {1, 2, 3, 4, 5}, zeros[std::max(2, 3) + 1]{}, open[][2] = {{1}, {2, 3}};
  static_assert(rows == 2, "two");
  for (auto& each : table) for (real& one : each) one *= 2;
  for (const auto& each : table) for (auto one : each) SAY(one);
  for (const int prime : primes) SAY(prime);
  SAY(std::size(flat) + sizeof zeros + sizeof open); SAY(flat[2][0] + flat[2][1] + zeros[3]);
  swap(table[0][1], table[1][2]); std::swap(mine, local);
  SAY(table[0][1]); SAY(local);
  const double* at = &x(0);
  real* last = table[1] + 2;
  SAY(at[i] + *(at + 1)); SAY(last - table[1]); SAY(*--last);

  _Pragma("GCC unroll 4") for (int k = 0, l = 9; k < l; ++k, --l) {
    if (k == i) continue;
    if (k > 3) break; else if (k == 2) [[unlikely]] step += l; else step *= 2;
  }
  int count = i;
  while (double(count) < 5) count += 2;
  do --count; while (count > 5);
  for (;;) if (++count % 3 == 0) break;
  if (const int twice = 2 * i; twice > 6) SAY(twice); else SAY(-twice);
  if constexpr (rows > 2) { SAY(1); } else { SAY(2); }
  switch (i % 4) {
    case 0: count += 10; [[fallthrough]];
    case rows - 1: { count += 100; break; }
    case 2: default: count = -count;
  }
  SAY(step); SAY(count);
  if (i == 3) return;
  i += 0;
  SAY(99);
});

const auto preamble = CORBEL_KERNEL_USING(gas, (index_t i, auto out, auto x, auto cells, auto marks, gas::mixed given, gas::phase state) {
  using gas::cell;
  int said = 0;
  auto& mine = cells(i);
  mine = {x(i), 3};
  cell copy = mine, zero{};
  gas::heat(mine, 1); heat(copy, x(i)); energy_of(mine) *= 2; gas::energy_of(copy)++;
  SAY(cells(i).energy); SAY(copy.energy); SAY(pressure(mine)); SAY(gas::pressure({1, 2}, 3)); SAY(zero.density);
  SAY(mass(mine) + mass(copy) + mass(gas::vacuum) + mass(cell{4, 5}) + gas::mass({.density = 6, .energy = 0}));
  copy = cell{copy.energy, copy.density};
  (copy += 2 * mine + -gas::vacuum).density += 1;
  SAY(copy.density); SAY(copy.energy); SAY(max(copy, mine).energy); SAY((i > 2 ? copy : mine).density);
  auto [density, energy] = mine;
  auto& [same_density, same_energy] = mine;
  density += 1; same_energy = 8;
  SAY(density + energy + same_density); SAY(cells(i).energy);
  cell both[2] = {{1, 2}, {3, 4}};
  int k = 0;
  both[k++] = both[k] + copy;
  for (const auto& [first, second] : both) SAY(first + second);
  const cell* pointed = &both[1];
  SAY(pointed->energy);

  gas::mixed plain, some{'a', 1}, flat{'b', 1, false, 4, 5, 6, 7, 8, 9}, several[2] = {{'c'}};
  SAY(plain.weight + plain.is_on + plain.inner.energy); SAY(some.weight + some.is_on + some.counts[2] + some.inner.density);
  SAY(flat.counts[1] + flat.inner.energy * flat.last); SAY(several[0].tag + several[1].weight);
  SAY(given.tag); SAY(given.weight); SAY(given.is_on); SAY(given.counts[2]); SAY(given.inner.energy); SAY(given.last);
  SAY(sizeof(gas::mixed) + 100 * sizeof(gas::pair) + 10000 * alignof(gas::pair)); SAY(gas::pair::width); SAY(gas::span{1, 4}.high);
  struct own { int x; };
  SAY(own{3}.x);
  marks(i) = x(i);
  SAY(marks(i) + 1);

  SAY(gas::beyond + gas::side::left); SAY(state == gas::phase::vapour); SAY(static_cast<int>(state)); SAY(gas::phase(i) < state);
  switch (state) { case gas::phase::vapour: SAY(1); break; default: SAY(2); }
  double three[gas::order] = {1, 2, x(i)};
  SAY(gas::twice); SAY(gas::weights[i % 3]); SAY(gas::nested::depth); SAY(gas::sooner(2));
  SAY(gas::total(three, 3) + gas::total(gas::weights, 2) + gas::total(&x(0), 8)); SAY(gas::ends(three) + gas::ends(gas::weights));
  SAY(gas::square(0.1f)); SAY(gas::square(x(i))); SAY(gas::square(3) / 2); SAY(gas::neighbours(x, i));
  SAY(gas::how(three[0])); SAY(gas::how(gas::weights[0])); SAY(gas::how(1.0));
});

const auto constants = CORBEL_KERNEL((index_t i, auto out, auto, int n, auto c, corbel::constant_array<short> s, auto none,
                                      double zero, auto nan, int changed, float narrowed, bool flag, index_t, auto letter) {
  int said = 0;
  double t[n + 1][2], u[c.size()];
  for (int k = 0; k <= n; ++k) t[k][1] = k * i;
  for (index_t k = 0; k < c.size(); ++k) u[k] = c[k];
  SAY(t[n][1]); SAY(u[i % 3]); SAY(none.size()); SAY(*(c.end() - 1) + c.data()[0] + *c.begin());
  for (const auto each : c) SAY(each);
  for (const short& each : s) SAY(each);
  for (const auto each : none) SAY(each);
  changed += i;
  narrowed *= 3;
  SAY(zero); SAY(std::bit_cast<std::uint32_t>(nan)); SAY(changed); SAY(narrowed); SAY(flag); SAY(letter);
});

const auto exact_functions = CORBEL_KERNEL((index_t i, auto out, auto x) {
  int said = 0, exponent = 0;
  const int n = int(i) - 4;
  const double v = x(i);
  double whole = 0;
  SAY(abs(v)); SAY(abs(n) - 5); SAY(std::abs(i - 9) - 20); SAY(abs(short(n)) - 5); SAY(abs(-3)); SAY(fabs(n) / 8); SAY(fabsf(v));
  SAY(sqrt(i + 1)); SAY(sizeof(sqrt(2.0f)) + 10 * sizeof(pow(2.0f, 2)) + 100 * sizeof(sinf(2.0)) + 1000 * sizeof(fmax(1.0f, 2.0f)));
  SAY(pow(v, 2)); SAY(std::pow(n, 2.0f)); SAY(powf(v, 2)); SAY(floor(v)); SAY(ceil(v)); SAY(trunc(v)); SAY(round(v)); SAY(rint(v));
  SAY(nearbyint(v)); SAY(lround(v) / 2); SAY(llround(float(v))); SAY(copysign(2, v)); SAY(fdim(v, 1)); SAY(fma(v, v, n));
  SAY(v * v + 0.1); SAY(fmod(v, 2)); SAY(remainder(v, 2)); SAY(nextafter(v, 100)); SAY(ldexp(v, i)); SAY(frexp(v, &exponent));
  SAY(exponent); SAY(modf(v, &whole)); SAY(whole); SAY(fmax(v, 1)); SAY(fmin(v, 1.5f));
  SAY(isnan(v) + 2 * std::isinf(1 / v) + 4 * isfinite(n) + 8 * signbit(v));
  SAY(min(v, 1.0)); SAY(std::max(n, -1)); SAY(std::min<double>(n, v)); SAY(max({v, 0.5, -v})); SAY(std::clamp(v, -1.0, 2.0));
  SAY(min(0.0, -0.0 * abs(v))); SAY(max(double(NAN), v)); SAY(min(v, double(NAN))); SAY(min(unsigned(n), 7U));
  using namespace std::numbers;
  SAY(pi * ln2);
});

const auto rounded_functions = CORBEL_KERNEL((index_t i, auto out, auto x) {
  int said = 0;
  const double v = x(i) / 10;
  SAY(sin(i)); SAY(cos(v)); SAY(tan(v)); SAY(asin(v)); SAY(acos(v)); SAY(atan(v)); SAY(atan2(v, 2)); SAY(sinh(v)); SAY(cosh(v));
  SAY(tanh(v)); SAY(asinh(v)); SAY(acosh(i + 2)); SAY(atanh(v)); SAY(std::exp(v)); SAY(exp2(v)); SAY(expm1(v)); SAY(log(i + 2));
  SAY(log2(v + 2)); SAY(log10(v + 2)); SAY(log1p(v)); SAY(cbrt(v)); SAY(erf(v)); SAY(erfc(v)); SAY(tgamma(v + 2));
  SAY(lgamma(v + 5)); SAY(hypot(v, 1.5f)); SAY(hypot(v, 2, i)); SAY(pow(1.1f, v)); SAY(pow(v, 3));
});

// More of them than go through the tree at once.
const auto reducing = CORBEL_KERNEL((index_t i, index_t j, index_t k, index_t l, auto& sum, double& real_sum, int& wrapped,
                                     auto& least, float& most, auto& least_real, auto& most_whole, auto& least_unsigned,
                                     auto& most_unsigned, auto&& count) {
  const index_t mix = ((i * 31 + j) * 37 + k) * 41 + l;
  sum += mix * mix; real_sum += mix * 0.5; wrapped = int(unsigned(wrapped) + unsigned(mix) * 1000003U);
  least = min(least, int(mix % 1000) + 5000); most = max(most, -1.0f - abs(mix));
  least_real = min(least_real, 1.0 + abs(mix)); most_whole = max(most_whole, -1LL - abs(mix));
  least_unsigned = min(least_unsigned, 0xF0000000U + unsigned(abs(mix))); most_unsigned = max(most_unsigned, std::uint64_t(mix));
  ++count;
});
// NOLINTEND(bugprone-*,performance-*,misc-*,modernize-*,clang-analyzer-*,clang-diagnostic-*)
// clang-format on

constexpr index_t rows = 8;
constexpr index_t row = 128;

template <class T>
auto view_of(std::vector<T>& all) {
  return [&all](index_t at) -> T& { return all.at(static_cast<std::size_t>(at)); };
}

template <class T>
const T& on_cpu(const T& item) {
  return item;  // NOLINT(bugprone-return-const-ref-from-parameter): used at once
}
template <class T>
T on_cpu(const corbel::detail::constant_value<T>& item) {
  return item.value;
}
template <class T>
auto on_cpu(const corbel::gpu_memory<T>& item) {
  return [all = std::make_shared<T[]>(item.size())](index_t at) -> T& { return all[at]; };
}

// With no tolerance, each number that the kernel says must have the same bits.
void expect_as_on_cpu(const auto& kernel, double tolerance, const auto&... items) {
  std::vector<double> x{-2.5, 0.0, 0.1, 1.5, -0.7, 3.3, 7.0, 2.5};
  std::vector<double> wanted(rows * row);
  std::vector<double> found = wanted;
  for (index_t i = 0; i < rows; ++i) kernel(i, view_of(wanted), view_of(x), on_cpu(items)...);

  const corbel::gpu device;
  const corbel::gpu_memory<double> out(device, found.size());
  const corbel::gpu_memory<double> in(device, x.size());
  device.stream().copy(out, found.data(), found.size());
  device.stream().copy(in, x.data(), x.size());
  corbel::launch(device.stream(), corbel::range{0, rows}, corbel::with(out, in, items...), kernel);
  device.stream().copy(found.data(), out, found.size());
  for (std::size_t at = 0; at < found.size(); ++at) {
    EXPECT_TRUE(std::bit_cast<std::uint64_t>(found[at]) == std::bit_cast<std::uint64_t>(wanted[at]) ||
                std::abs(found[at] - wanted[at]) < tolerance * std::abs(wanted[at]))
        << "number " << at % row << " of index " << at / row << " is " << found[at] << ", not " << wanted[at];
  }
}

TEST(Language, NumbersAreConvertedAsInCxx) { expect_as_on_cpu(numbers, 0); }

TEST(Language, StatementsReferencesAndLocalArrays) { expect_as_on_cpu(statements, 0); }

TEST(Language, APreamblesTypesConstantsAndFunctions) {
  const corbel::gpu_memory<gas::cell> cells(corbel::gpu(), rows);
  const corbel::gpu_memory<bool> marks(corbel::gpu(), rows);
  expect_as_on_cpu(preamble, 0, cells, marks, gas::mixed{'z', -1, true, {1, 2, 3}, {4, 5}, 6}, gas::phase::vapour);
}

TEST(Language, ConstantsAndValuesKeepTheirBits) {
  using corbel::constant;
  const std::vector<double> reals{0.1, -0.0, 1e300};
  const std::vector<short> shorts{-1, 2, -3, 4, -5};
  const std::vector<float> none;
  expect_as_on_cpu(constants, 0, constant(3L), constant(reals), constant(shorts), constant(none), constant(-0.0),
                   constant(std::bit_cast<float>(0xffc12345U)), constant(-7), 0.1, true, 5, 'q');
}

TEST(Language, AConstantArrayThatIsTooLargeToCompileInIsReadFromMemory) {
  const std::vector<double> many(5000, 0.5);
  expect_as_on_cpu(CORBEL_KERNEL((index_t i, auto out, auto, const auto& c) {
                     for (const double each : c) out(i * 128) += each;
                     out(i * 128 + 1) = c[i] * c.size();
                   }),
                   0, corbel::constant(many));
}

TEST(Language, ExactFunctionsGiveTheSameBits) { expect_as_on_cpu(exact_functions, 0); }

TEST(Language, RoundedFunctionsWorkInTheSameType) { expect_as_on_cpu(rounded_functions, 1e-14); }

TEST(Language, EachKindOfReductionOverFourDimensions) {
  const auto reduce = [](const auto& loop) {
    std::tuple<long, double, int, int, float, double, long long, unsigned, std::uint64_t, float> all{
        1, 2, 3, INT_MAX, -FLT_MAX, DBL_MAX, LLONG_MIN, UINT_MAX, 0, 0};
    auto& [a, b, c, d, e, f, g, h, i, j] = all;
    using corbel::maximum, corbel::minimum, corbel::reduce_into;
    loop(corbel::box<4>{{-1, 2}, {3, 8}, {-2, 5}, {10, 47}},
         corbel::with(reduce_into(a, std::plus()), reduce_into(b, std::plus()), reduce_into(c, std::plus()),
                      reduce_into(d, minimum()), reduce_into(e, maximum()), reduce_into(f, minimum()),
                      reduce_into(g, maximum()), reduce_into(h, minimum()), reduce_into(i, maximum()),
                      reduce_into(j, std::plus())));
    return all;
  };
  EXPECT_EQ(reduce([](const auto& indices, const auto& given) {
              corbel::launch(corbel::gpu().stream(), indices, given, reducing);
            }),
            reduce([](const auto& indices, const auto& given) { corbel::forall(indices, given, reducing); }));
}

}  // namespace
