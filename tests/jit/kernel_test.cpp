// Kernels in each form of loop. The tests run under every --jit, and expect of each run what a plain loop gives.
#include <bit>
#include <chrono>
#include <corbel/task.hpp>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <string_view>

#include "tests/array/support.hpp"
#include "tests/jit/version.hpp"

CORBEL_KERNEL_PREAMBLE(
    physics, enum class wall : char{absorbs, reflects}; struct particle { double place, speed; };
    inline particle moved(particle from, double step) { return {from.place + step * from.speed, from.speed}; });

namespace array_tests {
namespace {

using corbel::constant;

auto counting(index_t& total) { return corbel::reduce_into(total, std::plus<>{}); }

// `loop(general)` runs a loop, checks its results, and counts the iterations that the general version made. It is
// called until there are none, which under `--jit wait` is at once, and under `--jit off` never.
template <class Loop>
void until_specialised(Loop loop) {
  const char* const variable = std::getenv("CORBEL_JIT");
  const std::string_view mode = variable != nullptr ? variable : "wait";
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  for (;;) {
    index_t general = 0;
    loop(general);
    if (mode != "background" || general == 0 || std::chrono::steady_clock::now() > deadline) {
      EXPECT_EQ(general != 0, mode == "off");
      return;
    }
    corbel::sleep_for(std::chrono::milliseconds(2));
  }
}

// The same body, as an ordinary lambda.
template <class Body, class Text>
Body plain(corbel::detail::kernel<Body, Text> body) {
  return body;
}

constexpr auto horner =
    TELLING_KERNEL((index_t i, auto y, auto x, auto c, double& sum, double& most, index_t& general) {
      double value = 0;
      for (index_t k = c.size() - 1; k >= 0; --k) value = value * (1.0 / double(x(i) + 300)) + c[k];
      y(i) = value;
      sum += value;
      most = most < value ? value : most;
      general += is_specialised ? 0 : 1;
    });

TEST(kernel, gives_the_bits_of_a_plain_loop_on_every_distribution) {
  const range indices{-201, 1500};
  std::vector<double> coefficients(37);
  std::iota(coefficients.begin(), coefficients.end(), 0.1);
  for (const auto& space : {block(indices), corbel::cyclic(indices), corbel::block_cyclic(indices, 3)}) {
    const array<index_t> x = numbered(space);
    for (const auto& part : {space, space.slice(range{-7, 1000}.by(7))}) {
      const auto run = [&](auto body, index_t& general) {
        array<double> y{space, "y"};
        double sum = 0;
        double most = 0;
        corbel::forall(part,
                       with(out(y), in(x), constant(coefficients), corbel::reduce_into(sum, std::plus<>{}),
                            corbel::reduce_into(most, corbel::maximum{}), counting(general)),
                       body);
        return std::tuple(contents(y), sum, most);
      };
      index_t iterations = 0;
      const auto expected = run(plain(horner), iterations);
      ASSERT_EQ(iterations, part.size());
      until_specialised([&](index_t& general) { EXPECT_EQ(run(horner, general), expected); });
    }
  }
}

TEST(kernel, reads_halos_in_each_form_of_loop) {
  const auto space = corbel::stencil(box<2>{range{0, 12}, range{0, 9}}, 1);
  const auto inner = space.slice(box<2>{range{1, 11}, range{1, 8}});
  const array<index_t, 2> x = numbered(space);
  constexpr auto relax =
      TELLING_KERNEL((index_t i, index_t j, auto to, const auto& from, int weight, index_t& general) {
        to(i, j) +=
            weight * (from(i - 1, j) + from(i + 1, j) + from(i, j - 1) + from(i, j + 1)) - from(i, j) * 4 * weight;
        to(i, j) += weight;
        general += is_specialised ? 0 : 1;
      });
  until_specialised([&](index_t& general) {
    array<index_t, 2> y{space, "y"};
    corbel::forall(inner, corbel::dynamic_schedule(5), with(inout(y), in(x), constant(3), counting(general)), relax);
    corbel::coforall_locales([inner, relax, to = y.ref(), from = x.ref()] {
      index_t own = 0;
      corbel::forall(corbel::world(), inner, with(inout(to), in(from), constant(3), counting(own)), relax);
      corbel::forall(inner.local_indices(), with(inout(to), in(from), constant(3), counting(own)), relax);
      to.fetch_add({0, 0}, own);
    });
    general += y.get({0, 0});
    EXPECT_THAT(contents(y.slice(box<2>{range{1, 11}, range{1, 8}})), testing::Each(9));
  });
}

TEST(kernel, takes_a_column_and_a_local_view) {
  array<index_t, 2> table = numbered(corbel::local(box<2>{range{0, 5}, range{0, 4}}));
  const auto column = table.fix<1>(2);
  until_specialised([&](index_t& general) {
    index_t total = 0;
    corbel::forall(range{0, 5}, with(column.local(in), table.ref().local(in), counting(total), counting(general)),
                   TELLING_KERNEL((index_t i, auto x, auto all, index_t& sum, index_t& count) {
                     sum += x(i) * all(i, 1);
                     count += is_specialised ? 0 : 1;
                   }));
    EXPECT_EQ(total, 2 * 1 + 12 * 11 + 22 * 21 + 32 * 31 + 42 * 41);
  });
}

TEST(kernel, visits_each_point_of_a_local_set_once) {
  constexpr auto mark = TELLING_KERNEL((index_t i, index_t j, int* visits, int width, index_t& general) {
    ++visits[(i + 2) * width + j];
    general += is_specialised ? 0 : 1;
  });
  const box<2> all{range{-2, 9}, range{0, 13}};
  const auto check = [&](const auto& indices) {
    std::vector<int> expected(11 * 13);
    index_t iterations = 0;
    corbel::forall(indices, with(expected.data(), 13, counting(iterations)), plain(mark));
    for (const corbel::schedule how : {corbel::schedule(), corbel::dynamic_schedule(4), corbel::guided_schedule(1)}) {
      until_specialised([&](index_t& general) {
        std::vector<int> visits(11 * 13);
        corbel::forall(indices, how, with(visits.data(), constant(13), counting(general)), mark);
        EXPECT_EQ(visits, expected);
      });
    }
  };
  check(all);
  check(all.by(3, 2));
}

TEST(kernel, sizes_a_local_array_by_a_constant_and_keeps_its_variants_apart) {
  for (const int order : {1, 4, 1}) {
    until_specialised([&](index_t& general) {
      index_t total = 0;
      corbel::forall(range{0, 10},
                     with(constant(order), constant(std::vector<short>(3, 2)), 5, counting(total), counting(general)),
                     TELLING_KERNEL((index_t, int n, const auto& c, int unmarked, index_t& sum, index_t& count) {
                       index_t square[n + 1][n + 1];
                       for (int a = 0; a <= n; ++a) {
                         for (int b = 0; b <= n; ++b) square[a][b] = a * b;
                       }
                       sum += square[n][n] + index_t(sizeof square) + unmarked;
                       for (const short each : c) sum += each;
                       count += is_specialised ? 0 : 1;
                     }));
      EXPECT_EQ(total, 10 * (order * order + 8 * (order + 1) * (order + 1) + 5 + 6));
    });
  }
}

TEST(kernel, gets_each_array_of_constants_as_it_is_now) {
  const auto space = block(range{0, 10});
  std::vector<int> first{1, 2, 3, 4, 5, 6, 7};
  const std::array second{1, 2, 3, 4, 5, 6, 7};
  // Only its middle changes, which the quick mark of a variant does not look at.
  for (const int middle : {4, 40, 4}) {
    first[3] = middle;
    until_specialised([&](index_t& general) {
      index_t total = 0;
      corbel::forall(space, with(constant(first), constant(second), counting(total), counting(general)),
                     TELLING_KERNEL((index_t, auto a, auto b, index_t& sum, index_t& count) {
                       sum += 100 * a[3] + b[3];
                       count += is_specialised ? 0 : 1;
                     }));
      EXPECT_EQ(total, 10 * (100 * middle + 4));
    });
  }
}

TEST(kernel, gets_every_bit_of_its_constants) {
  using limits = std::numeric_limits<double>;
  const std::vector<double> values{0.1,
                                   -0.0,
                                   limits::denorm_min(),
                                   limits::max(),
                                   limits::infinity(),
                                   -limits::infinity(),
                                   std::bit_cast<double>(0xfff8'0000'dead'beefU),
                                   limits::signaling_NaN()};
  const auto bits = [](const std::vector<double>& all) {
    return std::bit_cast<std::array<std::uint64_t, 8>>(*reinterpret_cast<const std::array<double, 8>*>(all.data()));
  };
  for (const float scalar : {0.0F, -0.0F, std::bit_cast<float>(0x7fc0'1234U)}) {
    until_specialised([&](index_t& general) {
      std::vector<double> seen(values.size());
      float seen_scalar = 1;
      index_t rest = 0;
      corbel::forall(range{0, 8},
                     with(seen.data(), &seen_scalar, constant(values), constant(scalar), constant(INT64_MIN),
                          constant(true), constant(std::span<const int>()), counting(rest), counting(general)),
                     TELLING_KERNEL((index_t i, double* to, float* one, auto c, float f, auto least, bool flag,
                                     auto none, index_t& sum, index_t& count) {
                       to[i] = c[i];
                       count += is_specialised ? 0 : 1;
                       if (i != 0) return;
                       *one = f;
                       sum += least + flag + none.size();
                     }));
      EXPECT_EQ(bits(seen), bits(values));
      EXPECT_EQ(std::bit_cast<std::uint32_t>(seen_scalar), std::bit_cast<std::uint32_t>(scalar));
      EXPECT_EQ(rest, INT64_MIN + 1);
    });
  }
}

TEST(kernel, converts_and_may_change_a_constant_as_it_would_any_parameter) {
  until_specialised([&](index_t& general) {
    index_t total = 0;
    corbel::forall(range{0, 3}, with(constant(7), constant(4), counting(total), counting(general)),
                   TELLING_KERNEL(([[maybe_unused]] index_t i, double seven, int left, index_t& sum, index_t& count) {
                     while (left-- > 0) sum += index_t(seven / 2 * 2);
                     count += is_specialised ? 0 : 1;
                   }));
    EXPECT_EQ(total, 3 * 4 * 7);
  });
}

TEST(kernel, uses_the_types_and_functions_of_its_preamble) {
  using physics::particle;
  const auto space = block(range{0, 20});
  until_specialised([&](index_t& general) {
    array<particle> all{space, "particles", particle{1, 2}};
    corbel::forall(space, with(inout(all), particle{0, 0.25}, constant(physics::wall::reflects), counting(general)),
                   CORBEL_KERNEL_USING(
                       physics, (index_t i, auto x, physics::particle step, auto wall, index_t& count) {
                         x(i) = moved(x(i), step.speed);
                         if (wall == physics::wall::reflects) x(i).speed = -x(i).speed;
                         count += __builtin_constant_p(wall) ? 0 : 1;
                       }));
    EXPECT_EQ(all.get(19).place, 1.5);
    EXPECT_EQ(all.get(19).speed, -2);
  });
}

TEST(kernel, counts_each_index_in_an_accumulator_that_is_an_array) {
  using bins = std::array<int, 1001>;
  const auto add = [](bins left, const bins& right) {
    std::ranges::transform(left, right, left.begin(), std::plus<>{});
    return left;
  };
  until_specialised([&](index_t& general) {
    bins total{};
    // Each iteration reads what the one before wrote, if one task has both.
    corbel::forall(range{0, 1000}, corbel::static_schedule(1000),
                   with(corbel::reduce_into(total, add, bins{}), 1, counting(general)),
                   TELLING_KERNEL((index_t i, auto& own, int distance, index_t& count) {
                     own[std::size_t(i + distance)] += own[std::size_t(i)] + 1;
                     count += is_specialised ? 0 : 1;
                   }));
    EXPECT_EQ(total.back(), 1000);
  });
}

TEST(kernel, takes_an_array_of_constants_by_the_name_of_its_type) {
  until_specialised([&](index_t& general) {
    index_t total = 0;
    const std::array values{1, 2, 3};
    corbel::forall(range{0, 3}, with(constant(values), constant(values), counting(total), counting(general)),
                   TELLING_KERNEL((index_t i, corbel::constant_array<int> a, const constant_array<int>& b, index_t& sum,
                                   index_t& count) {
                     sum += index_t{a[i]} * b[i];
                     count += is_specialised ? 0 : 1;
                   }));
    EXPECT_EQ(total, 14);
  });
}

TEST(kernel, throws_through_the_loop) {
  until_specialised([&](index_t& general) {
    try {
      corbel::forall(block(range{0, 10}), with(constant(9)), TELLING_KERNEL((index_t i, int bad) {
                       if (i == bad) throw std::range_error(is_specialised ? "specialised" : "general");
                     }));
      ADD_FAILURE() << "nothing was thrown";
    } catch (const std::range_error& thrown) {
      general += std::string_view(thrown.what()) == "general" ? 1 : 0;
    }
  });
}

TEST(kernel, with_a_pack_is_refused) {
  EXPECT_THAT([] { corbel::forall(range{0, 1}, with(1), CORBEL_KERNEL((auto...){})); },
              throws_error("kernel_test.cpp:", "has 1 parameter, but its loop has 1 dimension and 1 item"));
}

}  // namespace
}  // namespace array_tests
