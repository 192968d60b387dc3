// The parts of the lowest level that need no device.

#include <corbel/abi/gpu.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "rt/gpu/copy_plan.hpp"
#include "rt/gpu/sharing.hpp"
#include "rt/gpu/stock.hpp"
#include "rt/gpu/survey.hpp"

namespace corbel::rt::gpu {
namespace {

using testing::ElementsAre, testing::HasSubstr;
using shares = std::vector<std::vector<std::size_t>>;
using cpu_lists = std::vector<cpu_list>;

TEST(Sharing, EachLocaleGetsTheDevicesNearIt) {
  const cpu_list left{0, 1, 2, 3};
  const cpu_list right{4, 5, 6, 7};
  EXPECT_EQ(share_out(cpu_lists{right, left, right, left}, cpu_lists{left, right}), (shares{{1, 3}, {0, 2}}));
  EXPECT_EQ(share_out(cpu_lists{right, left, right}, cpu_lists{left, right}), (shares{{1}, {0, 2}}));
  EXPECT_EQ(share_out(cpu_lists{right, left}, cpu_lists{{0, 1}, {2, 3}, {4, 5}, {6, 7}}), (shares{{1}, {1}, {0}, {0}}));
  EXPECT_EQ(share_out(cpu_lists{left, right}, cpu_lists{{3, 4, 5}, {2, 3, 4}}), (shares{{1}, {0}}));
}

TEST(Sharing, EvennessComesBeforeNearness) {
  const cpu_list left{0, 1};
  EXPECT_EQ(share_out(cpu_lists{left, left, left, left}, cpu_lists{left, {2, 3}}), (shares{{0, 1}, {2, 3}}));
  EXPECT_EQ(share_out(cpu_lists{left, {9}}, cpu_lists{{0}, {1}, {0}, {1}}), (shares{{0}, {0}, {1}, {1}}));
}

TEST(Sharing, AnyHostIsSharedOutWhollyAndEvenly) {
  EXPECT_EQ(share_out({}, cpu_lists(2)), shares(2));
  std::mt19937 random(1);
  const auto some = [&](std::size_t count) {
    cpu_lists made(count);
    for (cpu_list& each : made) each.assign(random() % 2, static_cast<unsigned>(random() % 3));
    return made;
  };
  for (std::size_t devices = 1; devices <= 9; ++devices) {
    for (std::size_t locales = 1; locales <= 9; ++locales) {
      std::vector<std::size_t> users(devices);
      for (const auto& share : share_out(some(devices), some(locales))) {
        EXPECT_GE(share.size(), std::max<std::size_t>(devices / locales, 1));
        EXPECT_LE(share.size(), (devices + locales - 1) / locales);
        for (const std::size_t device : share) ++users.at(device);
      }
      EXPECT_GE(std::ranges::min(users), std::max<std::size_t>(locales / devices, 1));
      EXPECT_LE(std::ranges::max(users), (locales + devices - 1) / devices);
    }
  }
}

TEST(Sharing, AnUnknownAddressIsNearNothing) {
  EXPECT_TRUE(cpus_near("").empty());
  EXPECT_TRUE(cpus_near("ffff:ff:1f.7").empty());
}

TEST(Choice, TakesACpuOnlyIfAskedAndAnNvidiaDeviceOnce) {
  const device_traits by_cuda{CORBEL_CUDA, 0, "A", "0000:3b:00.0"};
  const device_traits by_opencl{CORBEL_OPENCL, 0, "A", "0000:3b:00.0"};
  const device_traits other{CORBEL_OPENCL, 1, "B", "0000:5e:00.0"};
  const device_traits cpu{CORBEL_OPENCL, 2, "C", "", 0, 0, 1, true};
  const std::array all{by_cuda, by_opencl, other, cpu};
  EXPECT_EQ(why_unused(by_cuda, all, gpu_choice::automatic), "");
  EXPECT_THAT(why_unused(by_opencl, all, gpu_choice::automatic), HasSubstr("CUDA"));
  EXPECT_EQ(why_unused(other, all, gpu_choice::automatic), "");
  EXPECT_NE(why_unused(cpu, std::array{cpu}, gpu_choice::automatic), "");
  EXPECT_NE(why_unused(cpu, std::array{other, cpu}, gpu_choice::opencl), "");
  EXPECT_EQ(why_unused(cpu, std::array{cpu}, gpu_choice::opencl), "");
}

std::vector<std::byte> numbered_bytes(std::size_t count) {
  std::vector<std::byte> made(count);
  for (std::size_t at = 0; at < count; ++at) made[at] = static_cast<std::byte>(1 + at % 251);
  return made;
}

TEST(Pieces, FitTheBufferAndMakeUpTheCopy) {
  std::vector<std::byte> source = numbered_bytes(400);
  std::vector<std::byte> whole(400);
  const auto into = [&](std::vector<std::byte>& target) {
    return pitched_copy{{nullptr, target.data(), 3, 9, 54}, {nullptr, source.data(), 5, 8, 48}, 7, 5, 3};
  };
  copy_on_host(into(whole));
  EXPECT_EQ(whole[3 + 2 * 54 + 4 * 9 + 6], source[5 + 2 * 48 + 4 * 8 + 6]);
  for (const auto& [room, expected] : {std::pair(1U, 105), {4, 30}, {7, 15}, {20, 9}, {35, 3}, {80, 2}, {500, 1}}) {
    std::vector<std::byte> target(400);
    std::vector<std::byte> buffer(room);
    int pieces = 0;
    for_each_piece(into(target), room, [&](const pitched_copy& piece) {
      ASSERT_LE(bytes_in(piece), buffer.size());
      pitched_copy in = piece;
      pitched_copy out = piece;
      in.target = out.source = packed_end(piece, buffer.data());
      copy_on_host(in);
      copy_on_host(out);
      ++pieces;
    });
    EXPECT_EQ(target, whole) << room;
    EXPECT_EQ(pieces, expected) << room;
  }
}

// The row's bytes, the rows and the slices of each copy.
std::vector<std::array<std::size_t, 3>> plan_of(std::size_t element, const std::vector<corbel_dimension>& dimensions) {
  std::vector<std::array<std::size_t, 3>> found;
  for_each_pitched_copy(comm::section(element, dimensions, true), {}, {},
                        [&](const pitched_copy& each) { found.push_back({each.row_bytes, each.rows, each.slices}); });
  return found;
}

TEST(CopyPlan, MakesAsFewCopiesAsItCan) {
  using box = std::array<std::size_t, 3>;
  EXPECT_THAT(plan_of(8, {{10, 8, 8}, {5, 80, 80}}), ElementsAre(box{400, 1, 1}));
  EXPECT_THAT(plan_of(8, {{5, 80, 96}, {10, 8, 8}}), ElementsAre(box{80, 5, 1}));
  EXPECT_THAT(plan_of(8, {{3, 400, 960}, {5, 80, 96}, {10, 8, 8}}), ElementsAre(box{80, 5, 3}));
  // A slice's pitch is no multiple of a row's, so the longer dimension is taken.
  EXPECT_THAT(plan_of(80, {{2, 400, 1000}, {5, 80, 96}}), ElementsAre(box{80, 5, 1}, box{80, 5, 1}));
  EXPECT_THAT(plan_of(80, {{9, 160, 1000}, {2, 80, 96}}), ElementsAre(box{80, 9, 1}, box{80, 9, 1}));
  EXPECT_THAT(plan_of(8, {{2, 8, 0}}), ElementsAre(box{8, 1, 1}, box{8, 1, 1}));
}

TEST(CopyPlan, MovesWhatThePlainLoopsMoveWithinTheDriversRules) {
  std::mt19937 random(2);
  const std::vector<std::byte> original = numbered_bytes(8192);
  for (int round = 0; round < 500; ++round) {
    const std::size_t element = 1 + random() % 3;
    std::vector<corbel_dimension> dimensions(random() % 5);
    std::size_t stride = element;
    for (corbel_dimension& each : dimensions) {
      const std::size_t from = random() % 2 == 0 ? stride : random() % 40;
      each = {1 + random() % 4, static_cast<std::ptrdiff_t>(stride), static_cast<std::ptrdiff_t>(from)};
      stride = stride * (each.count + random() % 2) + random() % 4 / 3;
    }
    std::ranges::shuffle(dimensions, random);
    std::vector<std::byte> expected(8192);
    const auto loop = [&](const auto& self, std::size_t d, std::ptrdiff_t to, std::ptrdiff_t from) -> void {
      if (d == dimensions.size()) return void(std::copy_n(original.begin() + from, element, expected.begin() + to));
      for (std::size_t i = 0; i < dimensions[d].count; ++i) {
        const auto step = static_cast<std::ptrdiff_t>(i);
        self(self, d + 1, to + step * dimensions[d].target_stride, from + step * dimensions[d].source_stride);
      }
    };
    loop(loop, 0, 2, 1);

    std::vector<std::byte> source = original;
    std::vector<std::byte> target(8192);
    const auto carry_out = [](const pitched_copy& each) {
      for (const pitched_copy::end& end : {each.target, each.source}) {
        ASSERT_TRUE(each.rows == 1 || end.row_pitch >= each.row_bytes);
        ASSERT_TRUE(each.slices == 1 ||
                    (end.slice_pitch % end.row_pitch == 0 && end.slice_pitch >= each.rows * end.row_pitch));
      }
      copy_on_host(each);
    };
    for_each_pitched_copy(comm::section(element, dimensions, true), {nullptr, target.data(), 2},
                          {nullptr, source.data(), 1}, carry_out);
    ASSERT_EQ(target, expected) << round;
  }
}

TEST(CopyPlan, EndsThatInterleaveDoNotOverlap) {
  const comm::section column(4, std::array<corbel_dimension, 1>{{{5, 16, 16}}}, true);
  EXPECT_FALSE(ends_overlap(column, 4, 0));
  EXPECT_FALSE(ends_overlap(column, 0, 12));
  EXPECT_FALSE(ends_overlap(column, 68, 0));
  EXPECT_TRUE(ends_overlap(column, 3, 0));
  EXPECT_TRUE(ends_overlap(column, 0, 13));
  EXPECT_TRUE(ends_overlap(column, 67, 0));
}

// Hands out numbers, so that the stock's sums can be tried at any size.
class numbering_driver final : public driver_device {
 public:
  [[nodiscard]] const device_traits& traits() const noexcept override { return traits_; }
  void open() override {}
  [[nodiscard]] void* native_context() const noexcept override { return nullptr; }
  [[nodiscard]] void* native_device() const noexcept override { return nullptr; }
  void* allocate(std::size_t /*bytes*/) override { return refuses ? nullptr : reinterpret_cast<void*>(++made); }
  void deallocate(void* block) noexcept override { freed.push_back(reinterpret_cast<std::uintptr_t>(block)); }
  std::unique_ptr<driver_stream> make_stream() override { return nullptr; }
  std::vector<std::unique_ptr<compiled_function>> compile(const std::string&, bool,
                                                          std::span<const char* const>) override {
    return {};
  }

  bool refuses = false;
  std::uintptr_t made = 0;
  std::vector<std::uintptr_t> freed;

 private:
  device_traits traits_{0, 0, "", "", 1'000'000, 600'000};
};

TEST(Stock, RefusesWhatDoesNotFitAndLosesNothing) {
  numbering_driver driver;
  stock memory(driver);
  EXPECT_EQ(memory.take(600'001, false).native, nullptr);
  const stock::lot first = memory.take(600'000, false);
  EXPECT_EQ(memory.take(400'001, false).native, nullptr);
  driver.refuses = true;
  EXPECT_EQ(memory.take(10, false).native, nullptr);
  driver.refuses = false;
  EXPECT_NE(memory.take(400'000, false).native, nullptr);
  memory.give_back(first, false);
  EXPECT_EQ(memory.in_use(), 400'000U);
  EXPECT_THAT(driver.freed, ElementsAre(1));
}

TEST(Stock, SparesAreUsedAgainUnlessWasteful) {
  numbering_driver driver;
  stock memory(driver);
  const std::array lots{memory.take(100'000, true), memory.take(80'000, true)};
  for (const stock::lot& each : lots) memory.give_back(each, true);
  EXPECT_EQ(memory.in_use(), 0U);
  EXPECT_EQ(memory.take(10'000, true).bytes, 10'000U);
  EXPECT_EQ(memory.take(75'000, false).bytes, 75'000U);
  EXPECT_EQ(memory.take(75'000, true).native, lots[1].native);
  EXPECT_EQ(memory.take(75'000, true).native, lots[0].native);
  EXPECT_TRUE(driver.freed.empty());
}

TEST(Stock, SparesAreBoundedAndGiveWayToAnyBlock) {
  numbering_driver driver;
  stock memory(driver);
  const std::array lots{memory.take(100'000, true), memory.take(100'000, true), memory.take(100'000, true)};
  for (const stock::lot& each : lots) memory.give_back(each, true);
  EXPECT_THAT(driver.freed, ElementsAre(1));
  EXPECT_NE(memory.take(600'000, false).native, nullptr);
  EXPECT_NE(memory.take(400'000, false).native, nullptr);
  EXPECT_THAT(driver.freed, ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace corbel::rt::gpu
