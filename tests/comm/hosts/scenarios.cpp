// Whole jobs, which the tests start on several hosts and watch from outside. The first argument picks one.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <corbel/corbel.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <iostream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/comm/remote_block.hpp"

namespace {

using corbel::test::remote_block;
using word = std::int64_t;

std::vector<std::string> arguments;

// Puts `bytes` from one locale to another, and reads them back.
void exchange(int from, int to, std::size_t bytes) {
  const remote_block<char> block(to, bytes);
  corbel::on(from, [at = block.ptr(), bytes] {
    const std::string sent(bytes, 'x');
    std::string got(bytes, ' ');
    at.put(sent);
    at.get(got);
    if (got != sent) throw std::runtime_error("a put was lost");
  });
}

void all_pairs() {
  for (int from = 0; from < corbel::num_locales(); ++from) {
    for (int to = 0; to < corbel::num_locales(); ++to) exchange(from, to, 1000);
  }
  std::cout << corbel::num_locales() << " locales" << std::endl;
}

void talk_for_ever() {
  const remote_block<word> counter(corbel::num_locales() - 1);
  corbel::coforall_locales([at = counter.ptr()] {
    corbel::world().barrier();
    if (corbel::here() == 0) std::cout << "ok" << std::endl;
    for (;;) {
      at.fetch_add(1);
      corbel::world().barrier();
    }
  });
}

void compute_for_ever() {
  corbel::coforall_locales([] {
    corbel::world().barrier();
    if (corbel::here() == 0) std::cout << "ok" << std::endl;
    for (std::atomic<word> rounds;;) ++rounds;
  });
}

// As a reader that takes nothing would. The last thing that corbel_finalize does is to flush.
void hold_up_output(int seconds) {
  std::promise<void> held;
  const std::future is_held = held.get_future();
  std::thread([seconds, held = std::move(held)]() mutable {
    ::flockfile(stdout);
    held.set_value();
    std::this_thread::sleep_for(std::chrono::seconds(seconds));
    ::funlockfile(stdout);
  }).detach();
  is_held.wait();
}

// Prints every locale's process id, and then answers each line of input with "ok".
void obey() {
  for (int locale = 0; locale < corbel::num_locales(); ++locale) {
    std::cout << corbel::on(locale, [] { return ::getpid(); }) << ' ';
  }
  std::cout << std::endl;
  for (std::string verb; std::cin >> verb && verb != "finish";) {
    int one = 0;
    int other = 0;
    std::size_t bytes = 0;
    if (verb == "put" && std::cin >> one >> other >> bytes) exchange(one, other, bytes);
    if (verb == "exit" && std::cin >> one >> other) corbel::on(one, [other] { std::exit(other); });
    if (verb == "fork" && std::cin >> one) {
      corbel::on(one, [] {
        if (::fork() == 0) ::pause();
      });
    }
    if (verb == "hold" && std::cin >> one >> other) corbel::on(one, [other] { hold_up_output(other); });
    if (verb == "talk") talk_for_ever();
    if (verb == "compute") compute_for_ever();
    std::cout << "ok" << std::endl;
  }
}

void leak() {
  corbel::on(corbel::num_locales() - 1, [] { (void)corbel::allocate(100, {"far.cpp", 7}); });
}

void start_child() {
  corbel::on(1, corbel::with(arguments[0]), [](const std::string& self) {
    if (std::system(("'" + self + "' pairs").c_str()) != 0) throw std::runtime_error("the child failed");
  });
}

}  // namespace

// A second argument is locale 0's exit status.
int main(int argc, char** argv) {
  arguments.assign(argv, argv + argc);
  const std::map<std::string, void (*)()> scenarios{
      {"empty", [] {}}, {"pairs", all_pairs}, {"obey", obey}, {"leak", leak}, {"child", start_child}};
  return corbel::run(argc, argv, [&] {
    scenarios.at(arguments.at(1))();
    return argc > 2 ? std::stoi(arguments[2]) : 0;
  });
}
