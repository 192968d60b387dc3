// Programs that need a process of their own, chosen by the one argument. process_test.cpp says what each must do.
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <corbel/allocator.hpp>
#include <corbel/job.hpp>
#include <corbel/loop.hpp>
#include <corbel/memory.hpp>
#include <corbel/owned.hpp>
#include <corbel/region.hpp>
#include <corbel/task.hpp>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <source_location>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr std::size_t mib = std::size_t{1} << 20U;

void require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  const corbel_memory_usage now = corbel::memory_usage();
  std::fprintf(stderr, "line %u does not hold: live %lu, peak %lu, retained %lu, resident %lu\n", where.line(),
               now.live, now.peak, now.retained, now.resident);
  std::_Exit(2);
}

char* touched(std::size_t bytes, corbel::site where = std::source_location::current()) {
  return static_cast<char*>(std::memset(corbel::allocate(bytes, where), 1, bytes));
}

// Blocks that are linked through their first word, so that a test of memory needs none for a list of them.
class chain {
 public:
  chain() = default;
  chain(const chain&) = delete;
  chain& operator=(const chain&) = delete;
  ~chain() {
    while (newest_ != nullptr) corbel::deallocate(std::exchange(newest_, *static_cast<void**>(newest_)));
  }

  // Adds blocks until they come to `total` bytes or one is refused. Returns the bytes added.
  std::size_t grow(std::size_t total, std::size_t each) {
    std::size_t added = 0;
    try {
      for (; added < total; added += each) newest_ = new (touched(each)) void*(newest_);
    } catch (const std::bad_alloc& refusal) {
      std::puts(refusal.what());
    }
    return added;
  }

 private:
  void* newest_ = nullptr;
};

const corbel::site culprit("culprit.cpp", 12);

void free_twice(std::size_t bytes) {
  char* const block = touched(bytes, culprit);
  corbel::deallocate(block);
  corbel::coforall(2, [&](corbel::index_t task) { corbel::deallocate(task == 1 ? block : nullptr); });
}

void refuse_and_go_on() {
  corbel::region held;
  for (const unsigned size : {9U, 3U, 12U, 6U}) {
    static_cast<void>(held.allocate(size * mib, 16, corbel::site("holder.cpp", size, size == 12 ? "grid" : "")));
  }
  try {
    static_cast<void>(corbel::allocate(40 * mib, culprit));
  } catch (const std::bad_alloc& refusal) {
    std::puts(refusal.what());
  }
  corbel::deallocate(touched(20 * mib));
}

// Under a limit of 64 MiB.
void reach_the_limit_with_each_size() {
  const std::uint64_t before = corbel::memory_usage().resident;
  for (const std::size_t each : {16U, 1024U, 100000U, 48U, 4194304U, 20480U}) {
    chain blocks;
    require(blocks.grow(SIZE_MAX, each) > 44 * mib);
    // The margin is for partly used huge pages and jemalloc's own records.
    require(corbel::memory_usage().resident < before + (74 * mib));
  }
}

void free_then(void (*give_back)(std::uint64_t most_resident)) {
  for (const std::size_t each : {64 * mib, std::size_t{64}}) {
    const std::uint64_t before = corbel::memory_usage().resident;
    {
      chain blocks;
      blocks.grow(64 * mib, each);
      const corbel_memory_usage full = corbel::memory_usage();
      require(full.live == 64 * mib && full.retained < 2 * mib && full.resident > before + (56 * mib));
    }
    // Whatever is resident by now was at least as much a moment earlier, when `retained` was read.
    const corbel_memory_usage freed = corbel::memory_usage();
    require(freed.live == 0 && freed.peak >= 64 * mib && freed.peak < 68 * mib);
    require(freed.retained > 0 || freed.resident < before + (8 * mib));
    give_back(before + (8 * mib));
    require(corbel::memory_usage().retained < mib && corbel::memory_usage().resident < before + (8 * mib));
  }
}

// If the memory never goes back, the test's time limit ends this.
void wait_for_the_janitor(std::uint64_t most_resident) {
  const auto is_back = [&] {
    return corbel::memory_usage().retained < mib && corbel::memory_usage().resident < most_resident;
  };
  while (!is_back()) corbel::sleep_for(std::chrono::milliseconds(20));
}

void change_sizes() {
  for (const std::size_t each : {32U, 4096U, 112U, 1048576U, 640U}) chain().grow(32 * mib, each);
  require(corbel::memory_usage().peak < 36 * mib);
}

void set_limit(int resource, std::size_t bytes) {
  const rlimit limit{bytes, bytes};
  require(setrlimit(resource, &limit) == 0);
}

void run_out_of_address_space() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  set_limit(RLIMIT_AS, (pages * static_cast<std::size_t>(getpagesize())) + (250 * mib));
  require(chain().grow(SIZE_MAX, mib) > 50 * mib);
  require(chain().grow(8 * mib, 64) == 8 * mib);
}

void outgrow_the_file_size_limit() {
  set_limit(RLIMIT_FSIZE, 20 * mib);
  chain blocks;
  require(blocks.grow(40 * mib, mib) == 40 * mib && blocks.grow(50 * mib, 50 * mib) == 50 * mib);
}

void leave_malloc_alone() {
  const std::size_t before = mallinfo2().uordblks;
  char* const volatile from_new = new char[50000];
  void* const volatile from_malloc = std::malloc(50000);
  require(mallinfo2().uordblks >= before + 100000);
  std::free(from_malloc);
  delete[] from_new;
  corbel::deallocate(touched(100));
}

// Each block's size is the line that the report must give for it.
void leak_in_each_way() {
  static_cast<void>(corbel::allocate(__LINE__));
  static_cast<void>(corbel::allocate_zeroed(__LINE__));
  static_cast<void>(corbel::allocate_aligned(__LINE__, 4096));
  void* const resized = corbel::allocate(1);
  static_cast<void>(corbel::reallocate(resized, __LINE__));
  static_cast<void>(corbel::allocator<char>{}.allocate(__LINE__));
  static_cast<void>(corbel::memory_resource().allocate(__LINE__));
  [[maybe_unused]] const auto* const owned = corbel::make_owned<std::array<char, __LINE__>>().release();
  std::vector<void*> blocks(3000);
  for (void*& block : blocks) block = corbel::allocate(__LINE__);
  blocks.pop_back();
  corbel::coforall(2, [&](corbel::index_t task) {
    if (task == 0) return;
    for (void* const block : blocks) corbel::deallocate(block);
  });
}

// Prints how many nodes are live at each stage, and goes on after a line of input. From the last stage on, that many or
// one more are live.
void hold_nodes() {
  constexpr std::size_t node_bytes = 24;
  std::vector<void*> nodes(20'000);
  const auto announce = [&] {
    std::printf("%zu\n", nodes.size());
    std::fflush(stdout);
  };
  const auto pause = [&] {
    announce();
    require(std::getchar() == '\n');
  };
  const auto drop = [&](std::size_t count) {
    for (; count != 0; --count, nodes.pop_back()) corbel::deallocate(nodes.back());
  };
  for (void*& node : nodes) node = corbel::allocate(node_bytes, culprit);
  pause();
  drop(1001);
  pause();
  std::thread(drop, 7003).join();
  pause();
  for (std::size_t round = 0; round < 1'000'000'000; ++round) {
    corbel::deallocate(corbel::allocate(node_bytes, culprit));
    if (round == 10'000) announce();
  }
}

struct scenario {
  std::string_view name;
  void (*run)();
};

constexpr scenario scenarios[] = {
    {"double-free", [] { free_twice(100); }},
    {"double-free-large", [] { free_twice(mib); }},
    {"free-malloc", [] { corbel::deallocate(std::vector<int>(8).data()); }},
    {"free-wild", [] { corbel::deallocate(reinterpret_cast<void*>(~std::uintptr_t{15})); }},
    {"free-inside", [] { corbel::deallocate(touched(100, culprit) + 3); }},
    {"free-inside-large", [] { corbel::deallocate(touched(mib, culprit) + 32); }},
    {"free-unused", [] { corbel::deallocate(touched(100) + (16 * mib)); }},
    {"free-wrong-size", [] { corbel::deallocate(touched(100, culprit), 99); }},
    {"resize-freed",
     [] {
       char* const block = touched(100, culprit);
       corbel::deallocate(block);
       static_cast<void>(corbel::reallocate(block, 200));
     }},
    {"refuse", refuse_and_go_on},
    {"reach-limit", reach_the_limit_with_each_size},
    {"release", [] { free_then([](std::uint64_t) { corbel::release_memory(); }); }},
    {"decay", [] { free_then(wait_for_the_janitor); }},
    {"change-sizes", change_sizes},
    {"address-space", run_out_of_address_space},
    {"file-size", outgrow_the_file_size_limit},
    {"malloc", leave_malloc_alone},
    {"hold-nodes", hold_nodes},
    {"leak", leak_in_each_way},
};

int use_outside_the_job() {
  void* block = nullptr;
  if (corbel_allocate(&block, 8, nullptr) == CORBEL_BAD_STATE) std::puts(corbel_last_error()->message);
  char* kept = nullptr;
  const int status = corbel::run([&] { kept = touched(8); });
  if (corbel_allocate(&block, 8, nullptr) == CORBEL_BAD_STATE) std::puts(corbel_last_error()->message);
  const bool readable = kept != nullptr && *kept == 1;
  corbel::deallocate(kept);
  return readable ? status : 2;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc == 2 ? argv[1] : "";
  if (name == "outside") return use_outside_the_job();
  for (const scenario& each : scenarios) {
    if (each.name == name) return corbel::run(argc, argv, each.run);
  }
  return 64;
}
