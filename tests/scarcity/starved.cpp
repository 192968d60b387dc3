// A job that is refused what it asks for. It prints "done" if all was right, and exits with 1 after an error of
// Corbel's.
//
//   starved work                                          a little of everything, with no fault
//   starved pause                                         the same from many new sites, after a line of input
//   starved start RESOURCE LOCALE once|lasting N          request N of the start fails, counting each stack once
//   starved KIND RESOURCE LOCALE once|lasting N LAST FILE so does each request from N to LAST, in making such an array
//   starved heap KIND LOCALE                              the array is made with ever more room below the memory limit
//
// In place of once or lasting, a number says how many requests in a row fail. KIND may also name one of errands.cpp.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <corbel/abi/array.h>
#include <corbel/array.hpp>
#include <corbel/array_reduce.hpp>
#include <corbel/distributions.hpp>
#include <corbel/job.hpp>
#include <corbel/loop.hpp>
#include <corbel/memory.hpp>
#include <corbel/remote.hpp>
#include <corbel/sparse_array.hpp>
#include <corbel/sync.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/scarcity/errands.hpp"
#include "tests/scarcity/faults.hpp"

namespace {

using corbel::index_t;
using corbel::range;
using corbel::test::fault_plan;
using corbel::test::require;
using corbel::test::resource;

corbel::domain<1> domain_of(std::string_view kind) {
  // Large enough for the workers to fill it.
  if (kind == "large") return corbel::block(range{0, corbel::num_locales() * index_t{40'000}});
  const range indices{0, 600};
  if (kind == "local") return corbel::local(indices);
  if (kind == "stencil") return corbel::stencil(indices, 1);
  if (kind == "cyclic") return corbel::cyclic(indices);
  if (kind == "block_cyclic") return corbel::block_cyclic(indices, 7);
  if (kind == "replicated") return corbel::replicated(indices);
  if (kind == "tiled") return corbel::tiled(indices, 50, [](index_t tile) { return tile % corbel::num_locales(); });
  return corbel::block(indices);
}

// Calls `made()` between making the array and using it.
template <class Made>
void make_and_use(std::string_view kind, Made made) {
  const corbel::domain<1> indices = domain_of(kind);
  const index_t last = indices.size() - 1;
  if (kind == "sparse") {
    corbel::sparse_array<index_t> items{indices, "items", 7};
    made();
    items.add_indices(std::vector<index_t>{0, last});
    items.put(last, 8);
    require(items.get(1) + items.get(last) == 15, "a sparse array has a wrong value");
  } else if (kind == "strings") {
    const std::string text(40, 'x');
    const corbel::array<std::string> items{corbel::block(range{0, 4}), "items", text};
    made();
    require(items.get(0) == text && items.get(3) == text, "a string has a wrong value");
  } else {
    const corbel::array<index_t> items{indices, "items", 7};
    made();
    require(items.get(last) == 7 && corbel::sum(items) == 7 * indices.size(), "an array has a wrong value");
  }
}

std::uint64_t live_bytes() {
  std::uint64_t all = 0;
  for (int locale = 0; locale < corbel::num_locales(); ++locale) {
    all += corbel::on(locale, [] { return corbel::memory_usage().live; });
  }
  return all;
}

bool names_memory(const std::exception& refusal) {
  const std::string_view why = refusal.what();
  return why.find("memory") != std::string_view::npos || why.find("std::bad_alloc") != std::string_view::npos;
}

// Whether it could be made. Either way nothing may be left, and the next one must work.
template <class Relent>
bool try_array(std::string_view kind, bool may_lose_type, Relent relent) {
  bool was_made = false;
  try {
    make_and_use(kind, [&] {
      relent();
      was_made = true;
    });
  } catch (const std::exception& refusal) {
    relent();
    require(may_lose_type || dynamic_cast<const std::bad_alloc*>(&refusal) != nullptr, "the error is no bad_alloc");
    require(names_memory(refusal), "the error does not name memory");
    require(!was_made, "an array that was made cannot be used");
  }
  require(live_bytes() == 0, "blocks are left");
  make_and_use(kind, [] {});
  return was_made;
}

void arm(fault_plan& plan, char** words, std::int64_t request) {
  const std::string_view name = words[2];
  plan.locale = std::atoi(words[3]);
  const std::string_view manner = words[4];
  plan.failures = manner == "once" ? 1 : manner == "lasting" ? INT64_MAX : std::atoll(words[4]);
  plan.countdown = request;
  plan.wanted = name == "new" ? resource::operator_new : name == "malloc" ? resource::malloc : resource::system;
}

fault_plan& shared_plan(const char* path) {
  const int file = ::open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  require(file >= 0 && ::ftruncate(file, sizeof(fault_plan)) == 0, "cannot make the plan's file");
  void* const place = ::mmap(nullptr, sizeof(fault_plan), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(place != MAP_FAILED, "cannot map the plan's file");
  ::close(file);
  return *static_cast<fault_plan*>(place);
}

// `attempt()` ends the shortage, and says whether the work was done.
template <class Attempt>
void refuse_in_turn(fault_plan& plan, char** words, Attempt attempt) {
  for (std::int64_t request = std::atoll(words[5]); request <= std::atoll(words[6]); ++request) {
    std::printf("request %ld\n", request);
    std::fflush(stdout);
    arm(plan, words, request);
    const bool was_done = attempt();
    require(was_done || plan.has_struck(), "it failed with no fault");
    if (!plan.has_struck()) return static_cast<void>(std::puts("no more requests"));
  }
}

// Whether it worked. Either way it must work the next time.
bool try_errand(fault_plan& plan, const corbel::test::errand& run) {
  bool has_worked = true;
  try {
    run();
  } catch (const std::exception& refusal) {
    require(names_memory(refusal), refusal.what());
    has_worked = false;
  }
  plan.wanted = resource::none;
  run();
  return has_worked;
}

void starve(fault_plan& plan, char** words) {
  while (plan.started != corbel::num_locales()) ::usleep(200);
  const std::string_view kind = words[1];
  const auto starve_errand = [&](const corbel::test::errand& run) {
    refuse_in_turn(plan, words, [&] { return try_errand(plan, run); });
  };
  if (corbel::test::with_errand(kind, starve_errand)) return;
  // No message is sent beforehand, since the first has requests of its own.
  refuse_in_turn(plan, words, [&] {
    // An element's own exception needs memory to keep its type.
    return try_array(kind, kind == "strings" && plan.failures > 1, [&] { plan.wanted = resource::none; });
  });
}

// The limit is checked when a thread's cache is refilled, so the caches are emptied first.
void starve_heap(std::string_view kind, int locale) {
  static std::vector<void*> ballast;
  int refusals = 0;
  for (std::size_t freed = 0;; freed = 2 * freed + 1) {
    corbel::on(locale, [freed] {
      corbel::release_memory();
      for (std::size_t bytes = std::size_t{1} << 30U; bytes >= 16; bytes /= 2) {
        while (void* const block = corbel_allocate_or_null(bytes, nullptr)) ballast.push_back(block);
      }
      std::ranges::reverse(ballast);
      for (std::size_t at = 0; at < std::min(freed, ballast.size()); ++at) {
        corbel::deallocate(std::exchange(ballast[at], nullptr));
      }
    });
    const auto relent = [&] {
      corbel::on(locale, [] { std::ranges::for_each(std::exchange(ballast, {}), corbel_deallocate); });
    };
    if (try_array(kind, false, relent)) break;
    ++refusals;
  }
  std::printf("%d refusals\n", refusals);
}

void work() {
  for (const char* const kind : {"large", "stencil", "sparse"}) make_and_use(kind, [] {});
}

// Each takes room in the telemetry page.
void allocate_at_new_sites() {
  for (int number = 0; number < 3000; ++number) {
    const std::string name = "a long name, so that the page must grow: " + std::to_string(number);
    corbel::deallocate(corbel::allocate(8, corbel::site(std::source_location::current()).named(name.c_str())));
  }
}

}  // namespace

int main(int count, char** words) {
  const std::string_view mode = count > 1 ? words[1] : "";
  require(count == (mode == "work" || mode == "pause" ? 2 : mode == "heap" ? 4 : mode == "start" ? 6 : 8), "usage");
  static fault_plan own_plan;
  fault_plan& plan = count == 8 ? shared_plan(words[7]) : own_plan;
  corbel::test::follow(plan);
  own_plan.skips_repeats = true;
  if (mode == "start") arm(plan, words, std::atoll(words[5]));
  const bool has_started = corbel_init() == CORBEL_OK;
  // The other workers get their threads at the first spawn.
  corbel_status status = CORBEL_OK;
  if (has_started && mode == "start") status = corbel::detail::invoke_body([] { corbel::coforall(4, [](index_t) {}); });
  own_plan.wanted = resource::none;
  if (!has_started || status != CORBEL_OK) return corbel::detail::report_failure("");

  status = corbel::detail::invoke_body([&] {
    ++plan.started;
    // Or the other locales would be in corbel_finalize meanwhile.
    static corbel::latch all_tried{1};
    if (corbel::here() != 0) return count == 8 ? all_tried.wait() : void();
    if (mode == "pause") {
      std::puts("started");
      std::fflush(stdout);
      std::getchar();
      corbel::coforall_locales([] { allocate_at_new_sites(); });
    }
    if (count == 8) {
      starve(plan, words);
      return corbel::coforall_locales([] { all_tried.count_down(); });
    }
    if (mode == "heap") return starve_heap(words[2], std::atoi(words[3]));
    work();
  });
  int result = status == CORBEL_OK ? 0 : corbel::detail::report_failure("");
  if (corbel_finalize() != CORBEL_OK) result = corbel::detail::report_failure("");
  if (result == 0 && corbel::here() == 0) std::puts("done");
  return result;
}
