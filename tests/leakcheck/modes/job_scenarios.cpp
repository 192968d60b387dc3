// Programs of Corbel's, for --leaks stacks and all. A line that a test looks for ends in a mark.
// NOLINTBEGIN(clang-analyzer-*): they leak on purpose.
#include <dlfcn.h>

#include <corbel/corbel.hpp>
#include <string_view>
#include <thread>

#include "tests/leakcheck/modes/corpus/corpus.hpp"

using corpus::used;

[[gnu::always_inline]] inline void* inlined_helper() {
  return used(corbel::allocate(123));  // @helper
}
[[gnu::noinline]] void outer_function() {
  used(inlined_helper());  // @outer
}

[[gnu::noinline]] void lose_malloc() { used(std::malloc(77)); }  // @malloc

[[gnu::noinline]] void spawn_chain(void (*leak)()) {
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&] {                                                           // @begin
      corbel::coforall(1, [&](corbel::index_t) {                                // @coforall
        corbel::forall(corbel::range{0, 1}, [&](corbel::index_t) { leak(); });  // @forall
        used(&leak);
      });
      used(&leak);
    });
    used(&leak);
  });
}

[[gnu::noinline]] void travel() {
  corbel::on(1, [] {               // @on
    corbel::coforall_locales([] {  // @all
      if (corbel::here() == 2) spawn_chain(outer_function);
      used(&errno);
    });
    used(&errno);
  });
  used(&errno);
}

[[gnu::noinline]] void recurse(int depth) {
  if (depth == 0) return outer_function();
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&] { recurse(depth - 1), used(&depth); });
    tasks.begin([&] { recurse(depth - 1), used(&tasks); });
  });
}

namespace {

void leak_handles() {
  auto* const scratch = new corbel::region("scratch");            // @region
  used(scratch->allocate(100));                                   // @region-block
  const corbel::site row = corbel::site::current().named("row");  // @team
  static_cast<void>(corbel::world().split(0, 0, row));
  corbel_aggregator* aggregator = nullptr;
  corbel_aggregator_create(&aggregator, 0, corbel::site::current().named("updates").handle());  // @aggregator
}

void free_twice() {
  void* const block = corbel::allocate(64);  // @make
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&] { corbel::deallocate(block), used(block); });  // @first-free
  });
  corbel::deallocate(block);  // @second-free
  used(block);
}

void every_allocation() {
  const corbel_site site = corbel::site::current().handle();
  void* block = nullptr;
  // Enough for a lane, which must not be opened.
  for (int count = 0; count < 2000; ++count) corbel_deallocate_sized(corbel_allocate_or_null(16, site), 16);
  for (int count = 0; count < 1000; ++count) corbel_allocate(&block, 16, site);
  corbel_allocate_aligned(&block, 64, 64, site);
  corbel_allocate_zeroed(&block, 100, 16, site);
  corbel_reallocate(&block, 101, site);
  corbel_allocate(&block, 0, site);
  corbel_reallocate(&block, 100'000, site);
}

void reload_plugins() {
  for (const auto& [path, name] : {std::pair(FIRST_PLUGIN, "first_plugin"), {SECOND_PLUGIN, "second_plugin"}}) {
    void* const plugin = dlopen(path, RTLD_NOW);
    reinterpret_cast<void* (*)(void* (*)(std::size_t))>(dlsym(plugin, name))(
        [](std::size_t bytes) { return used(corbel::allocate(bytes)); });
    dlclose(plugin);
  }
}

[[gnu::noinline]] void* grow_reachable(int depth) {
  if (depth == 0) return nullptr;
  void* const left = used(grow_reachable(depth - 1));
  return used(new std::pair(left, used(grow_reachable(depth - 1))));
}

// Thousands of other stacks must not shorten the leak's.
void lose_beside_a_tree() {
  static void* volatile tree = grow_reachable(12);
  used(tree);
  spawn_chain(lose_malloc);
}

[[gnu::noinline]] void keep_both() {
  auto** const kept = static_cast<void**>(std::malloc(16));
  *kept = std::malloc(30);
  corbel_keep(kept);
  corbel_keep(corbel::allocate(50));
}

void exit_holding_a_block() {
  static void* volatile held = corbel::allocate(50);
  used(held);
  std::exit(0);
}

// Prints the bytes that a checker finds while tasks hold blocks: one suspended, and one yet to start.
void check_while_tasks_hold() {
  lose_malloc();
  corbel_leak_checker* checker = nullptr;
  corbel_leak_checker_create(&checker);
  corbel::latch holding(1);
  corbel::latch checked(1);
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&] {
      void* const own = used(std::malloc(1000));
      // Not here, where the address could linger in a register while the checker looks.
      std::thread(lose_malloc).join();
      holding.count_down();
      checked.wait();
      std::free(own);
    });
    holding.wait();
    tasks.begin([own = std::malloc(2000)] { std::free(own); });
    corbel_leak_checker_check(
        checker, [](void*, const corbel_finding* found) { std::printf("%d\n", static_cast<int>(found->bytes)); },
        nullptr);
    checked.count_down();
  });
  corbel_leak_checker_destroy(checker);
}

}  // namespace

int main(int argc, char** argv) {
  const bool keeps_outside = argc > 1 && std::string_view(argv[1]) == "keep-outside-the-job";
  if (keeps_outside) corbel_keep(std::malloc(10));
  const int status = corbel::run(argc, argv, [&] {
    return corpus::run(
        argc, argv,
        {{"inlined", 1, outer_function},
         {"travel", 1, travel},
         {"malloc-in-chain", 1, [] { corbel::on(corbel::num_locales() - 1, [] { lose_beside_a_tree(); }); }},
         {"recursion", 4096, [] { recurse(12); }},
         {"handles", 4, leak_handles},
         {"free-twice", 0, free_twice},
         {"every-allocation", 1003, every_allocation},
         {"plugins", 2, reload_plugins},
         {"keep", 0, keep_both},
         {"keep-outside-the-job", 0, [] {}},
         {"exit-holding", 0, exit_holding_a_block},
         {"exit", 1, [] { outer_function(), std::exit(0); }},
         {"checker", 2, check_while_tasks_hold}});
  });
  if (keeps_outside) corbel_keep(std::calloc(1, 20));
  return *used(&status);
}
// NOLINTEND(clang-analyzer-*)
