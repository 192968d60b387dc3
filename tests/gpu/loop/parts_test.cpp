// The parts of GPU loops that need no device.
#include <gmock/gmock.h>

#include <bit>
#include <functional>
#include <random>
#include <set>

#include "rt/gpu/loop/box_set.hpp"
#include "rt/gpu/loop/geometry.hpp"
#include "rt/gpu/loop/share_learner.hpp"
#include "rt/gpu/source/source.hpp"

namespace corbel::rt::gpu {
namespace {

using points = std::multiset<std::array<std::int64_t, 3>>;

void add_points(points& to, const box& from) {
  for (std::int64_t n = 0; n < from.size(); ++n) {
    to.insert({from.along[0].first + n % from.count(0), from.along[1].first + n / from.count(0) % from.count(1),
               from.along[2].first + n / from.count(0) / from.count(1)});
  }
}

TEST(BoxSet, ItHoldsEachPointOnceThatWasAddedAndNotRemoved) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  box_set boxes;
  points wanted;
  for (int change = 0; change < 1500; ++change) {
    box next;
    next.along.fill({0, 1});
    for (std::size_t d = 0; d < 3; ++d) next.along[d] = {std::int64_t(random() % 5), std::int64_t(random() % 5 + 2)};
    points its_points;
    add_points(its_points, next);
    for (const auto& each : its_points) wanted.erase(each);
    if (random() % 2 == 0) {
      boxes.add(next);
      wanted.merge(its_points);
    } else {
      boxes.remove(next);
    }
    points held;
    for (const box& each : boxes.within(boxes)) add_points(held, each);
    ASSERT_EQ(held, wanted) << change;
  }
}

TEST(BoxSet, NeighboursAreJoined) {
  box_set rows;
  for (const std::int64_t row : {0, 2, 4, 3, 1})
    rows.add(box{{{{row, row + 1}, {0, 9}, {0, 1}, {0, 1}, {0, 1}, {0, 1}}}});
  EXPECT_EQ(std::distance(rows.begin(), rows.end()), 1);
}

// As source.hpp says that a kernel with loops goes along an axis.
std::vector<int> visits_along(std::size_t d, const geometry& cut, std::size_t count) {
  const axis_walk walk = cut.walks[d];
  std::vector<int> visits(count);
  for (std::int64_t item = 0; item < std::int64_t(cut.shape.groups[d] * cut.shape.group_size[d]); ++item) {
    const std::int64_t end = std::min(item * walk.pitch + walk.span, std::ssize(visits));
    for (std::int64_t x = item * walk.pitch; x < end; x += walk.step) ++visits[static_cast<std::size_t>(x)];
  }
  return visits;
}

void expect_fit(const std::array<std::size_t, 3>& counts, const device_traits& device, bool reduces) {
  const geometry cut = geometry_for(counts, device, 640, reduces);
  const auto& [groups, size] = cut.shape;
  const std::size_t items = size[0] * size[1] * size[2];
  EXPECT_TRUE(std::has_single_bit(items) && items <= (reduces ? largest_group : 640) && size[2] <= 64);
  EXPECT_TRUE(!reduces || cut.groups() <= most_groups);
  if (device.backend == CORBEL_CUDA) {
    EXPECT_LE(std::max(groups[1], groups[2]), 65535U);
  }
  if (reduces || device.backend == CORBEL_CUDA) {
    for (std::size_t d = 0; d < 3; ++d) {
      if (counts[d] > 2'000'000) continue;  // those are here for the limits
      EXPECT_EQ(visits_along(d, cut, counts[d]), std::vector<int>(counts[d], 1));
    }
    return;
  }
  for (std::size_t d = 0; d < 3; ++d) EXPECT_EQ(groups[d], (counts[d] + size[d] - 1) / size[d]);
}

TEST(Geometry, EveryIndexIsVisitedOnceWithinTheLimitsOfEachKindOfDevice) {
  const std::vector<std::array<std::size_t, 3>> shapes{{1, 1, 1},          {1'000'003, 1, 1},  {33, 1000, 1},
                                                       {1, 90'000'000, 1}, {3, 2, 50'000'000}, {700, 700, 700}};
  for (const auto& [backend, units, is_cpu] :
       {std::tuple(CORBEL_CUDA, 132U, false), {CORBEL_OPENCL, 304U, false}, {CORBEL_OPENCL, 2U, true}}) {
    device_traits device;
    device.backend = backend;
    device.compute_units = units;
    device.is_cpu = is_cpu;
    for (const auto& counts : shapes) {
      SCOPED_TRACE(testing::PrintToString(std::tuple(counts, units)));
      expect_fit(counts, device, false);
      expect_fit(counts, device, true);
    }
  }
}

// Gives each party's time for a split.
using model = std::function<std::vector<double>(const fractions&)>;

model independent(const std::vector<double>& speeds, double latency = 0) {
  return [=](const fractions& split) {
    std::vector<double> seconds;
    seconds.reserve(split.size());
    for (std::size_t at = 0; at < split.size(); ++at) {
      seconds.push_back(split[at] == 0 ? 0 : split[at] / speeds[at] + (at == 0 ? 0 : latency));
    }
    return seconds;
  };
}

// The mean time of so many runs, in a tenth of which a party is disturbed.
double run_for(share_learner& learner, const model& machine, int runs) {
  std::mt19937 random(3);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  double sum = 0;
  for (int run = 0; run < runs; ++run) {
    const fractions split = learner.next();
    const std::vector<double> seconds = machine(split);
    sum += std::ranges::max(seconds);
    std::vector<share_learner::party_run> parties;
    double longest = 0;
    for (std::size_t at = 0; at < split.size(); ++at) {
      parties.push_back({split[at] * 1e6, seconds[at] * (random() % 10 == 0 ? 1.3 : 1)});
      longest = std::max(longest, parties.back().seconds);
    }
    learner.learn(parties, longest);
  }
  return sum / runs;
}

TEST(ShareLearner, ItComesWithinATenthOfTheBestSplitOfEachModel) {
  const model on_the_same_cores = [](const fractions& split) {
    const double all = split[0] / 2 + split[1];
    return std::vector{std::min(split[0], all), std::min(2 * split[1], all)};
  };
  const std::vector<std::tuple<std::size_t, model, double>> cases{
      {1, independent({1, 1}), 1.0 / 2},   {1, independent({1, 100}), 1.0 / 101},
      {1, independent({20, 1}), 1.0 / 21}, {3, independent({2, 1, 8, 4}), 1.0 / 15},
      {1, independent({1, 50}, 5), 1},     {1, on_the_same_cores, 0.5}};
  for (const auto& [gpus, machine, best] : cases) {
    share_learner learner(gpus);
    run_for(learner, machine, 20);
    EXPECT_LT(run_for(learner, machine, 200), 1.1 * best) << "the best is " << best;
  }
}

TEST(ShareLearner, AGpuThatIsFullGetsLessAndInTheEndNothing) {
  share_learner learner(1);
  learner.note_no_room(0.5);
  EXPECT_NEAR(run_for(learner, independent({1, 50}), 200), 0.6, 0.05);
  for (int time = 0; time < 30; ++time) learner.note_no_room(1);
  EXPECT_EQ(run_for(learner, independent({1, 50}), 50), 1);
}

TEST(ShareLearner, ItFollowsAMachineThatChanges) {
  share_learner learner(1);
  run_for(learner, independent({1, 50}), 100);
  run_for(learner, independent({1, 0.25}), 40);
  EXPECT_LT(run_for(learner, independent({1, 0.25}), 100), 1.1 / 1.25);
}

}  // namespace
}  // namespace corbel::rt::gpu
