// Memory, tasks and loops on one locale.
#include <atomic>
#include <chrono>
#include <vector>

#include "tour.hpp"

namespace tour {
namespace {

using namespace corbel;
using namespace std::chrono_literals;

void blocks() {
  const site where = site::current().named("tour");
  expect(where == site(where.handle()) && where != site("other.cpp", 1, "name"));
  deallocate(reallocate(allocate(8, where), 16), 16);
  deallocate(allocate_aligned(8, 64));
  deallocate(keep(allocate_zeroed(8)));
  const owned<int> one = make_owned<int>(1);
  const std::unique_ptr<int, deleter<int>> two = make_owned_at<int>(where, 2);
  const std::vector<int, allocator<int>> list(3, allocator<int>(where));
  memory_resource heap;
  region scratch("scratch");
  const std::pmr::vector<int> counted(3, &heap);
  expect(*one + *two == 3 && list.get_allocator().where() == where && scratch.make_span<int>(2)[1] == 0);
  expect(scratch.allocate(8, 8) != nullptr && memory_usage().live > 0 && memory_usage().limit > 0);
  release_memory();
}

void waits() {
  mutex lock;
  condition_variable changed;
  latch started(2);
  barrier both(2);
  sync_var<int> slot;
  channel<int> queue(1);
  const task_local<int> own;
  int arrived = 0;
  coforall(2, [&](index_t i) {
    *own = static_cast<int>(i);
    started.arrive_and_wait();
    both.arrive_and_wait();
    std::unique_lock held(lock);
    ++arrived;
    changed.notify_all();
    changed.wait(held, [&] { return arrived == 2; });
    expect(*own == i && !changed.wait_for(held, 0s));
  });
  expect(started.try_wait() && started.wait_for(0s) && !both.arrive_and_wait_for(0s) && lock.try_lock_for(1h));
  lock.unlock();
  slot.write(1);
  expect(slot.peek() == 1 && !slot.write_for(2, 0s) && slot.read() == 1 && !slot.read_for(0s));
  slot.overwrite(3);
  slot.reset();
  expect(queue.send(1) && !queue.try_send(2) && !queue.send_for(2, 0s) && queue.receive() == 1 && !queue.try_receive());
  queue.close();
  expect(!queue.receive_for(1h));
}

void loops() {
  const auto ones = [](auto... /*indices*/) { return 1; };
  const box<2> square{{0, 4}, {0, 4}};
  expect(square.size() == 16 && square[1].contains(3) && range{2, 1}.empty());
  expect(corbel::reduce(square.by(2, 2), std::plus<>(), 10, ones) == 14);
  expect(scan(range{0, 3}, std::plus<>(), 0, ones, [](index_t i, int x) { expect(x == i + 1); }) == 3);
  for (const schedule how : {schedule(), static_schedule(), dynamic_schedule(2), guided_schedule(2)}) {
    index_t least = 100;
    index_t most = 0;
    forall(range{1, 10}.by(2), how, with(reduce_into(least, minimum()), per_task(ones), 2),
           [](index_t i, index_t& own, int one, int two) { own = std::min(own, i + one + two); });
    forall_chunks(range{0, 10}, how, with(reduce_into(most, maximum(), 0)),
                  [](range chunk, index_t& own) { own = std::max(own, chunk.last); });
    expect(least == 4 && most == 10);
  }
  forall(range{0, 1}, [](index_t) {
    cancel();
    expect(cancelled());
  });
}

}  // namespace

void memory_and_checks() {
  leak_checker checker;
  blocks();
  void* block = nullptr;
  const spending spent = measure([&] { block = allocate(24); });
  const std::vector<finding> found = checker.leaks();
  expect(found.size() == 1 && found[0].count == 1 && found[0].bytes == 24 && found[0].what == "block");
  expect(found[0].file.ends_with("tour_local.cpp") && found[0].line > 0 && found[0].name.empty());
  expect(spent.allocations() == 1 && spent.allocated_bytes() == 24 && !spent.lines().at(0).text.empty());
  expect(spent.gets() + spent.puts() + spent.atomics() + spent.spawns() + spent.operations() + spent.bytes() == 0);
  expect(!spent.over({.allocations = 0}).empty());
  spent.check(budget{0, 0, 0, 0, 0, 0, 1, budget::unlimited});
  deallocate(block);
  checker.check();
}

void tasks_and_loops() {
  const statement mark{writes("count"), reads("nothing")};
  std::atomic<bool> has_run = false;
  sync([&](scope& tasks) {
    tasks.begin([&] { has_run = true; });
    wait_until([&] { return has_run.load(); });
    tasks.cancel();
  });
  future<int> answer = async([] {
    yield();
    sleep_for(1us);
    return blocking([] { return this_worker(); });
  });
  answer.wait();
  expect(answer.valid() && answer.wait_for(0s) && answer.get() == -1 && num_workers() > 0);
  waits();
  loops();
}

}  // namespace tour

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [] {
    tour::memory_and_checks();
    tour::tasks_and_loops();
    tour::communication();
    tour::arrays();
    tour::kernels_and_gpus();
  });
}
