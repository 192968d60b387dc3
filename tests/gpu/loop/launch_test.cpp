// Kernels that are launched on one GPU, over memory that is already there.
#include <corbel/array_reduce.hpp>
#include <corbel/gpu_launch.hpp>
#include <vector>

#include "tests/gpu/loop/mix.hpp"
#include "tests/gpu/loop/support.hpp"

namespace corbel::test {
namespace {

TEST(Launch, KernelsRunInTheOrderOfTheirStreamOverWhatIsThere) {
  if (!has_gpu()) GTEST_SKIP() << "it needs a GPU";
  const gpu_stream stream(gpus().back());
  auto to = numbered(local(range{10, 300}), "to");
  auto both = numbered(local(range{10, 300}), "both");
  const gpu_array to_there{to, stream};
  const gpu_array both_there{both, stream};
  const gpu_memory<index_t> from(stream.device(), 300);
  const std::vector<index_t> fives(300, 5);
  future<void> sent = to_device_async({to_there, both_there});
  future<void> filled = stream.copy_async(from, fives.data(), 300);
  future<void> first = launch_async(stream, range{20, 300}, with(to_there, both_there, from), mix);
  const auto add = CORBEL_KERNEL((index_t i, auto x, index_t& sum) { sum += x(i); });
  index_t total = 1;
  future<void> added = launch_async(stream, range{20, 300}, with(both_there, reduce_into(total, std::plus<>())), add);
  added.get();
  launch(stream, range{0, 0}, with(both_there, reduce_into(total, std::plus<>())), add);
  from_device({to_there, both_there});
  EXPECT_EQ(total, 1 + sum(both.slice(range{20, 300})));
  EXPECT_EQ(std::tuple(to.get(19), to.get(20), both.get(299)), std::tuple(30, 30, 875));
  if (gpus().size() < 2) return;
  EXPECT_THAT([&] { launch(gpu(0).stream(), range{20, 30}, with(to_there, both_there, from), mix); },
              fails_with("not on GPU 0"));
}

TEST(Launch, AMirrorKeepsItsStreamAlive) {
  if (!has_gpu()) GTEST_SKIP() << "it needs a GPU";
  auto items = numbered(local(range{0, 10}), "items");
  const gpu_array there{items, gpu_stream(gpu())};
  to_device(there);
  items.put(9, 0);
  from_device(there);
  EXPECT_EQ(items.get(9), 30);
}

TEST(Launch, ConstantsThatAreTooLargeToCompileInArePassed) {
  if (!has_gpu()) GTEST_SKIP() << "it needs a GPU";
  const auto add = CORBEL_KERNEL((index_t i, auto c, index_t& sum) { sum += c[i] * c.size(); });
  for (const index_t count : {5000, 9000}) {
    index_t total = 0;
    launch(gpu().stream(), range{0, count},
           with(constant(std::vector<index_t>(static_cast<std::size_t>(count), 2)), reduce_into(total, std::plus<>())),
           add);
    EXPECT_EQ(total, 2 * count * count);
  }
}

}  // namespace
}  // namespace corbel::test
