// Loops on a GPU that is nearly full.
#include "tests/gpu/loop/support.hpp"

namespace corbel::test {
namespace {

// Takes all of a GPU's memory but about `spare` bytes. Nothing touches it, so a device on the CPU needs none.
std::vector<gpu_memory<char>> fill_up(gpu device, std::size_t spare) {
  const gpu_memory<char> kept_free(device, spare);
  std::vector<gpu_memory<char>> all;
  for (std::size_t bytes = std::size_t{1} << 34U; bytes >= spare / 16;) {
    try {
      all.emplace_back(device, bytes);
    } catch (const std::bad_alloc&) {
      bytes /= 2;
    }
  }
  return all;
}

const auto count_up = CORBEL_KERNEL((index_t i, auto x, auto y) {
  x(i) += 1;
  y(i) += 2;
});

TEST(FullGpu, ALoopThatDoesNotFitThrowsBeforeAnyIterationAndLeaksNothing) {
  if (!has_gpu()) GTEST_SKIP() << "it needs a GPU";
  const range all{0, 2'000'000 * std::ssize(gpus())};
  array<index_t> one{all, "one"};
  array<index_t> other{all, "other"};
  forall(range{0, 64}, cpu_share(0), with(inout(one), inout(other)), count_up);
  {
    const auto ballast = fill_up(gpu(), 20'000'000);
    leak_checker checker;
    EXPECT_THROW(forall(all, cpu_share(10), with(inout(one), inout(other)), count_up), std::bad_alloc);
    EXPECT_THAT(checker.leaks(), testing::IsEmpty());
  }
  forall(all, cpu_share(10), with(inout(one), inout(other)), count_up);
  EXPECT_EQ(std::tuple(one.get(0), one.get(64), other.get(all.last - 1)), std::tuple(2, 1, 2));
}

TEST(FullGpu, AnAutomaticShareGivesTheGpuWhatFits) {
  if (gpus().size() != 1) GTEST_SKIP() << "its sizes are for one GPU";
  const range all{0, 1'000'000};
  array<index_t> one{all, "one"};
  array<index_t> other{all, "other"};
  forall(range{0, 64}, cpu_share(0), with(inout(one), inout(other)), count_up);
  const auto ballast = fill_up(gpu(), 8'000'000);
  const spending spent = measure([&] {
    for (int round = 0; round < 20; ++round)
      forall(all, cpu_share::automatic(), with(inout(one), inout(other)), count_up);
  });
  EXPECT_GT(bytes_of(spent, "upload", "one"), 0);
  EXPECT_EQ(std::pair(one.get(64), other.get(all.last - 1)), std::pair(index_t{20}, index_t{40}));
}

TEST(FullGpu, AResidentArrayGrowsByWayOfTheHostIfBothCopiesDoNotFit) {
  if (gpus().size() != 1) GTEST_SKIP() << "its sizes are for one GPU";
  array<index_t> items{range{0, 4'000'000}, "items"};
  forall(range{0, 64}, cpu_share(0), with(inout(items), inout(items)), count_up);
  const auto ballast = fill_up(gpu(), 40'000'000);
  {
    const gpu_residence kept({items});
    forall(range{0, 3'000'000}, cpu_share(0), with(inout(items), inout(items)), count_up);
    forall(range{1'000'000, 4'000'000}, cpu_share(0), with(inout(items), inout(items)), count_up);
  }
  EXPECT_EQ(std::tuple(items.get(64), items.get(1'000'000), items.get(3'999'999)), std::tuple(3, 6, 3));
}

}  // namespace
}  // namespace corbel::test
