// Loops with a CPU share and a kernel, against the same kernel in a plain loop; and what they copy.
#include <corbel/array_reduce.hpp>
#include <corbel/gpu_launch.hpp>
#include <corbel/remote.hpp>
#include <optional>
#include <random>

#include "tests/gpu/loop/mix.hpp"
#include "tests/gpu/loop/support.hpp"

CORBEL_KERNEL_PREAMBLE(
    bodies, struct particle {
      double x, v;
      float mass;
    };);

namespace corbel::test {
namespace {

// Each is compiled once for a GPU, however many tests use it.
const auto mix_plane =
    CORBEL_KERNEL((index_t i, index_t j, auto both, auto from) { both(i, j) += from(i, j) * i - j; });
const auto smooth = CORBEL_KERNEL((index_t i, index_t j, auto to, auto from) {
  to(i, j) = (from(i - 1, j - 1) + 3 * from(i + 1, j) + 5 * from(i, j + 1) + from(i, j)) % 10007;
});

// Calls `run(loop)` with a plain loop, and then with each share, resident and not. `loop(indices, with, kernel)` runs
// one, and `loop.keep({arrays}, body)` may make those resident. Each call must return the same.
struct any_loop {
  std::optional<double> share;
  bool is_resident = false;

  void operator()(const auto& indices, const auto& given, const auto& kernel) const {
    share ? forall(indices, cpu_share(*share), given, kernel) : forall(indices, given, kernel);
  }
  void keep(std::initializer_list<detail::listed_array> arrays, const auto& body) const {
    std::optional<gpu_residence> kept;
    if (is_resident) kept.emplace(arrays);
    body();
  }
};

void expect_as_plain(const auto& run) {
  const auto wanted = run(any_loop{});
  for (const double share : some_shares) {
    for (const bool is_resident : {false, true}) {
      ASSERT_EQ(run(any_loop{share, is_resident}), wanted) << "share " << share << ", resident " << is_resident;
    }
  }
}

TEST(KernelLoop, EveryDistributionOfALineGivesWhatAPlainLoopDoes) {
  const range all{-7, 134};
  const auto dealt = [](index_t tile) { return static_cast<int>(tile * tile % num_locales()); };
  for (const domain<1>& space : {block(all), cyclic(all), block_cyclic(all, 4), stencil(all, 2), replicated(all),
                                 local(all), tiled(all, 20, dealt)}) {
    for (const domain<1>& over : {space, space.slice(range{3, 101}), space.slice(range{-5, 130}.by(3))}) {
      expect_as_plain([&](const any_loop& loop) {
        auto to = numbered(space, "to");
        auto both = numbered(space, "both");
        const auto from = numbered(space, "from");
        loop.keep({to, both, from}, [&] {
          loop(over, with(out(to), inout(both), in(from)), mix);
          loop(space.slice(range{50, 120}), with(out(both), inout(to), in(from)), mix);
        });
        return std::pair(elements_of(to), elements_of(both));
      });
    }
  }
}

TEST(KernelLoop, EveryDistributionOfAPlaneGivesWhatAPlainLoopDoes) {
  const box<2> all{{-2, 13}, {5, 26}};
  for (const domain<2>& space : {block(all), cyclic(all), block_cyclic(all, {2, 3}), stencil(all, 1),
                                 block(all, {.grid = {1, num_locales()}})}) {
    for (const domain<2>& over : {space, space.slice(box<2>{{0, 11}, {7, 20}}), space.slice(all.by(2, 3))}) {
      expect_as_plain([&](const any_loop& loop) {
        auto both = numbered(space, "both");
        const auto from = numbered(space, "from");
        loop.keep({both}, [&] {
          loop(over, with(inout(both), in(from)), mix_plane);
          loop(space, with(inout(both), in(from)), mix_plane);
        });
        return elements_of(both);
      });
    }
  }
}

TEST(KernelLoop, HalosAreFreshFromStepToStep) {
  const box<2> all{{0, 23}, {0, 17}};
  for (const domain<2>& space : {stencil(all, 1), stencil(all, 2, {.periodic = {true, true}}),
                                 stencil(all, 1, {.grid = {1, num_locales()}, .periodic = {true, false}})}) {
    expect_as_plain([&](const any_loop& loop) {
      auto now = numbered(space, "now");
      auto next = numbered(space, "next");
      loop.keep({now, next}, [&] {
        for (int step = 0; step < 5; ++step) {
          loop(space, with(out(next), in(now)), smooth);
          std::swap(now, next);
        }
      });
      return elements_of(now);
    });
  }
}

TEST(KernelLoop, ResidentElementsFollowAShareThatKeepsChanging) {
  const auto space = stencil(box<2>{{0, 60}, {0, 9}}, 1, {.periodic = {true, true}});
  const auto run = [&](bool on_gpus) {
    std::mt19937 random(5);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    auto now = numbered(space, "now");
    auto next = numbered(space, "next");
    any_loop{0, on_gpus}.keep({now, next}, [&] {
      for (int step = 0; step < 60; ++step) {
        const auto first = static_cast<index_t>(random() % 30);
        const auto over = space.slice(box<2>{{first, first + 30}, {step % 3, 9 - step % 2}});
        const auto share = static_cast<double>(random() % 11 * 10);
        any_loop{on_gpus ? std::optional(share) : std::nullopt}(over, with(out(next), in(now)), smooth);
        std::swap(now, next);
      }
    });
    return std::pair(elements_of(now), elements_of(next));
  };
  EXPECT_EQ(run(true), run(false));
}

TEST(KernelLoop, ColumnsAndInterleavedSlicesOfOneArrayAreWrittenWithoutTheirGaps) {
  const auto exchange = CORBEL_KERNEL((index_t i, auto one, auto other) {
    const index_t before = one(i);
    one(i) = other(i) + i;
    other(i) = before;
  });
  expect_as_plain([&](const any_loop& loop) {
    auto plane = numbered(block(box<2>{{0, 40}, {0, 5}}, {.grid = {num_locales(), 1}}), "plane");
    auto line = numbered(local(range{0, 100}), "line");
    loop.keep({plane, line}, [&] {
      loop(plane.fix<1>(1).domain(), with(inout(plane.fix<1>(1)), inout(plane.fix<1>(3))), exchange);
      // The last odd elements of one party lie among the first even ones of the next.
      const auto even = line.slice(range{0, 80}.by(2)).reindex(range{0, 40});
      const auto odd = line.slice(range{19, 99}.by(2)).reindex(range{0, 40});
      loop(even.domain(), with(inout(even), inout(odd)), exchange);
    });
    return std::pair(elements_of(plane), elements_of(line));
  });
}

TEST(KernelLoop, FourDimensionsAndIndicesFarFromZeroWork) {
  constexpr index_t far = index_t{1} << 61U;
  const auto space = block(box<4>{{far, far + 5}, {-3, 0}, {-far, -far + 4}, {2, 9}});
  const auto kernel = CORBEL_KERNEL(
      (index_t i, index_t j, index_t k, index_t l, auto x) { x(i, j, k, l) += (i + k) * 1000 + j * 10 + l; });
  expect_as_plain([&](const any_loop& loop) {
    auto items = numbered(space, "items");
    loop.keep({items}, [&] { loop(space, with(inout(items)), kernel); });
    return elements_of(items);
  });
}

TEST(KernelLoop, ReductionsStructsValuesAndConstantsWork) {
  const auto space = block(range{0, 20'011});
  const std::vector<int> weights{3, 1, 2};
  const auto kernel = CORBEL_KERNEL_USING(
      bodies, (index_t i, auto p, bodies::particle kick, auto w, int n, double& sum, float& least, index_t& most,
               unsigned& count) {
        p(i).v += kick.v * w[i % n];
        p(i).x = p(i).v * static_cast<double>(i % 100);
        sum += p(i).x;
        least = min(least, p(i).mass - static_cast<float>(i));
        most = max(most, i % 1234 - 5000);
        ++count;
      });
  expect_as_plain([&](const any_loop& loop) {
    array<bodies::particle> all{space, "particles", {0, 1, 2}};
    std::tuple<double, float, index_t, unsigned> found{0.5, 0, -9000, 1};
    auto& [sum, least, most, count] = found;
    const auto given =
        with(inout(all), bodies::particle{0, 0.25, 0}, constant(weights), constant(3), reduce_into(sum, std::plus<>()),
             reduce_into(least, minimum()), reduce_into(most, maximum()), reduce_into(count, std::plus<>()));
    loop.keep({all}, [&] {
      loop(space, given, kernel);
      loop(space.slice(range{5, 5}), given, kernel);
    });
    return std::pair(found, all.get(20'010).x);
  });
}

TEST(KernelLoop, RowsAndWholeArraysReachBeyondTheLoopsIndices) {
  const auto kernel = CORBEL_KERNEL((index_t i, auto to, auto matrix, auto vector) {
    to(i, 0) = i;
    to(i, 1) = 0;
    for (index_t k = 0; k < 6; ++k) to(i, 1) += matrix(i, k) * vector(k);
  });
  const distribution_options by_rows{.grid = {num_locales(), 1}};
  const auto matrix = numbered(block(box<2>{{0, 50}, {0, 6}}, by_rows), "matrix");
  const auto vector = numbered(replicated(range{0, 6}), "vector");
  for (const index_t step : {1, 4}) {
    for (const double share : some_shares) {
      auto product = numbered(block(box<2>{{0, 50}, {0, 2}}, by_rows), "product");
      std::vector<index_t> wanted = elements_of(product);
      for (index_t i = 0; i < 50; i += step) {
        wanted[static_cast<std::size_t>(2 * i)] = i;
        index_t& sum = wanted[static_cast<std::size_t>(2 * i + 1)] = 0;
        for (index_t k = 0; k < 6; ++k) sum += 9 * (6 * i + k + 1) * (k + 1);
      }
      any_loop{0, share > 0}.keep({product, matrix}, [&] {
        forall(block(range{0, 50}).slice(range{0, 50}.by(step)), cpu_share(share),
               with(rows(out(product)), rows(in(matrix)), whole(vector)), kernel);
      });
      EXPECT_EQ(elements_of(product), wanted) << step << " " << share;
    }
  }
  array<index_t, 2> product{block(box<2>{{0, 50}, {0, 2}}, by_rows), "product"};
  EXPECT_THAT(
      [&] {
        forall(block(range{0, 51}), cpu_share(0), with(rows(out(product)), rows(in(matrix)), whole(vector)), kernel);
      },
      fails_with("array \"product\" has only"));
  if (num_locales() > 1) {
    const auto by_columns = numbered(block(box<2>{{0, 50}, {0, 6}}, {.grid = {1, num_locales()}}), "by columns");
    const auto in_parts = numbered(block(range{0, 6}), "in parts");
    const auto run = [&](const auto& a, const auto& b) {
      forall(block(range{0, 50}), cpu_share(0), with(rows(out(product)), rows(in(a)), whole(b)), kernel);
    };
    EXPECT_THAT([&] { run(by_columns, vector); }, fails_with("columns\" has only"));
    EXPECT_THAT([&] { run(matrix, in_parts); }, fails_with("parts\" has only"));
  }
  EXPECT_THAT([&] { forall(product.domain(), cpu_share(0), with(rows(inout(product)), in(product)), mix_plane); },
              fails_with("Write rows only in a loop of rank 1"));
}

TEST(KernelLoop, RangesLocalIndicesAndTeamsCanBeLoopedOver) {
  const auto run = [](const domain<1>& space, const auto& loop) {
    auto to = numbered(space, "to");
    auto both = numbered(space, "both");
    loop(to.ref(), both.ref());
    return std::pair(elements_of(to), elements_of(both));
  };
  const range all{0, 90};
  const auto wanted =
      run(block(all), [](auto to, auto both) { forall(to.domain(), with(out(to), inout(both), in(both)), mix); });
  EXPECT_EQ(wanted, run(local(all), [&](auto to, auto both) {
              forall(all, cpu_share(20), with(out(to), inout(both), in(both)), mix);
            }));
  EXPECT_EQ(wanted, run(block(all), [](auto to, auto both) {
              const gpu_residence kept({to});
              coforall_locales(
                  [=] { forall(world(), to.domain(), cpu_share(20), with(out(to), inout(both), in(both)), mix); });
            }));
  EXPECT_EQ(wanted, run(block(all), [](auto to, auto both) {
              coforall_locales([=] {
                forall(to.domain().local_indices(), cpu_share(20), with(out(to), inout(both), in(both)), mix);
              });
            }));
}

TEST(KernelLoop, TasksMayRunLoopsAtOnceWithALearntShare) {
  const auto space = block(range{0, 3000});
  const auto from = numbered(space, "from");
  const auto run = [&](const auto& loop) {
    auto to = numbered(space, "to");
    auto both = numbered(space, "both");
    for (int round = 0; round < 25; ++round) loop(with(out(to), inout(both), in(from)));
    return sum(both) + sum(to);
  };
  const index_t wanted = run([&](const auto& given) { forall(space, given, mix); });
  const gpu_residence kept({from});
  coforall(3, [&](index_t) {
    EXPECT_EQ(run([&](const auto& given) { forall(space, cpu_share::automatic(), given, mix); }), wanted);
  });
}

TEST(KernelCopies, AGpuIsSentJustWhatItsIndicesNeed) {
  const index_t count = 400 * index_t{num_locales()};
  const auto space = block(range{0, count});
  auto to = numbered(space, "to");
  auto both = numbered(space, "both");
  const auto from = numbered(space, "from");
  const spending spent = measure([&] { forall(space, cpu_share(25), with(out(to), inout(both), in(from)), mix); });
  const index_t on_gpus = has_gpu() ? 8 * count * 3 / 4 : 0;
  EXPECT_EQ(bytes_of(spent, "upload", "to"), 0);
  EXPECT_EQ(bytes_of(spent, "download", "to"), on_gpus);
  EXPECT_EQ(bytes_of(spent, "upload", "both"), on_gpus);
  EXPECT_EQ(bytes_of(spent, "download", "both"), on_gpus);
  EXPECT_EQ(bytes_of(spent, "upload", "from"), on_gpus);
  EXPECT_EQ(bytes_of(spent, "download", "from"), 0);

  const auto grid = stencil(box<2>{{0, 40}, {0, 30}}, 1, {.locales = {0}});
  auto next = numbered(grid, "next");
  const auto now = numbered(grid, "now");
  const auto inner = grid.slice(box<2>{{4, 28}, {10, 20}});
  const spending of_step = measure([&] { forall(inner, cpu_share(0), with(out(next), in(now)), smooth); });
  const auto devices = std::ssize(gpus());
  EXPECT_EQ(bytes_of(of_step, "upload", "now"), devices == 0 ? 0 : 8 * (24 + 2 * devices) * 12);
  EXPECT_EQ(bytes_of(of_step, "download", "next"), devices == 0 ? 0 : 8 * 24 * 10);
}

TEST(KernelCopies, AResidentArrayGoesOnceEachWayAndOnlyIfNeeded) {
  const auto space = block(range{0, 1000});
  auto to = numbered(space, "to");
  auto both = numbered(space, "both");
  const auto from = numbered(space, "from");
  const spending spent = measure([&] {
    const gpu_residence kept({to, both, from});
    for (int round = 0; round < 4; ++round) forall(space, cpu_share(0), with(out(to), inout(both), in(from)), mix);
  });
  const index_t all = has_gpu() ? 8000 : 0;
  EXPECT_EQ(bytes_of(spent, "upload", "to"), 0);
  EXPECT_EQ(bytes_of(spent, "download", "to"), all);
  EXPECT_EQ(bytes_of(spent, "upload", "both"), all);
  EXPECT_EQ(bytes_of(spent, "download", "both"), all);
  EXPECT_EQ(bytes_of(spent, "upload", "from"), all);
  EXPECT_EQ(bytes_of(spent, "download", "from"), 0);
}

TEST(Residence, AnyOtherUseOfTheElementsIsRefusedUntilItEnds) {
  for (const domain<1>& space : {block(range{0, 100}), local(range{0, 100})}) {
    auto items = numbered(space, "items");
    auto other = numbered(space, "other");
    const auto ref = items.ref();
    {
      const gpu_residence kept({items});
      const auto refused = fails_with("array \"items\" is resident on the GPUs");
      EXPECT_THAT([&] { (void)items.get(99); }, refused);
      EXPECT_THAT([&] { ref.put(0, 1); }, refused);
      EXPECT_THAT([&] { ref.fetch_add(0, 1); }, refused);
      EXPECT_THAT([&] { (void)sum(items); }, refused);
      EXPECT_THAT([&] { assign(other, items); }, refused);
      EXPECT_THAT([&] { (void)ref.local(in); }, refused);
      EXPECT_THAT([&] { (void)items.clone(); }, refused);
      EXPECT_THAT([&] { (void)on(num_locales() - 1, [ref] { return ref.get(0); }); }, refused);
      EXPECT_THAT([&] { const gpu_residence again({other, items}); }, refused);
      EXPECT_EQ(other.get(0), 3);
      EXPECT_EQ(items.slice(range{2, 5}).domain().size(), 3);
    }
    EXPECT_EQ(ref.get(99), 300);
  }
}

TEST(Residence, AnExceptionBringsTheResultsHomeToo) {
  const auto space = block(range{0, 100});
  auto to = numbered(space, "to");
  auto both = numbered(space, "both");
  try {
    const gpu_residence kept({to});
    forall(space, cpu_share(0), with(out(to), inout(both), in(both)), mix);
    throw std::range_error("the program's");
  } catch (const std::range_error&) {
    EXPECT_EQ(to.get(99), 699);
  }
}

TEST(Residence, AnArrayThatIsInUseOrHasObjectsIsRefused) {
  auto items = numbered(block(range{0, 1}), "items");
  const auto ref = items.ref();
  EXPECT_THAT(
      [&] { forall(items.domain(), with(in(items)), [ref](index_t, auto) { const gpu_residence kept({ref}); }); },
      fails_with("is in use, so it cannot become resident"));
  EXPECT_EQ(items.get(0), 3);
  const array<std::string> texts{range{0, 2}, "texts"};
  EXPECT_THAT([&] { const gpu_residence kept({texts}); }, fails_with("cannot be resident"));
}

TEST(Residence, OfSeveralThatAreMadeAtOnceOneHoldsAndTheOthersThrow) {
  auto items = numbered(block(range{0, 100}), "items");
  for (int round = 0; round < 20; ++round) {
    coforall_locales([ref = items.ref()] {
      std::optional<gpu_residence> kept;
      try {
        kept.emplace(ref);
      } catch (const error& refusal) {
        EXPECT_THAT(refusal.what(), testing::HasSubstr("array \"items\""));
      }
      EXPECT_LE(world().all_reduce(kept ? 1 : 0, std::plus<>()), 1);
    });
    EXPECT_EQ(items.get(99), 300);
  }
  const gpu_residence of_one_array({items.slice(range{0, 5}), items.slice(range{7, 9})});
}

TEST(ResidenceDeathTest, FreeingAResidentArrayEndsTheJob) {
  if (num_locales() > 1) GTEST_SKIP() << "one locale shows it";
  const auto misuse = [] {
    array<int> items{range{0, 3}, "items"};
    const gpu_residence kept(items);
    items = {};
  };
  EXPECT_DEATH(misuse(), "scope of array \"items\" ended while it was resident");
}

TEST(KernelCopies, LoopsThatPassOnAResidentArrayLearnOneShare) {
  const auto space = block(range{0, 3000});
  auto passed = numbered(space, "passed");
  auto last = numbered(space, "last");
  auto both = numbered(space, "both");
  const auto from = numbered(space, "from");
  const gpu_residence kept({passed});
  const spending spent = measure([&] {
    for (int step = 0; step < 25; ++step) {
      forall(space, cpu_share::automatic(), with(out(passed), inout(both), in(from)), mix);
      forall(space, cpu_share::automatic(), with(out(last), inout(both), in(passed)), mix);
    }
  });
  EXPECT_EQ(bytes_of(spent, "upload", "passed"), 0);
  EXPECT_EQ(bytes_of(spent, "download", "passed"), 0);
  EXPECT_EQ(bytes_of(spent, "download", "last") > 0, has_gpu());
  EXPECT_EQ(last.get(2999), 2 * (2 * from.get(2999) + 2999) + 2999);
}

TEST(KernelCopies, AnAutomaticShareSplitsEachCopyOfAReplicatedDomainAlike) {
  const auto space = replicated(range{0, 100});
  auto to = numbered(space, "to");
  auto both = numbered(space, "both");
  if (num_locales() == 1 || !has_gpu()) GTEST_SKIP() << "it needs several locales with GPUs";
  const spending spent =
      measure([&] { forall(space, cpu_share::automatic(), with(out(to), inout(both), in(both)), mix); });
  EXPECT_EQ(bytes_of(spent, "download", "to"), 800 * num_locales());
}

TEST(KernelCopies, AStridedLoopsRowsAreSentAsOne) {
  const auto space = local(box<2>{{0, 400}, {0, 4}});
  auto both = numbered(space, "both");
  const auto from = numbered(space, "from");
  const spending spent =
      measure([&] { forall(space.indices().by(2, 1), cpu_share(0), with(inout(both), in(from)), mix_plane); });
  std::uint64_t uploads = 0;
  for (const finding& line : spent.lines()) uploads += line.what == "upload" && line.name == "from" ? line.count : 0;
  EXPECT_EQ(uploads, gpus().size());
  EXPECT_EQ(std::pair(both.get({1, 0}), both.get({2, 0})), std::pair(index_t{15}, index_t{81}));
}

TEST(KernelLoop, ABadShareIsRefused) {
  for (const double bad : {-1.0, 100.5, std::nan("")})
    EXPECT_THAT([&] { cpu_share{bad}; }, fails_with("from 0 to 100"));
}

int known_only_to_the_program(int value) { return value; }

TEST(KernelLoop, AKernelThatDoesNotCompileNamesItsLineAndRunsNowhere) {
  auto items = numbered(local(range{0, 10}), "items");
  const std::string here = "kernel_loop_test.cpp:" + std::to_string(__LINE__ + 1);
  const auto kernel = CORBEL_KERNEL((index_t i, auto x) { x(i) = known_only_to_the_program(1); });
  if (!has_gpu()) GTEST_SKIP() << "only a GPU's compiler refuses it";
  for (int time = 0; time < 2; ++time) {
    EXPECT_THAT([&] { forall(range{0, 10}, cpu_share(50), with(out(items)), kernel); },
                testing::AllOf(fails_with(here.c_str()), fails_with("known_only_to_the_program")));
  }
  EXPECT_EQ(items.get(0), 3);
}

}  // namespace
}  // namespace corbel::test
