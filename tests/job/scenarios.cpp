// Whole programs for the tests of a job's start and end. The first argument picks one.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <corbel/corbel.hpp>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

namespace {

using corbel::index_t;

int leak() {
  corbel::coforall_locales([] {
    if (corbel::here() > 0 || corbel::num_locales() == 1)
      static_cast<void>(corbel::allocate(1000, corbel::site("every.cpp", 41)));
  });
  static_cast<void>(corbel::allocate(5000, corbel::site("first.cpp", 7, "table")));
  return 0;
}

int leak_array() {
  static auto* const forgotten = new corbel::array<double>(corbel::block(corbel::range{0, 100}), "grid");
  return forgotten == nullptr ? 1 : 0;
}

int traffic() {
  corbel::array<double> grid{corbel::block(corbel::range{0, 100}), "grid"};
  for (index_t i = 40; i < 60; ++i) static_cast<void>(grid.get(i, corbel::site("heat.cpp", 57)));
  corbel::forall(
      grid.domain(), corbel::with(corbel::out(grid)), [](index_t i, auto x) { x(i) = 1; },
      corbel::site("heat.cpp", 60));
  return 0;
}

int end_scope_under_loop() {
  corbel::future<void> loop;
  static corbel::latch started(1);
  corbel::array<int> doomed{corbel::block(corbel::range{0, 1}), "doomed"};
  loop = corbel::async([space = doomed.domain(), all = doomed.ref()] {
    corbel::forall(space, corbel::with(corbel::in(all)), [](index_t, auto) {
      started.count_down();
      corbel::sleep_for(std::chrono::hours(1));
    });
  });
  started.wait();
  return 0;
}

int fork_a_child() {
  auto* const block = static_cast<int*>(corbel::allocate(sizeof(int)));
  *block = 1;
  const pid_t child = fork();
  if (child == 0) {
    *block = 2;
    corbel::deallocate(block);
    void* refused = nullptr;
    std::exit(corbel_allocate(&refused, 8, nullptr) == CORBEL_BAD_STATE && corbel_finalize() == CORBEL_BAD_STATE ? 0
                                                                                                                 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  std::cout << status << ' ' << *block << ' ' << corbel::on(corbel::num_locales() - 1, corbel::here);
  corbel::deallocate(block);
  return 0;
}

int print_error(corbel_status status) {
  std::cout << status << ' ' << corbel_last_error()->message << '\n';
  return 0;
}

int misuse() {
  print_error(corbel_init());
  print_error(corbel_set_option("workers", "1"));
  return corbel::async([] { return print_error(corbel_finalize()); }).get();
}

// Every locale runs this, and ignores what corbel_finalize returns.
int in_c_style() {
  corbel_scope early;
  print_error(corbel_scope_open(&early));
  print_error(corbel_set_option("wrokers", "3"));
  if (corbel_set_option("workers", "3") != CORBEL_OK || corbel_init() != CORBEL_OK) return 1;
  std::cout << "workers " << corbel_num_workers() << '\n';
  void* block = nullptr;
  corbel_allocate(&block, 10, CORBEL_SITE);
  corbel_finalize();
  corbel_deallocate(block);
  print_error(corbel_init());
  return 0;
}

// Every locale runs this too. There are so many teams that the last take over records of earlier ones.
int loop_in_main_tasks() {
  if (corbel_init() != CORBEL_OK) return 1;
  const auto space = corbel::block(corbel::range{0, 10});
  index_t sum = 0;
  for (int made = 0; made < 1000; ++made) {
    const corbel::team all = corbel::world().split(0, 0);
    corbel::forall(all, space, corbel::with(corbel::reduce_into(sum, std::plus<>{})),
                   [](index_t i, index_t& own) { own += i; });
    all.destroy();
  }
  std::array<corbel::team, 20> last;
  for (corbel::team& each : last) each = corbel::world().split(0, 0);
  if (corbel::here() == 0) {
    std::cout << sum << '\n';
    for (const corbel::team each : last) {
      try {
        corbel::forall(each, space, [](index_t) {});
        std::cout << "it ran\n";
      } catch (const corbel::error& refused) {
        std::cout << refused.what() << '\n';
      }
    }
  }
  return corbel_finalize() == CORBEL_OK ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (std::string(argv[1]) == "main-tasks") return loop_in_main_tasks();
  if (std::string(argv[1]) == "c-style") return in_c_style();
  const std::map<std::string, std::function<int()>> scenarios{
      {"leak", leak},
      {"leak-and-fail", [] { return leak() + 5; }},
      {"leak-array", leak_array},
      {"traffic", traffic},
      {"throw",
       [] { return corbel::on(corbel::num_locales() - 1, []() -> int { throw std::runtime_error("no luck"); }); }},
      {"end-scope-under-loop", end_scope_under_loop},
      {"fork", fork_a_child},
      {"descendant", [&] { return std::system((std::string(argv[0]) + " locales").c_str()); }},
      {"locales", [] { return std::cout << corbel::num_locales() ? 0 : 1; }},
      {"misuse", misuse},
  };
  return corbel::run(argc, argv, scenarios.at(argv[1]));
}
