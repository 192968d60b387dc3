// Kernels, and each level of GPU use. It needs a device.
#include <vector>

#include "tour.hpp"

CORBEL_KERNEL_PREAMBLE(helpers, inline int twice(int x) { return 2 * x; });

namespace tour {
namespace {

using namespace corbel;

void kernels(array<int>& a) {
  const std::vector<int> terms{1, 2};
  forall(a.domain(), with(out(a), constant(terms), constant(1)),
         CORBEL_KERNEL_USING(helpers, (index_t i, auto x, auto c, int k) { x(i) = helpers::twice(c[k]); }));
  const constant_array<int> seen = constant(terms);
  expect(sum(a) == 32 && seen.size() == 2);
}

void low_and_middle() {
  const gpu device = gpus().at(0);
  expect(device == gpu() && device.number() == 0 && !device.name().empty() && device.memory() > 0);
  expect(device.ordinal() >= 0 && device.native_context<void*>() != nullptr);
  expect((device.backend() == gpu_backend::cuda) == (device.native_device<void*>() == nullptr));
  const gpu_stream stream(device);
  const gpu_memory<int> there(device, 2);
  const gpu_ptr<int> second = there + 1;
  std::vector<int> host{1, 2};
  stream.copy(there, host.data(), 2);
  stream.copy_async(host.data(), second, 1).get();
  stream.synchronize();
  stream.synchronize_async().get();
  expect(host[0] == 2 && there.size() == 2 && there.native<void*>() != nullptr && stream.device() == device);

  array<int> a{range{0, 4}, "a", 1};
  const gpu_array mirror{a, stream};
  const auto double_each = CORBEL_KERNEL((index_t i, auto x) { x(i) *= 2; });
  to_device(mirror);
  launch(stream, mirror.indices(), with(mirror), double_each);
  from_device_async({mirror}).get();
  to_device_async(mirror).get();
  launch_async(stream, mirror.indices(), with(mirror), double_each).get();
  from_device({mirror});
  expect(sum(a) == 16 && mirror.halo()[0] == 0 && mirror.strides()[0] == 1);
}

void hybrid_and_high(array<int>& a) {
  const array<int, 2> table{block(box<2>{{0, 8}, {0, 2}}, {.grid = {0, 1}}), "table", 1};
  const array<int> offsets{replicated(range{0, 2}), "offsets", 2};
  {
    const gpu_residence kept({a});
    forall(a.domain(), cpu_share::automatic(), with(inout(a), rows(in(table)), whole(offsets)),
           CORBEL_KERNEL((index_t i, auto x, auto t, auto o) { x(i) += t(i, 1) + o(0); }));
  }
  forall(
      a.domain(), cpu_share(50), with(inout(a)), [](index_t i, auto x) { ++x(i); },
      [](gpu /*device*/, range part, auto x) {
        for (const index_t i : part) ++x(i);
      });
  expect(sum(a) == 64);
}

}  // namespace

void kernels_and_gpus() {
  corbel::array<int> a{corbel::block(corbel::range{0, 8}), "a"};
  kernels(a);
  low_and_middle();
  hybrid_and_high(a);
}

}  // namespace tour
