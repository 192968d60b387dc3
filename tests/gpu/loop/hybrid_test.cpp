// Loops with a body for the workers and one for the GPUs; and kernels whose views check each access.
#include <atomic>
#include <cassert>
#include <cmath>
#include <corbel/gpu_launch.hpp>
#include <thread>

#include "tests/gpu/loop/support.hpp"

namespace corbel::test {
namespace {

TEST(HybridLoop, TheWorkersGetTheFirstRowsAndTheGpusDivideTheRest) {
  const std::size_t devices = gpus().size();
  for (const double share : {0.0, 25.0, 100.0}) {
    std::atomic<index_t> on_workers = 0;
    std::vector<box<2>> of_gpus(devices);
    const index_t boundary = devices == 0 ? 250 : 10 + std::lround(2.4 * share);
    forall(
        box<2>{{10, 250}, {0, 3}}, cpu_share(share), with(),
        [&](index_t i, index_t) { on_workers += i < boundary ? 1 : 1000; },
        [&](gpu device, box<2> indices) { of_gpus[static_cast<std::size_t>(device.number())] = indices; });
    EXPECT_EQ(on_workers, 3 * (boundary - 10));
    index_t next = boundary;
    for (const box<2>& each : of_gpus) {
      if (share == 100) {
        EXPECT_EQ(each.size(), 0);
        continue;
      }
      EXPECT_EQ(each, (box<2>{{next, each[0].last}, {0, 3}}));
      EXPECT_NEAR(static_cast<double>(each[0].size()),
                  static_cast<double>(250 - boundary) / static_cast<double>(devices), 1);
      next = each[0].last;
    }
    EXPECT_EQ(next, 250);
  }
}

TEST(HybridLoop, ACallbackRunsItsOwnKernelOnSeveralArraysOfEachLocale) {
  const auto space = block(range{0, 1001});
  const auto from = numbered(space, "from");
  for (const double share : some_shares) {
    array<index_t> to{space, "to"};
    index_t count = 0;
    forall(
        space, cpu_share(share), with(out(to), in(from), index_t{5}, reduce_into(count, std::plus<>())),
        [](index_t i, auto x, auto y, index_t scale, index_t& seen) {
          x(i) = scale * y(i);
          ++seen;
        },
        [](gpu device, range indices, auto x, auto y, index_t scale, index_t& seen) {
          const gpu_stream stream = device.stream();
          const gpu_memory<index_t> there(device, indices.size());
          stream.copy(there, &y(indices.first), indices.size());
          launch(stream, range{0, indices.size()}, with(there, scale, reduce_into(seen, std::plus<>())),
                 CORBEL_KERNEL((index_t i, auto z, index_t by, index_t& all) {
                   z(i) *= by;
                   ++all;
                 }));
          stream.copy(&x(indices.first), there, indices.size());
        });
    EXPECT_EQ(count, 1001);
    std::vector<index_t> wanted = elements_of(from);
    for (index_t& each : wanted) each *= 5;
    EXPECT_EQ(elements_of(to), wanted);
  }
}

// Each chunk holds its worker until the GPUs have ended, which they could not if they needed one.
TEST(HybridLoop, GpusMakeProgressWhileEveryWorkerComputes) {
  const auto devices = static_cast<int>(gpus().size());
  std::atomic<int> workers_in = 0;
  std::atomic<int> gpus_done = 0;
  forall(
      range{0, 1000}, cpu_share(50), with(),
      [&](index_t) {
        ++workers_in;
        while (gpus_done < devices) std::this_thread::yield();
      },
      [&](gpu device, range) {
        while (workers_in == 0) std::this_thread::yield();
        device.stream().synchronize();
        ++gpus_done;
      });
  EXPECT_EQ(gpus_done, devices);
}

TEST(HybridLoop, AnExceptionOfEitherBodyReachesTheCallerAndLeavesAReductionAlone) {
  for (const bool on_gpu : {false, true}) {
    if (on_gpu && !has_gpu()) continue;
    int count = 7;
    EXPECT_THROW(forall(
                     block(range{0, 100}), cpu_share(50), with(on_gpu, reduce_into(count, std::plus<>())),
                     [](index_t, bool spared, int& seen) { seen += spared ? 1 : throw std::range_error("workers"); },
                     [](gpu, range, bool fails, int& seen) { seen += fails ? throw std::range_error("GPU") : 1; }),
                 std::range_error);
    EXPECT_EQ(count, 7);
  }
}

TEST(CheckedKernel, AnAccessBeyondWhatTheGpuWasSentIsAnError) {
  const auto space = local(box<2>{{0, 20}, {0, 8}});
  auto to = numbered(space, "to");
  const auto from = numbered(space, "from");
  const auto kernel =
      CORBEL_KERNEL((index_t i, index_t j, auto x, auto y) { x(i, j) = y(i, i == 7 && j == 1 ? 6 : j); });
  const auto left = space.slice(box<2>{{0, 20}, {0, 4}});
  for (const double share : {0, 100}) {
    EXPECT_THAT([&] { forall(left, cpu_share(share), with(out(to), in(from)), kernel); }, fails_with("(7, 6)"));
  }
  forall(left, cpu_share(0), with(out(to), rows(in(from))), kernel);
  EXPECT_EQ(to.get({7, 1}), from.get({7, 6}));
}

TEST(CheckedKernel, ACyclicArrayAndAStridedLoopStayWithinTheirReach) {
  const auto space = cyclic(range{0, 100});
  auto items = numbered(space, "items");
  const auto kernel = CORBEL_KERNEL((index_t i, auto x) {
    assert(i % 7 == 1);
    x(i) = -i;
  });
  forall(space.slice(range{1, 100}.by(7)), cpu_share(10), with(out(items)), kernel);
  EXPECT_EQ(std::pair(items.get(98), items.get(99)), std::pair(index_t{297}, index_t{-99}));
}

}  // namespace
}  // namespace corbel::test
