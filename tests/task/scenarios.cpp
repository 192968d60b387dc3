// Programs whose end, or whose whole process, the tests look at. The first argument picks one.
// A line that a test expects in a message ends with a comment that names it.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <corbel/future.hpp>
#include <corbel/job.hpp>
#include <corbel/loop.hpp>
#include <corbel/sync_var.hpp>
#include <csignal>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using corbel::index_t;

constexpr int madv_guard_install = 102;

// Makes this process's own kernel calls fail as they do before Linux 6.13, or where membarrier is not allowed.
void refuse(unsigned call, unsigned third_argument) {
  std::array<sock_filter, 6> steps{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
       BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args) + 16),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, third_argument, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{steps.size(), steps.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    std::abort();
}

long status_field(const std::string& name) {
  std::ifstream status("/proc/self/status");
  long value = 0;
  for (std::string word; status >> word;) {
    if (word == name && status >> value) return value;
  }
  std::abort();
}

// Or Clang would make room only for the bytes that are used, volatile or not.
void keep_whole(const volatile void* variable) { asm volatile("" : : "r"(variable) : "memory"); }

[[gnu::noinline]] int recurse(int depth) {
  std::array<volatile char, 1000> frame{};
  keep_whole(&frame);
  return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}

[[gnu::noinline]] void use_large_array() {
  std::array<volatile char, std::size_t{20} << 20U> large;
  large[0] = 1;
  keep_whole(&large);
}

// On a carrier, and not inline on the main thread's larger stack.
void on_carrier(const std::function<void()>& body) {
  corbel::async(body).wait();  // begun
}

// Gives the bytes of memory and page tables for each of that many blocked tasks. The last to start then runs `last`.
long block_many(long tasks, const std::function<void()>& last) {
  const long before = status_field("VmRSS:") + status_field("VmPTE:");
  std::atomic<long> started = 0;
  long used = 0;
  corbel::latch go(1);
  corbel::coforall(tasks, [&](index_t) {
    if (++started < tasks) return go.wait();
    used = status_field("VmRSS:") + status_field("VmPTE:") - before;
    last();
    go.count_down();
  });
  return used * 1024 / tasks;
}

void deadlock() {
  corbel::mutex held;  // mutex
  corbel::sync_var<int> never_written;
  const std::lock_guard hold(held);
  std::cout << "so far\n";
  corbel::sync([&](corbel::scope& tasks) {
    for (int i = 0; i < 3; ++i) tasks.begin([&] { held.lock(); });  // lockers
    tasks.begin([&] { never_written.read(); });                     // reader
  });
}

// Each wait is longer than the time after which a deadlock is looked for.
void slow_wakers() {
  corbel::latch from_thread(1);
  std::thread waker([&] {
    std::this_thread::sleep_for(700ms);
    from_thread.count_down();
  });
  from_thread.wait();
  waker.join();
  corbel::blocking([] { std::this_thread::sleep_for(700ms); });
  corbel::coforall(2, [](index_t i) { corbel::sleep_for(i * 700ms); });
}

// The main task never helps, so a lost wake-up hangs. Run oversubscribed, a worker sleeps after a few looks, and the
// random pause moves the spawn across that moment.
void wake_ups(long rounds) {
  std::minstd_rand random(1);
  for (long round = 0; round < rounds; ++round) {
    std::atomic<bool> ran = false;
    corbel::sync([&](corbel::scope& tasks) {
      const auto until = std::chrono::steady_clock::now() + std::chrono::nanoseconds(random() % 12'000);
      while (std::chrono::steady_clock::now() < until) {
      }
      tasks.begin([&] { ran = true; });
      while (!ran) sched_yield();
    });
  }
}

// With three workers: the first task needs the second, so the worker that one spawn wakes must wake the next.
void wake_ups_in_pairs(long rounds) {
  std::minstd_rand random(1);
  for (long round = 0; round < rounds; ++round) {
    std::atomic<int> started = 0;
    const auto meet = [&] {
      for (++started; started < 3;) sched_yield();
    };
    corbel::sync([&](corbel::scope& tasks) {
      for (auto pauses = random() % 30; pauses > 0; --pauses) sched_yield();
      tasks.begin(meet);
      tasks.begin(meet);
      meet();
    });
  }
}

// With one worker: the joiner of a task that has ended goes on before another task is started.
void joiner_goes_first() {
  bool other_started = false;
  auto other = corbel::async([&] { other_started = true; });
  corbel::async([] {}).wait();
  std::cout << other_started;
}

int cpus_of_this_thread() {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  return CPU_COUNT(&cpus);
}

void threads_and_binding() {
  const long before = status_field("Threads:");
  std::vector<int> cpus(static_cast<std::size_t>(corbel::num_workers()));
  std::atomic<int> with_blocked_signals = 0;
  corbel::coforall(cpus.size(), [&](index_t i) {
    cpus[static_cast<std::size_t>(i)] = cpus_of_this_thread();
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
    with_blocked_signals += sigismember(&blocked, SIGTERM);
  });
  std::cout << before << ' ' << status_field("Threads:") << ' ' << cpus[0] << ' ' << cpus.back() << ' '
            << with_blocked_signals;
}

// Ends only when every other thread sleeps in the kernel.
void idle_workers() {
  corbel::coforall(corbel::num_workers(), [](index_t) {});
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    for (std::string state; thread.path().filename() != std::to_string(gettid()) && state != "S"; sched_yield()) {
      std::ifstream(thread.path() / "stat") >> state >> state >> state;
    }
  }
}

void order_of_tasks() {
  corbel::sync([](corbel::scope& tasks) {
    for (char letter = 'a'; letter <= 'z'; ++letter) tasks.begin([letter] { std::cout << letter; });
  });
}

// The first chunk of the last worker's share ends only after the rest of that share, which others must thus take.
void slow_core() {
  const index_t size = index_t{80} * corbel::num_workers();
  std::atomic<index_t> done = 0;
  corbel::forall_chunks(corbel::range{0, size}, [&](corbel::range chunk) {
    while (chunk.first == size - 80 && done != size - chunk.size()) sched_yield();
    done += chunk.size();
    if (chunk.first == size - 80) std::cout << chunk.size();
  });
}

}  // namespace

int main(int argc, char** argv) {
  const long number = argc > 2 ? std::stol(argv[2]) : 0;
  const std::string kernel = argc > 3 ? argv[3] : "";
  // A kernel that knows the advice accepts an empty range.
  if (kernel == "no-guard-regions" && madvise(nullptr, 0, madv_guard_install) == 0)
    refuse(SYS_madvise, madv_guard_install);
  if (kernel == "no-membarrier") refuse(SYS_membarrier, 0);
  const std::map<std::string, std::function<void()>> scenarios{
      {"recurse", [&] { on_carrier([&] { recurse(static_cast<int>(number)); }); }},
      {"recurse-in-main", [] { recurse(1 << 30); }},
      {"large-array", [] { on_carrier(use_large_array); }},
      {"null",
       [] {
         on_carrier(
             [] { *static_cast<volatile int*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1; });
       }},
      {"block-many", [&] { std::cout << block_many(number, [] {}); }},
      {"block-many-and-overflow", [&] { block_many(number, [] { recurse(1320); }); }},
      {"exit", [] { block_many(10, [] { std::exit(3); }); }},
      {"deadlock", deadlock},
      {"slow-wakers", slow_wakers},
      {"wake-ups", [&] { wake_ups(number); }},
      {"wake-ups-in-pairs", [&] { wake_ups_in_pairs(number); }},
      {"joiner-goes-first", joiner_goes_first},
      {"threads", threads_and_binding},
      {"idle", idle_workers},
      {"order", order_of_tasks},
      {"slow-core", slow_core},
  };
  return corbel::run(argc, argv, scenarios.at(argv[1]));
}
