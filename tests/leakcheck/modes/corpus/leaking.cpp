// Programs that lose blocks, each in another way.
// NOLINTBEGIN(clang-analyzer-*,bugprone-unused-return-value): the leaks are the point.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <memory>
#include <new>
#include <thread>
#include <vector>

#include "tests/leakcheck/modes/corpus/corpus.hpp"

namespace {

using corpus::require;
using corpus::used;

struct node {
  node* next;
  long value;
};

void* volatile global = nullptr;

[[gnu::noinline]] void lose_one() { used(std::malloc(40)); }

void malloc_family() {
  void* aligned = nullptr;
  char* text = nullptr;
  require(posix_memalign(&aligned, 64, 50) == 0 && asprintf(&text, "%d", 7) == 1);
  for (void* each :
       {std::malloc(10), std::calloc(3, 7), std::realloc(std::malloc(5), 3000), reallocarray(nullptr, 4, 9),
        memalign(128, 9), std::aligned_alloc(256, 256), valloc(11), static_cast<void*>(strdup("text"))}) {
    used(each);
  }
}

void new_family() {
  struct alignas(128) wide {
    char byte;
  };
  used(new int), used(new int[3]), used(new (std::nothrow) int), used(new (std::nothrow) int[3]);
  used(new wide), used(new wide[3]), used(new (std::nothrow) wide), used(new (std::nothrow) wide[3]);
}

// A stale pointer whose low half a small number has replaced points just past a multiple of 4 GiB, and would hide a
// block that lies across one.
void large_block() {
  constexpr std::uintptr_t bytes = 8 << 20;
  global = std::malloc(bytes);
  const bool lies_across = (reinterpret_cast<std::uintptr_t>(global) + bytes) % (std::uintptr_t{1} << 32U) <= bytes;
  if (lies_across) {
    used(std::malloc(bytes));
  } else {
    global = nullptr;
  }
}

void overwritten_pointer() {
  global = std::malloc(24);
  global = std::malloc(24);
}

void list() {
  node* first = nullptr;
  for (long value = 0; value < 10; ++value) first = used(new node{first, value});
}

void shared_cycle() {
  struct partner {
    std::shared_ptr<partner> other;
  };
  const auto first = std::make_shared<partner>();
  first->other = std::make_shared<partner>(partner{first});
  used(first.get());
}

void freed_container() {
  std::vector<node*> nodes(20);
  for (node*& each : nodes) each = used(new node{});
  used(nodes.data());
}

// The freed array's memory comes back as part of a reachable block that is never filled in.
void recycled_container() {
  auto** const nodes = used(new node*[300]);
  for (int index = 100; index < 105; ++index) nodes[index] = used(new node{});
  delete[] used(nodes);
  global = std::malloc(300 * sizeof(node*));
}

void address_of_a_freed_block() {
  global = std::malloc(72);
  std::free(global);
  used(std::malloc(72));
}

void exception() {
  try {
    used(new node{});
    throw 1;
  } catch (int) {
    // Nothing frees it.
  }
}

void in_thread() {
  std::thread([] {
    void* volatile own = std::malloc(40);
    used(own);
  }).join();
}

void in_thread_local() {
  static thread_local void* volatile own = nullptr;
  std::thread([] { own = std::malloc(40), used(&own); }).join();
}

void in_destructor() {
  static struct holder {
    void* volatile block = std::malloc(40);
    ~holder() { block = nullptr; }
  } last;
}

void in_signal_handler() {
  std::signal(SIGUSR1, [](int) { lose_one(); });
  std::raise(SIGUSR1);
}

void on_finished_fiber() {
  constexpr std::size_t bytes = 1 << 16;
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0, bytes};
  fiber.uc_link = &caller;
  makecontext(&fiber, lose_one, 0);
  swapcontext(&caller, &fiber);
  munmap(fiber.uc_stack.ss_sp, bytes);
}

void in_child(void (*child)()) {
  if (fork() == 0) child();
  require(wait(nullptr) > 0);
}

// The parent's loss must be reported once.
void before_fork() {
  lose_one();
  in_child([] { std::exit(0); });
}

void in_unloaded_plugin() {
  void* const plugin = dlopen(FIRST_PLUGIN, RTLD_NOW);
  reinterpret_cast<void (*)()>(dlsym(plugin, "fill_global"))();
  dlclose(plugin);
}

char** own_arguments = nullptr;

}  // namespace

int main(int argc, char** argv) {
  own_arguments = argv;
  if (argc > 1 && std::strcmp(argv[1], "local-of-main") == 0) {
    void* volatile local = std::malloc(40);
    used(local);
  }
  return corpus::run(argc, argv,
                     {{"one-block", 1, lose_one},
                      {"local-of-main", 1, [] {}},
                      {"malloc-family", 10, malloc_family},
                      {"new-family", 8, new_family},
                      {"empty-block", 1, [] { used(std::malloc(0)); }},
                      {"large-block", 1, large_block},
                      {"overwritten-pointer", 1, overwritten_pointer},
                      {"list", 10, list},
                      {"shared-ptr-cycle", 2, shared_cycle},
                      {"freed-container", 20, freed_container},
                      {"recycled-container", 5, recycled_container},
                      {"address-of-a-freed-block", 1, address_of_a_freed_block},
                      {"exception", 1, exception},
                      {"ended-thread", 1, in_thread},
                      {"ended-thread-local", 1, in_thread_local},
                      {"global-destructor", 1, in_destructor},
                      {"signal-handler", 1, in_signal_handler},
                      {"finished-fiber", 1, on_finished_fiber},
                      {"unloaded-plugin", 1, in_unloaded_plugin},
                      {"before-fork", 1, before_fork},
                      {"child-that-exits", 1, [] { in_child([] { lose_one(), std::exit(0); }); }},
                      {"child-that-calls-_exit", 1, [] { in_child([] { lose_one(), _exit(0); }); }},
                      {"child-that-execs", 1,
                       [] { in_child([] { execl(own_arguments[0], own_arguments[0], "one-block", nullptr); }); }},
                      {"child-without-environment", 1, [] {
                         in_child([] { execle(own_arguments[0], own_arguments[0], "one-block", nullptr, nullptr); });
                       }}});
}
// NOLINTEND(clang-analyzer-*,bugprone-unused-return-value)
