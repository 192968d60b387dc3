// Jobs that hang, each in the way that its first argument names. Each prints "ready" just before.
// Tests find lines by their comments.
#include <poll.h>

#include <atomic>
#include <chrono>
#include <corbel/corbel.hpp>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace {

using corbel::index_t;
using namespace std::chrono_literals;

corbel::mutex first_mutex;   // first mutex
corbel::mutex second_mutex;  // second mutex
// Nothing sets it. Volatile, or Clang would see that and remove the loops that never end. Atomic, since ThreadSanitizer
// lets a loop take a signal only at a call or an atomic.
volatile std::atomic<bool> must_end{false};

void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

void require(bool holds, const char* complaint) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", complaint);
  std::abort();
}

void wait_for_ever() {
  const corbel::latch never(1);
  never.wait();  // for ever
}

[[gnu::noinline]] void spin() {
  while (!must_end) {  // spins
  }
}

// Without `is_found`, a sleeper keeps the job from finding the deadlock by itself.
void lock_cycle(bool is_found) {
  corbel::barrier both(2);
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&] {  // begins one
      const std::lock_guard own(first_mutex);
      both.arrive_and_wait();
      const std::lock_guard other(second_mutex);  // wants the second
    });
    tasks.begin([&] {  // begins the other
      const std::lock_guard own(second_mutex);
      both.arrive_and_wait();
      say_ready();
      const std::lock_guard other(first_mutex);  // wants the first
    });
    if (!is_found) tasks.begin([] { corbel::sleep_for(1h); });
  });
}

void timed_cycle() {
  const std::lock_guard held(first_mutex);
  corbel::sync([](corbel::scope& tasks) {
    tasks.begin([] {
      say_ready();
      if (first_mutex.try_lock_for(1h)) first_mutex.unlock();
    });
  });
}

void abandoned_lock() {
  corbel::async([] { first_mutex.lock(); }).get();
  const auto sleeper = corbel::async([] { corbel::sleep_for(1h); });
  say_ready();
  first_mutex.lock();
}

void call_back() {
  corbel::on(0, [] {  // calls back
    say_ready();
    const std::lock_guard again(first_mutex);  // locks again
  });
}

// By each kind of call, one after the other.
void call_cycle() {
  const std::lock_guard held(first_mutex);
  corbel::on(1, [] {  // calls out
    corbel::coforall_locales([] {
      if (corbel::here() == 2) corbel::sync([](corbel::scope& tasks) { tasks.begin_on(1, [] { call_back(); }); });
    });
  });
}

void late_locale() {
  corbel::coforall_locales([] {
    corbel::world().barrier();
    if (corbel::here() == 2) {
      say_ready();
      wait_for_ever();
    }
    corbel::world().barrier();  // the barrier
  });
}

// For one worker.
void hog() {
  corbel::latch started(1);
  corbel::latch go_on(1);
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&] {
      started.count_down();
      go_on.wait();  // is held up
    });
    started.wait();
    go_on.count_down();
    for (int count = 0; count < 1'000'000; ++count) tasks.begin([] {});  // a million
    say_ready();
    spin();
  });
}

// No task waits before it spins: its worker could then start a second one, which would never run again.
void all_spin() {
  corbel::coforall_locales([] {
    corbel::coforall(corbel::num_workers(), [](index_t index) {
      if (corbel::here() == 0 && index == 0) say_ready();
      spin();
    });
  });
}

void polite_spin() {
  say_ready();
  while (!must_end) corbel::yield();
}

// Each is run inline by the join, at one address.
void short_tasks() {
  say_ready();
  corbel::sync([](corbel::scope& tasks) {
    for (int count = 0; count < 1'000'000; ++count) tasks.begin([] { std::this_thread::sleep_for(1ms); });
  });
}

// Until its input ends. It fails if the wait is interrupted.
void system_call() {
  pollfd input{0, POLLIN, 0};
  say_ready();
  require(::poll(&input, 1, -1) >= 0, "poll was cut short");  // polls
}

void crowd(index_t tasks) {
  corbel::latch all(tasks);
  const auto herald = corbel::async([&] {
    all.wait();
    say_ready();
    corbel::sleep_for(1h);
  });
  corbel::coforall(tasks, [&](index_t) {  // the crowd
    all.count_down();
    wait_for_ever();
  });
}

// Each of these tasks has a parent of its own.
void chain(int depth) {
  if (depth == 0) {
    say_ready();
    corbel::sleep_for(1h);
  }
  corbel::latch started(1);
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&] {
      started.count_down();
      chain(depth - 1);
    });
    started.wait();
  });
}

void odd_name() {
  const auto sleeper = corbel::async([] { corbel::sleep_for(1h); });
  corbel_counter never{};
  say_ready();
  corbel_counter_wait(&never, 1, CORBEL_FOREVER, corbel_site_at("\x1b[2J\xff.cpp", 7, nullptr));
}

long fibonacci(int n) {
  if (n < 2) return n;
  auto first = corbel::async([n] { return fibonacci(n - 1); });
  return fibonacci(n - 2) + first.get();
}

// Spawns, locks, calls and makes short system calls until its input ends. It fails if a result is wrong, or if a call
// is interrupted.
void churn() {
  say_ready();
  for (pollfd input{0, POLLIN, 0}; input.revents == 0;) {
    int sum = 0;
    corbel::coforall(40, [&](index_t) {
      const std::lock_guard held(first_mutex);
      corbel::yield();
      sum += corbel::on(corbel::num_locales() - 1, [] { return 1; });
    });
    corbel::coforall_locales([] { corbel::world().barrier(); });
    std::thread([] { corbel::sleep_for(10us); }).join();
    require(sum == 40 && fibonacci(18) == 2584, "a result is wrong");
    require(::poll(&input, 1, 1) >= 0, "poll was cut short");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int size = argc > 2 ? std::atoi(argv[2]) : 0;  // NOLINT(cert-err34-c)
  const std::map<std::string, std::function<void()>> ways{{"locks", [] { lock_cycle(false); }},
                                                          {"deadlock", [] { lock_cycle(true); }},
                                                          {"timed", timed_cycle},
                                                          {"abandoned", abandoned_lock},
                                                          {"calls", call_cycle},
                                                          {"barrier", late_locale},
                                                          {"hog", hog},
                                                          {"spin", all_spin},
                                                          {"yield", polite_spin},
                                                          {"short", short_tasks},
                                                          {"poll", system_call},
                                                          {"crowd", [size] { crowd(size); }},
                                                          {"chain", [size] { chain(size); }},
                                                          {"name", odd_name},
                                                          {"churn", churn}};
  return corbel::run(argc, argv, ways.at(argv[1]));
}
