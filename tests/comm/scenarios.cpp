// Whole jobs, which job_test.cpp starts and watches from outside. The first argument picks one.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <corbel/per_locale.hpp>
#include <corbel/sync.hpp>
#include <corbel/team.hpp>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "tests/comm/remote_block.hpp"

namespace {

using corbel::site;
using corbel::test::remote_block;
using word = std::int64_t;

site line(std::uint32_t number) { return {"counted.cpp", number}; }

void count_operations() {
  const remote_block<word> far(1, 100);
  const remote_block<word> near(0, 100);
  std::array<word, 100> buffer{};
  for (const auto at : {far.ptr(), near.ptr()}) {
    for (int round = 0; round < 3; ++round) at.put(1, line(1));
    at.get(buffer, line(2));
    at.fetch_add(1, line(3));
    at.get(std::span<word>(), line(4));
    corbel::on(at.locale(), corbel::with(word{1}), [five = 5U](word) { return std::string(five, 'x'); }, line(5));
  }
  word on_stack = 0;
  corbel::on(1, [at = corbel::to_global(&on_stack)] { at.put(1, line(6)); });
  corbel::coforall_locales([] { corbel::world().barrier(line(7)); });
}

void spread() {
  corbel::coforall_locales([] {}, line(1));
}

// Locale 1 passes calls on to locale 2. Its only worker spins until locale 2 has run.
void spread_past_a_busy_locale() {
  static std::atomic<word> state;
  const auto flag = corbel::on(1, [] { return corbel::to_global(reinterpret_cast<word*>(&state)); });
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin_on(1, [] {
      for (state = 1; state == 1;) {
      }
    });
    corbel::wait_until([&] { return flag.get() == 1; });
    corbel::coforall_locales([flag] {
      if (corbel::here() == 2) flag.put(2);
    });
  });
}

void use_everything() {
  const remote_block<char> block(1, 1'000'000);
  const std::string sent(1'000'000, 'x');
  std::string got(sent.size(), ' ');
  block.ptr().put(sent);
  block.ptr().get(got);
  const remote_block<word> counter(1);
  corbel::coforall_locales([counter = counter.ptr()] { counter.fetch_add(1); });
  if (got != sent || counter.ptr().get() != corbel::num_locales() ||
      corbel::on(1, corbel::with(sent), [](std::string text) { return text; }) != sent) {
    throw std::runtime_error("a result is wrong");
  }
}

// Prints locale 1's process id, and uses that locale again after each line of input.
void wait_between_uses() {
  use_everything();
  std::cout << corbel::on(1, [] { return ::getpid(); }) << std::endl;
  for (std::string input; std::getline(std::cin, input);) {
    std::cout << "starting" << std::endl;
    use_everything();
    std::cout << "done" << std::endl;
  }
}

// Prints locale 1's process id. After a line of input, it sends that locale much, while it goes on using locale 2.
void go_on_beside_a_stopped_peer() {
  // Locale 2 makes the first contact, so that this one's is still to come.
  const auto [pid, far] = corbel::on(2, [] {
    return corbel::on(1, [] { return std::pair(::getpid(), corbel::to_global(new (corbel::allocate(8)) word{0})); });
  });
  std::cout << pid << std::endl;
  std::string input;
  std::getline(std::cin, input);
  const std::string sent(20'000'000, 'x');  // NOLINT(bugprone-string-constructor): more than any buffer holds
  corbel::latch begun(2);
  auto call = corbel::async([&] {
    begun.count_down();
    return corbel::on(1, corbel::with(sent), [](const std::string& text) { return text.size(); });
  });
  auto put = corbel::async([&, at = far] {
    begun.count_down();
    at.put(7);
  });
  // There is one worker, so when this task runs again both of those have blocked on locale 1.
  begun.wait();
  for (int round = 0; round < 200; ++round) corbel::on(2, [] {});
  std::cout << "waiting" << std::endl;
  put.get();
  std::cout << (call.get() == sent.size() && far.get() == 7 ? "done" : "wrong") << std::endl;
  corbel::on(1, [at = far] { corbel::deallocate(at.local()); });
}

std::size_t peak_resident_kib() {
  std::ifstream status("/proc/self/status");
  std::string label;
  while (status >> label && label != "VmHWM:") {
  }
  std::size_t kib = 0;
  status >> kib;
  return kib;
}

// All others send locale 0 a total of 600 MB as tasks, while its only worker is kept busy until they have all stalled.
// Prints how many had got away by then, how many ran in the end, and the growth of locale 0 in MiB.
void flood_a_busy_locale() {
  constexpr word tasks_each = 20'000;
  static std::atomic<word> ran;
  static std::atomic<word> sent;
  const std::size_t before = peak_resident_kib();
  word queued = 0;
  corbel::coforall_locales([] { corbel::on(0, [] {}); });
  corbel::sync([&](corbel::scope& senders) {
    for (int locale = 1; locale < corbel::num_locales(); ++locale) {
      senders.begin_on(locale, [] {
        const std::string load(10'000, 'x');
        corbel::sync([&](corbel::scope& tasks) {
          // On a sender's one worker, this runs only while the flood is blocked.
          tasks.begin([] {
            for (word seen = -1; seen != sent; corbel::sleep_for(std::chrono::milliseconds(20))) seen = sent;
            corbel::fast_on(0, [count = sent.load()] { sent += count + (word{1} << 32U); });
          });
          for (word task = 0; task < tasks_each; ++task, ++sent) {
            tasks.begin_on(0, corbel::with(load), [](const std::string&) { ++ran; });
          }
        });
      });
    }
    while (sent >> 32U != corbel::num_locales() - 1) std::this_thread::yield();
    queued = sent % (word{1} << 32U);
  });
  std::cout << queued << ' ' << ran << ' ' << (peak_resident_kib() - before) / 1024 << '\n';
}

void wait_in_a_handler() {
  corbel::fast_on(1, [] { corbel::sleep_for(std::chrono::milliseconds(1)); }, line(9));
}

void free_inside_local_only() {
  auto owner = std::make_unique<corbel::per_locale<int>>(line(1));
  corbel::local_only([&] { owner.reset(); }, line(2));
}

void report_libfabric() {
  bool loaded = false;
  std::ifstream maps("/proc/self/maps");
  for (std::string mapping; std::getline(maps, mapping);) loaded |= mapping.find("libfabric") != std::string::npos;
  std::cout << (loaded ? "loaded" : "not loaded") << '\n';
}

// Two locales start each round together, by spinning, so that their accesses really overlap. Prints the rounds in which
// each put a flag and then missed the other's, and the additions that were lost.
template <class Flag>
void race_within_a_host() {
  constexpr word rounds = 100'000;
  const remote_block<Flag> flags(0, 2 * 16 * rounds);
  const remote_block<word> seen(0, rounds);
  const remote_block<word> arrivals(1);
  const remote_block<float> total(1);
  corbel::coforall_locales([flags = flags.ptr(), seen = seen.ptr(), arrivals = arrivals.ptr(), total = total.ptr()] {
    const int own = corbel::here();
    for (word round = 0; round < rounds; ++round) {
      // Not for long: the other locale may need this very core.
      arrivals.fetch_add(1);
      for (int looks = 0; looks < 300 && arrivals.get() < 2 * (round + 1); ++looks) {
      }
      (flags + 16 * (2 * round + own)).put(1);
      (seen + round).fetch_add((flags + 16 * (2 * round + 1 - own)).get());
      total.fetch_add(1);
    }
  });
  std::vector<word> got(rounds);
  seen.ptr().get(got);
  std::cout << std::ranges::count(got, 0) << ' ' << 2 * rounds - arrivals.ptr().get() << ' '
            << 2 * rounds - static_cast<word>(total.ptr().get()) << '\n';
}

// The variables and signal handlers that libfabric is known to change.
std::set<std::string> process_settings() {
  std::set<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("CORBEL_")) all.insert(*entry);
  }
  for (const int number : {SIGILL, SIGABRT, SIGINT, SIGTERM}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    all.insert(std::to_string(number) + ":" + std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler)));
  }
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  const auto settings_before = process_settings();
  const std::map<std::string, void (*)()> scenarios{{"count", count_operations},
                                                    {"spread", spread},
                                                    {"busy", spread_past_a_busy_locale},
                                                    {"use", use_everything},
                                                    {"wait", wait_between_uses},
                                                    {"beside-stopped", go_on_beside_a_stopped_peer},
                                                    {"flood", flood_a_busy_locale},
                                                    {"wait-in-handler", wait_in_a_handler},
                                                    {"free-inside-local-only", free_inside_local_only},
                                                    {"libfabric", report_libfabric},
                                                    {"race-8", race_within_a_host<std::int64_t>},
                                                    {"race-4", race_within_a_host<std::int32_t>}};
  return corbel::run(argc, argv, [&] {
    if (process_settings() != settings_before) throw std::runtime_error("the environment or a signal handler changed");
    scenarios.at(argc > 1 ? argv[1] : "")();
  });
}
