// A user's program, built with a sanitizer against the ordinary library. It is correct unless given an argument.
#include <atomic>
#include <corbel/corbel.hpp>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

namespace {

using corbel::index_t;

long fibonacci(int n) {
  if (n < 2) return n;
  auto left = corbel::async([n] { return fibonacci(n - 1); });
  const long right = fibonacci(n - 2);
  return left.get() + right;
}

long share_plain_memory() {
  std::vector<long> cells(8);
  long total = 0;
  corbel::mutex guard;
  corbel::barrier together(cells.size());
  corbel::channel<long*> blocks(2);
  corbel::sync_var<std::string> baton{"x"};
  corbel::coforall(cells.size(), [&](index_t i) {
    const auto own = static_cast<std::size_t>(i);
    for (long round = 0; round < 30; ++round) {
      cells[own] = round;
      together.arrive_and_wait();
      const long neighbour = cells[(own + 1) % cells.size()];
      baton.write(baton.read() + "x");
      if (i % 2 == 0) {
        blocks.send(new (corbel::allocate(sizeof(long))) long{1});
      } else {
        long* const block = *blocks.receive();
        const std::lock_guard hold(guard);
        total += neighbour + *block;
        corbel::deallocate(block);
      }
      try {
        corbel::forall(corbel::range{0, 4}, [](index_t) { throw std::runtime_error("on a fiber"); });
      } catch (const std::runtime_error&) {
        together.arrive_and_wait();
      }
    }
  });
  corbel::forall(corbel::range{0, cells.size()}, [&](index_t i) { ++cells[static_cast<std::size_t>(i)]; });
  return total + corbel::blocking([&] { return cells[0]; });
}

int passed_round = 0;

long cross_locales() {
  std::atomic<long> total = 0;
  corbel::coforall(6, [&](index_t i) {
    const int target = static_cast<int>(i) % corbel::num_locales();
    corbel::array<long> ones{corbel::block(corbel::range{0, 100}), "ones", 1};
    const std::vector<long> large(10'000, 1);
    corbel::sync(
        [&](corbel::scope& tasks) { tasks.begin_on(target, [all = ones.ref()] { all.fetch_add(99, all.get(0)); }); });
    total += corbel::sum(ones) +
             corbel::on(target, corbel::with(large), [](std::vector<long> items) { return items; }).back();
  });
  passed_round = 1;
  corbel::coforall_locales([] { corbel::world().barrier(); });
  corbel::on(corbel::num_locales() - 1, [] { corbel::on(0, [] { ++passed_round; }); });
  return total + passed_round;
}

// Two tasks that run at once, on two workers, and are not ordered.
void race() {
  [[maybe_unused]] static volatile int shared = 0;
  std::atomic<int> turn = 0;
  corbel::coforall(2, [&](index_t i) {
    while (turn.load(std::memory_order_relaxed) != 1 - i) sched_yield();
    shared = 1;
    turn.fetch_add(1, std::memory_order_relaxed);
    while (turn.load(std::memory_order_relaxed) != 2) sched_yield();
  });
}

void overflow(std::size_t index) {
  corbel::async([index] {
    std::array<volatile int, 4> local{};
    corbel::yield();
    local.data()[index] = 1;
  }).wait();
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] {
    if (argc > 1) return std::string(argv[1]) == "race" ? race() : overflow(static_cast<std::size_t>(argc) + 2);
    long from_thread = 0;
    std::thread([&] { from_thread = fibonacci(6); }).join();
    std::cout << fibonacci(11) << ' ' << from_thread << ' ' << share_plain_memory() << ' ' << cross_locales() << '\n';
  });
}
