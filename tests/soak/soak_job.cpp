// The job that tools/soak.py runs: rounds of mixes, several at once. A round depends on the seed and its number alone.
//
//   soak_job [--seed N] [--first ROUND] [--rounds N] [--seconds N] [--only MIX] [--measure-every ROUNDS]
//            [--plant FAULT] [--victim LOCALE --signal N --nanoseconds AFTER_THE_LAST_ROUND]
#include <malloc.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cinttypes>
#include <corbel/memory.hpp>
#include <corbel/remote.hpp>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "tests/soak/check.hpp"
#include "tests/soak/mixes.hpp"

namespace soak {
namespace {

struct named_mix {
  std::string_view name;
  void (*run)(step);
  bool needs_team = false;
};

// Some are listed twice, to be drawn more often.
constexpr std::array all_mixes{named_mix{"tree", mix_task_tree},
                               named_mix{"tree", mix_task_tree},
                               named_mix{"synchronisation", mix_synchronisation},
                               named_mix{"synchronisation", mix_synchronisation},
                               named_mix{"transfers", mix_transfers},
                               named_mix{"transfers", mix_transfers},
                               named_mix{"collectives", mix_collectives, true},
                               named_mix{"dense", mix_dense_arrays},
                               named_mix{"halos", mix_halos, true},
                               named_mix{"irregular", mix_irregular},
                               named_mix{"sparse", mix_sparse_array},
                               named_mix{"per_locale", mix_per_locale}};

corbel::team team_of_everyone(word salt) {
  corbel::team made;
  corbel::coforall_locales([salt, result = corbel::to_global(&made)] {
    const corbel::team own =
        corbel::world().split(0, static_cast<std::int64_t>(hash(salt, static_cast<word>(corbel::here())) % 8));
    if (corbel::team* const place = result.local()) *place = own;
  });
  return made;
}

// A mix that `only` leaves out is still drawn, so that the others stay as they were.
void run_round(word number, word seed, std::string_view only) {
  struct drawn {
    std::size_t mix;
    int home;
    step given;
  };
  dice roll(hash(seed, number));
  std::vector<drawn> steps;
  std::string names;
  for (std::size_t count = 1 + roll.below(5); count > 0; --count) {
    const drawn one{roll.below(all_mixes.size()), roll.locale(), {roll.next(), {}}};
    if (!only.empty() && only != all_mixes[one.mix].name) continue;
    steps.push_back(one);
    names.append(" ").append(all_mixes[one.mix].name);
  }
  std::printf("round %" PRIu64 "%s\n", number, names.c_str());
  std::fflush(stdout);
  for (drawn& each : steps) {
    if (all_mixes[each.mix].needs_team) each.given.everyone = team_of_everyone(each.given.seed);
  }
  corbel::sync([&](corbel::scope& tasks) {
    for (const drawn& each : steps) {
      tasks.begin_on(each.home, [each] {
        try {
          all_mixes[each.mix].run(each.given);
        } catch (const std::exception& caught) {
          wrong(std::string(all_mixes[each.mix].name) + " threw: " + caught.what());
        }
      });
    }
  });
  for (const drawn& each : steps) {
    if (each.given.everyone) corbel::coforall_locales([everyone = each.given.everyone] { everyone.destroy(); });
  }
}

word entries_in(const char* directory) {
  return static_cast<word>(std::distance(std::filesystem::directory_iterator(directory), {}));
}

// Between rounds, when the program holds nothing.
std::string measure_this_locale() {
  corbel::release_memory();
  ::malloc_trim(0);
  const struct mallinfo2 heap = ::mallinfo2();
  std::ifstream maps("/proc/self/maps");
  word mappings = 0;
  for (std::string line; std::getline(maps, line);) ++mappings;
  return "resident " + std::to_string(corbel::memory_usage().resident) + " malloc " +
         std::to_string(heap.uordblks + heap.hblkhd) + " descriptors " + std::to_string(entries_in("/proc/self/fd")) +
         " mappings " + std::to_string(mappings) + " threads " + std::to_string(entries_in("/proc/self/task"));
}

// A shut-down is over too soon for another process to aim at it.
void signal_this_locale(int signal, word nanoseconds) {
  constexpr word in_a_second = 1'000'000'000;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = signal;
  const itimerspec when{{},
                        {static_cast<time_t>(nanoseconds / in_a_second), static_cast<long>(nanoseconds % in_a_second)}};
  timer_t timer{};
  if (::timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || ::timer_settime(timer, 0, &when, nullptr) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot set a timer");
}

void run_rounds(std::span<char*> arguments) {
  std::map<std::string, std::string> options{
      {"--seed", "1"},   {"--first", "0"},      {"--rounds", "1000000000000"}, {"--seconds", "1000000000"},
      {"--only", ""},    {"--plant", ""},       {"--measure-every", "0"},      {"--victim", ""},
      {"--signal", "9"}, {"--nanoseconds", "1"}};
  for (std::size_t at = 1; at < arguments.size(); at += 2) {
    if (!options.contains(arguments[at]) || at + 1 == arguments.size())
      throw std::invalid_argument(std::string(arguments[at]) + " is no option, or lacks its value");
    options[arguments[at]] = arguments[at + 1];
  }
  const std::string only = options["--only"];
  if (!only.empty() && std::ranges::count(all_mixes, only, &named_mix::name) == 0)
    throw std::invalid_argument("there is no mix called " + only);
  const auto number = [&](const char* name) -> word { return std::stoull(options[name]); };
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(number("--seconds"));
  const word every = number("--measure-every");

  for (word done = 1; done <= number("--rounds") && std::chrono::steady_clock::now() < end; ++done) {
    run_round(number("--first") + done - 1, number("--seed"), only);
    if (const std::string fault = options["--plant"]; !fault.empty()) {
      const auto plant = [](const std::string& name) { return plant_fault(name); };
      if (!corbel::on(corbel::num_locales() - 1, corbel::with(fault), plant))
        throw std::invalid_argument("there is no fault called " + fault);
    }
    for (int locale = 0; every != 0 && done % every == 0 && locale < corbel::num_locales(); ++locale) {
      std::printf("usage %d %s\n", locale, corbel::on(locale, [] { return measure_this_locale(); }).c_str());
    }
  }
  std::puts("done");
  std::fflush(stdout);
  if (options["--victim"].empty()) return;
  corbel::on(std::stoi(options["--victim"]), [signal = std::stoi(options["--signal"]),
                                              delay = number("--nanoseconds")] { signal_this_locale(signal, delay); });
}

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] { soak::run_rounds({argv, static_cast<std::size_t>(argc)}); });
}
