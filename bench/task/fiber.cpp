// The hand-off row on stock Boost.Fiber. Its work-stealing scheduler spins when idle, which is its fastest; the two
// fibers are the threads' main ones, which are never stolen.
#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/operations.hpp>
#include <latch>
#include <thread>

#include "bench/support/pin.hpp"
#include "bench/task/workloads.hpp"

namespace {

void hand_off() {
  const bench::cores cores;
  boost::fibers::buffered_channel<long> there(2);
  boost::fibers::buffered_channel<long> back(2);
  // An idle scheduler steals from the other, which must exist by then.
  std::latch both_ready(2);
  const auto become_worker = [&](int index) {
    cores.bind_this_thread(index);
    boost::fibers::use_scheduling_algorithm<boost::fibers::algo::work_stealing>(2U);
    both_ready.arrive_and_wait();
  };

  const std::jthread echo([&] {
    become_worker(1);
    for (long value = there.value_pop(); value != bench::stop_echo; value = there.value_pop()) back.push(value + 1);
  });
  become_worker(0);
  bench::time_hand_off([&](long value) {
    there.push(value);
    return back.value_pop();
  });
  there.push(bench::stop_echo);
}

}  // namespace

int main(int argc, char** argv) { return bench::run_case(argc, argv, {{"hand-off", hand_off}}); }
