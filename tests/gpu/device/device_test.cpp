// Devices, blocks, copies, waits and mirrors, inside a job.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gmock/gmock.h>

#include <corbel/corbel.hpp>
#include <numeric>

extern "C" corbel_status fetch_column_from_c(const int* matrix, int* column);

namespace corbel {
namespace {

using testing::AllOf, testing::ElementsAre, testing::Field, testing::HasSubstr, testing::IsEmpty,
    testing::ThrowsMessage;
using numbers = std::vector<int>;

numbers counting(std::size_t count, int first = 0) {
  numbers made(count);
  std::iota(made.begin(), made.end(), first);
  return made;
}

gpu_memory<int> holding(const numbers& values, gpu on = gpu()) {
  gpu_memory<int> made(on, values.size());
  on.stream().copy(made, values.data(), values.size());
  return made;
}

numbers contents_of(const gpu_memory<int>& memory, gpu on = gpu()) {
  numbers found(memory.size());
  on.stream().copy(found.data(), memory, found.size());
  return found;
}

// This comes first, so that its tasks are the first to ask.
TEST(Devices, ManyFirstCallersSeeTheSameOnes) {
  coforall_locales([] {
    std::array<std::size_t, 6> counts{};
    coforall(6, [&](index_t task) { counts.at(static_cast<std::size_t>(task)) = gpus().size(); });
    EXPECT_THAT(counts, testing::Each(AllOf(gpus().size(), testing::Gt(0U))));
    for (const gpu each : gpus()) {
      EXPECT_NE(each.name(), "");
      EXPECT_GT(each.memory(), 0U);
      EXPECT_EQ(contents_of(holding({here(), 7}, each), each), (numbers{here(), 7}));
    }
  });
}

TEST(Devices, ANumberThatTheLocaleLacksIsAnError) {
  for (const int number : {-1, static_cast<int>(gpus().size())}) {
    EXPECT_THAT([&] { gpu_memory<int>(gpu(number), 1); }, ThrowsMessage<std::exception>(HasSubstr("there is no GPU")));
  }
  corbel_gpu_info unsized{};
  EXPECT_EQ(corbel_gpu_describe(0, &unsized), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(corbel_gpu_synchronize(nullptr, nullptr), CORBEL_BAD_ARGUMENT);
}

TEST(Blocks, OneMayBeEmpty) {
  const gpu_memory<int> empty(gpu(), 0);
  EXPECT_NE(empty.handle(), nullptr);
  EXPECT_THAT(contents_of(empty), IsEmpty());
}

TEST(Blocks, OneThatIsTooLargeIsRefused) {
  EXPECT_THAT(
      [] { gpu_memory<char>(gpu(), gpu().memory() + 1); },
      ThrowsMessage<std::bad_alloc>(AllOf(HasSubstr("GPU 0"), HasSubstr("device_test.cpp"), HasSubstr("uses 0 B"))));
  EXPECT_THROW(gpu_memory<double>(gpu(), SIZE_MAX / 2), std::bad_alloc);
}

TEST(Blocks, TheyAreNoPartOfTheHeap) {
  const auto live = [] {
    corbel_memory_usage usage{};
    usage.size = sizeof usage;
    EXPECT_EQ(corbel_memory_describe(&usage), CORBEL_OK);
    return usage.live;
  };
  const auto before = live();
  const gpu_memory<char> large(gpu(), 1 << 24);
  EXPECT_EQ(live(), before);
}

TEST(Blocks, ACheckerSeesOnlyThoseThatAreNewerAndNotKept) {
  const auto make = [] { return gpu_memory<int>(gpu(), 25); };
  gpu_memory<int> old = make();
  leak_checker checker;
  EXPECT_THAT(checker.leaks(), IsEmpty());
  const gpu_memory<int> fresh = make();
  old = {};
  EXPECT_THAT(checker.leaks(), ElementsAre(AllOf(Field(&finding::what, "gpu"), Field(&finding::bytes, 100U),
                                                 Field(&finding::text, HasSubstr("GPU memory")))));
  keep(fresh.handle());
  EXPECT_THAT(checker.leaks(), IsEmpty());
}

TEST(Copies, GoUpAcrossAndDownAtOffsets) {
  const gpu_memory<int> first = holding(counting(6));
  const gpu_memory<int> second = holding(numbers(5, -1));
  gpu().stream().copy(second + 1, first + 3, 3);
  gpu().stream().copy(first + 3, first, 2);
  EXPECT_THAT(contents_of(second), ElementsAre(-1, 3, 4, 5, -1));
  EXPECT_THAT(contents_of(first), ElementsAre(0, 1, 2, 0, 1, 5));
}

// `copy(target, source, shape)` carries out one of these between two blocks that have as many elements as those.
template <class Copy>
void try_shapes(Copy copy) {
  const auto expect = [&](std::array<std::array<std::ptrdiff_t, 3>, 3> axes) {
    const auto [a, b, c] = axes;
    const numbers source = counting(240, 1);
    numbers expected(240);
    for (std::ptrdiff_t n = 0; n < a[0] * b[0] * c[0]; ++n) {
      const auto at = [&](std::size_t end) {
        return n / (b[0] * c[0]) * axes[0][end] + n / c[0] % b[0] * axes[1][end] + n % c[0] * axes[2][end];
      };
      expected.begin()[7 + at(1)] = source.begin()[13 + at(2)];
    }
    const auto count = [](std::ptrdiff_t value) { return static_cast<std::size_t>(value); };
    EXPECT_EQ(copy(source, {{count(a[0]), a[1], a[2]}, {count(b[0]), b[1], b[2]}, {count(c[0]), c[1], c[2]}}),
              expected);
  };
  expect({{{1, 0, 0}, {4, 10, 12}, {5, 1, 1}}});     // rows that wrap round their pitch
  expect({{{3, 50, 72}, {4, 10, 12}, {5, 1, 1}}});   // slices
  expect({{{3, 53, 61}, {4, 10, 12}, {5, 1, 1}}});   // slices that are no whole rows apart
  expect({{{2, 100, 90}, {4, 12, 18}, {5, 2, 3}}});  // single elements
  expect({{{1, 0, 0}, {4, 1, 5}, {5, 4, 1}}});       // a transposition
  expect({{{1, 0, 0}, {4, 10, 0}, {5, 1, 1}}});      // one row for all
  expect({{{1, 0, 0}, {2, 228, 222}, {5, 1, 1}}});   // up to the last element of both
}

TEST(Copies, MayBePitched) {
  const gpu_stream stream(gpu{});
  try_shapes([&](const numbers& source, strides shape) {
    const gpu_memory<int> target = holding(numbers(source.size()));
    stream.copy(target + 7, source.data() + 13, shape);
    return contents_of(target);
  });
  try_shapes([&](const numbers& source, strides shape) {
    numbers target(source.size());
    stream.copy_async(target.data() + 7, holding(source) + 13, shape).get();
    return target;
  });
  try_shapes([&](const numbers& source, strides shape) {
    const gpu_memory<int> target = holding(numbers(source.size()));
    stream.copy(target + 7, holding(source) + 13, shape);
    return contents_of(target);
  });
}

TEST(Copies, MayInterleaveInOneBlock) {
  const gpu_memory<int> matrix = holding(counting(9));
  gpu().stream().copy(matrix + 2, matrix, {{3, 3, 3}});
  EXPECT_THAT(contents_of(matrix), ElementsAre(0, 1, 0, 3, 4, 3, 6, 7, 6));
  gpu().stream().copy(matrix + 6, matrix + 1, {{2, 1, 3}});
  EXPECT_THAT(contents_of(matrix), ElementsAre(0, 1, 0, 3, 4, 3, 1, 4, 6));
}

TEST(Copies, GoBetweenTwoGpusOnTheStreamOfEither) {
  if (gpus().size() < 2) GTEST_SKIP() << "this locale has one GPU";
  for (const gpu streams : {gpu(0), gpu(1)}) {
    try_shapes([&](const numbers& source, strides shape) {
      const gpu_memory<int> target = holding(numbers(source.size()), gpu(1));
      streams.stream().copy(target + 7, holding(source) + 13, shape);
      return contents_of(target, gpu(1));
    });
  }
  numbers host(1);
  EXPECT_THAT([&] { gpu(1).stream().copy(host.data(), holding({1}), 1); },
              ThrowsMessage<std::exception>(HasSubstr("neither end is a block of GPU 1")));
}

TEST(Copies, LargerThanAnyStagingBufferArriveWhole) {
  const numbers sent = counting(5'000'000);
  const gpu last = gpus().back();
  const gpu_memory<int> first(gpu(), sent.size());
  const gpu_memory<int> second(last, sent.size());
  numbers back(sent.size());
  future<void> up = gpu().stream().copy_async(first, sent.data(), sent.size());
  gpu().stream().copy(second, first, sent.size());
  last.stream().copy_async(back.data(), second, back.size()).get();
  up.get();
  EXPECT_TRUE(back == sent);
}

TEST(Copies, ABadOneIsRefusedBeforeAnythingMoves) {
  const gpu_memory<int> memory = holding(counting(8));
  const numbers host(16, -1);
  const auto status_of = [&](auto change) {
    std::array<corbel_dimension, 2> dimensions{{{2, 16, 16}, {4, 4, 4}}};
    corbel_gpu_copy_layout what{
        sizeof what, {memory.handle(), nullptr, 0}, {nullptr, host.data(), 0}, 4, 2, dimensions.data(), nullptr};
    change(what, dimensions[0]);
    return corbel_gpu_copy(gpu().stream().handle(), &what, nullptr);
  };
  EXPECT_EQ(status_of([](auto& what, auto&) { what.size = 0; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto& what, auto&) { what.rank = -1; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto& what, auto&) { what.rank = CORBEL_MAX_DIMENSIONS + 1; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto& what, auto&) { what.dimensions = nullptr; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto& what, auto&) { what.source.host = nullptr; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto& what, auto&) { what.target = what.source; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto& what, auto&) { what.source = what.target; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto&, auto& rows) { rows.source_stride = -16; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto&, auto& rows) { rows.count = SIZE_MAX / 8; }), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto&, auto& rows) { rows.count = 3; }), CORBEL_OUT_OF_RANGE);
  EXPECT_EQ(status_of([](auto& what, auto&) { what.target.offset = 1; }), CORBEL_OUT_OF_RANGE);
  EXPECT_EQ(status_of([](auto& what, auto&) { what.target.offset = SIZE_MAX - 8; }), CORBEL_OUT_OF_RANGE);
  EXPECT_EQ(corbel_gpu_copy(gpu().stream().handle(), nullptr, nullptr), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(status_of([](auto&, auto& rows) { rows.count = 0; }), CORBEL_OK);
  EXPECT_EQ(contents_of(memory), counting(8));
  EXPECT_EQ(status_of([](auto&, auto&) {}), CORBEL_OK);
  EXPECT_EQ(contents_of(memory), numbers(8, -1));
}

TEST(Copies, EachCountsOnceToItsArray) {
  const gpu_memory<int> named(gpu(), 100, site().named("weights"));
  numbers host(100);
  const auto spent = measure([&] {
    gpu().stream().copy(named, host.data(), {{2, 41, 50}, {3, 10, 11}, {4, 1, 1}});
    gpu().stream().copy(named + 50, named, 5);
    gpu().stream().copy_async(host.data(), named, 10).get();
  });
  const auto once = [](const char* op, std::uint64_t bytes) {
    return AllOf(Field(&finding::what, op), Field(&finding::name, "weights"), Field(&finding::count, 1U),
                 Field(&finding::bytes, bytes));
  };
  std::vector<finding> lines = spent.lines();
  std::erase_if(lines, [](const finding& each) { return each.what == "allocation"; });
  EXPECT_THAT(lines, testing::UnorderedElementsAre(once("upload", 96), once("download", 40)));
}

TEST(Copies, ManyTasksMayShareAStream) {
  coforall(8, [](index_t task) {
    for (int round = 0; round < 20; ++round) {
      const numbers own = counting(50, static_cast<int>(task) * 100 + round);
      EXPECT_EQ(contents_of(holding(own)), own);
    }
  });
}

TEST(Copies, WorkFromC) {
  numbers column(4);
  EXPECT_EQ(fetch_column_from_c(counting(12).data(), column.data()), CORBEL_OK);
  EXPECT_THAT(column, ElementsAre(1, 4, 7, 10));
}

class OwnOpenCl : public testing::Test {
 protected:
  void SetUp() override {
    if (gpu().backend() != gpu_backend::opencl) GTEST_SKIP() << "the back end is not OpenCL";
  }
};

// Holds up a stream until it is opened.
class gate {
 public:
  explicit gate(const gpu_stream& stream) : event_(clCreateUserEvent(gpu().native_context<cl_context>(), nullptr)) {
    EXPECT_EQ(clEnqueueBarrierWithWaitList(stream.native<cl_command_queue>(), 1, &event_, &barrier_), CL_SUCCESS);
  }
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() {
    clReleaseEvent(barrier_);
    clReleaseEvent(event_);
  }

  void open(cl_int status = CL_COMPLETE) const { EXPECT_EQ(clSetUserEventStatus(event_, status), CL_SUCCESS); }

 private:
  cl_event event_;
  cl_event barrier_ = nullptr;  // PoCL 3.1 aborts if a command fails whose event nobody holds
};

TEST_F(OwnOpenCl, AKernelRunsOnCorbelsBlockAndStream) {
  const char* text = "kernel void twice(global int* a) { a[get_global_id(0)] *= 2; }";
  cl_program program = clCreateProgramWithSource(gpu().native_context<cl_context>(), 1, &text, nullptr, nullptr);
  cl_device_id device = gpu().native_device<cl_device_id>();
  ASSERT_EQ(blocking([&] { return clBuildProgram(program, 1, &device, "", nullptr, nullptr); }), CL_SUCCESS);
  cl_kernel kernel = clCreateKernel(program, "twice", nullptr);
  const gpu_memory<int> memory = holding({1, 2, 3});
  cl_mem buffer = memory.native<cl_mem>();
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
  const std::size_t items = 3;
  EXPECT_EQ(clEnqueueNDRangeKernel(gpu().stream().native<cl_command_queue>(), kernel, 1, nullptr, &items, nullptr, 0,
                                   nullptr, nullptr),
            CL_SUCCESS);
  EXPECT_THAT(contents_of(memory), ElementsAre(2, 4, 6));
  clReleaseKernel(kernel);
  clReleaseProgram(program);
}

TEST_F(OwnOpenCl, TasksThatWaitFreeTheirWorkers) {
  const gpu_stream stream(gpu{});
  const gate held(stream);
  const int waiters = corbel_num_workers() + 1;
  std::atomic<int> waiting = 0;
  std::atomic<bool> is_open = false;
  coforall(waiters + 1, [&](index_t task) {
    if (task == 0) {
      while (waiting < waiters) corbel_yield();
      is_open = true;
      held.open();
    } else {
      ++waiting;
      stream.synchronize();
      EXPECT_TRUE(is_open);
    }
  });
}

TEST_F(OwnOpenCl, AFutureIsOfTheWorkBeforeItAlone) {
  const gpu_stream stream(gpu{});
  const gate first(stream);
  future<void> done = stream.synchronize_async();
  const gate second(stream);
  EXPECT_FALSE(done.wait_for(std::chrono::milliseconds(1)));
  first.open();
  done.get();
  second.open();
}

TEST_F(OwnOpenCl, AWaitReportsWorkThatFailed) {
  const gpu_stream stream(gpu{});
  const gpu_memory<int> memory(gpu(), 1);
  const int value = 1;
  const gate held(stream);
  future<void> done = stream.copy_async(memory, &value, 1);
  held.open(-1);
  EXPECT_THAT([&] { done.get(); },
              ThrowsMessage<error>(AllOf(HasSubstr("work on GPU 0"), HasSubstr("device_test.cpp"))));
}

template <class Mirror>
numbers contents_of_mirror(const Mirror& mirror, std::size_t count) {
  numbers found(count);
  gpu().stream().copy(found.data(), gpu_ptr<int>{mirror.handle().block, 0}, count);
  return found;
}

template <class Mirror>
void overwrite(const Mirror& mirror, const numbers& values) {
  gpu().stream().copy(gpu_ptr<int>{mirror.handle().block, 0}, values.data(), values.size());
}

// Element (i, j) is 10 * i + j.
array<int, 2> numbered_plate() {
  array<int, 2> made{box<2>{{1, 5}, {2, 7}}, "plate"};
  for (index_t i = 1; i < 5; ++i) made.put({i, 2}, std::span<const int>(counting(5, static_cast<int>(10 * i + 2))));
  return made;
}

numbers elements_of(const array<int, 2>& plate) {
  numbers found(20);
  plate.get({1, 2}, std::span(found));
  return found;
}

TEST(Mirrors, AWholeArrayGoesThereAndBack) {
  array<int, 2> plate = numbered_plate();
  const gpu_array mirror(plate);
  to_device(mirror);
  EXPECT_EQ(contents_of_mirror(mirror, 20), elements_of(plate));
  EXPECT_THAT(mirror.strides(), ElementsAre(5, 1));
  overwrite(mirror, counting(20));
  from_device(mirror);
  EXPECT_EQ(elements_of(plate), counting(20));
}

TEST(Mirrors, ASliceIsPackedAndOnlyItComesBack) {
  array<int, 2> plate = numbered_plate();
  numbers expected = elements_of(plate);
  const gpu_array inner(plate.slice(box<2>{{2, 4}, {3, 6}}));
  const gpu_array column(plate.fix<1>(6));
  to_device({inner, column});
  EXPECT_THAT(contents_of_mirror(inner, 6), ElementsAre(23, 24, 25, 33, 34, 35));
  EXPECT_THAT(contents_of_mirror(column, 4), ElementsAre(16, 26, 36, 46));
  overwrite(inner, numbers(6, -1));
  overwrite(column, numbers(4, -1));
  from_device({inner, column});
  for (const std::size_t at : {6U, 7U, 8U, 11U, 12U, 13U, 4U, 9U, 14U, 19U}) expected[at] = -1;
  EXPECT_EQ(elements_of(plate), expected);
}

TEST(Mirrors, TheGapsOfAStridedSliceAreLeftAlone) {
  array<int, 2> plate = numbered_plate();
  numbers expected = elements_of(plate);
  const auto sparse = plate.slice(box<2>{{1, 5}, {2, 7}}.by(2, 3));
  const gpu_array with_gaps(sparse);
  const gpu_array closed(sparse.reindex(box<2>{{0, 2}, {0, 2}}));
  to_device({with_gaps, closed});
  EXPECT_THAT(contents_of_mirror(closed, 4), ElementsAre(12, 15, 32, 35));
  const auto last = static_cast<std::size_t>(2 * with_gaps.strides()[0] + 3);
  EXPECT_EQ(contents_of_mirror(with_gaps, last + 1).back(), 35);
  overwrite(with_gaps, numbers(last + 1, -1));
  from_device(with_gaps);
  for (const std::size_t at : {0U, 3U, 10U, 13U}) expected[at] = -1;
  EXPECT_EQ(elements_of(plate), expected);
}

TEST(Mirrors, AHaloGoesFreshAndDoesNotComeBack) {
  const index_t size = 4 * num_locales();
  array<int> ring{stencil(range(0, size), 1, {.periodic = {true}}), "ring"};
  const array_ref<int> whole = ring.ref();
  for (const int first : {0, 100}) {
    whole.put(0, std::span<const int>(counting(static_cast<std::size_t>(size), first)));
    coforall_locales([whole, size, first] {
      const gpu_array mirror(whole);
      to_device(mirror);
      EXPECT_EQ(mirror.halo()[0], 1);
      numbers expected;
      for (index_t i = 4 * here() - 1; i <= 4 * here() + 4; ++i)
        expected.push_back(first + static_cast<int>((i + size) % size));
      EXPECT_EQ(contents_of_mirror(mirror, 6), expected);
    });
  }
  coforall_locales([whole] {
    const gpu_array mirror(whole);
    overwrite(mirror, {-1, 1, 1, 1, 1, -1});
    from_device(mirror);
  });
  coforall_locales([whole] {
    const gpu_array mirror(whole);
    to_device(mirror);
    EXPECT_EQ(contents_of_mirror(mirror, 6), numbers(6, 1));
  });
}

TEST(Mirrors, ALocaleWithoutElementsHasAnEmptyOne) {
  array<int> few{stencil(range(0, 4), 1, {.locales = {0}}), "few", 3};
  coforall_locales([whole = few.ref()] {
    const gpu_array mirror(whole);
    to_device(mirror);
    from_device(mirror);
    EXPECT_EQ(mirror.indices().size(), here() == 0 ? 4 : 0);
  });
  EXPECT_EQ(few.get(3), 3);
}

TEST(Mirrors, SeveralOnSeveralStreamsShareAFuture) {
  array<int> a{range(0, 100), "a", 1};
  array<double> b{range(0, 50), "b", 2.0};
  const array<int> c{range(0, 3), "c", 3};
  const gpu_stream own(gpus().back());
  const gpu_array on_main(a);
  const gpu_array on_own(b, own);
  const gpu_array constant(c);
  to_device_async({on_main, on_own, constant}).get();
  fill(a, 0);
  fill(b, 0.0);
  from_device_async({on_main, on_own}).get();
  EXPECT_EQ(a.get(99), 1);
  EXPECT_EQ(b.get(49), 2.0);
  EXPECT_EQ(contents_of_mirror(constant, 3), numbers(3, 3));
}

TEST(Mirrors, OneThatOutlivesItsArrayRefusesToCopy) {
  auto brief = std::make_optional<array<int>>(range(0, 4), "brief");
  const gpu_array mirror(*brief);
  brief.reset();
  EXPECT_THAT([&] { from_device(mirror); }, ThrowsMessage<error>(HasSubstr("after its scope ended")));
}

}  // namespace
}  // namespace corbel
