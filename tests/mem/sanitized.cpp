// A user's program, built with a sanitizer: correct use of the heap, and mistakes that the tool must see.
#include <corbel/job.hpp>
#include <corbel/memory.hpp>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

void write(void* block, std::ptrdiff_t offset) { static_cast<volatile char*>(block)[offset] = 1; }

void churn(std::size_t bytes, std::size_t count) {
  std::vector<void*> blocks(count);
  for (void*& block : blocks) block = std::memset(corbel::allocate(bytes), 1, bytes);
  for (void* const block : blocks) corbel::deallocate(block);
}

// The second thread reuses the first one's blocks and pages. Relaxed, so that only the heap orders the two.
void reuse_on_another_thread() {
  std::atomic<int> stage{0};
  const auto wait_for = [&](int wanted) {
    while (stage.load(std::memory_order_relaxed) != wanted) std::this_thread::yield();
  };
  const auto take_turns = [&](int first_turn) {
    for (int turn = first_turn; turn < 6; turn += 2) {
      wait_for(turn);
      churn(48, 3000);
      churn(turn < 3 ? 5000 : 700, 100);
      churn(std::size_t{3} << 20U, 2);
      if (turn == 2) corbel::release_memory();
      stage.store(turn + 1, std::memory_order_relaxed);
    }
    wait_for(6);
  };
  std::thread second(take_turns, 1);
  take_turns(0);
  second.join();
}

void race() {
  void* const block = corbel::allocate(8);
  std::atomic<bool> written{false};
  std::thread other([&] {
    write(block, 0);
    written.store(true, std::memory_order_relaxed);  // orders nothing, so this is a race
  });
  while (!written.load(std::memory_order_relaxed)) std::this_thread::yield();
  write(block, 0);
  other.join();
  corbel::deallocate(block);
}

// On a thread that ends, so that no copy of the pointer stays on a stack.
void keep_malloc_memory_in_a_block() {
  std::thread([] { *static_cast<void**>(corbel::allocate(sizeof(void*))) = std::malloc(100); }).join();
}

void misuse(std::string_view mistake, std::size_t bytes) {
  void* const block = corbel::allocate(bytes);
  if (mistake == "overflow") write(block, static_cast<std::ptrdiff_t>(bytes));
  if (mistake == "underflow") write(block, -1);
  corbel::deallocate(mistake == "use-after-resize" ? corbel::reallocate(block, bytes + 1) : block);
  void* const next = corbel::allocate(bytes);
  if (mistake.starts_with("use-after")) write(block, 0);
  corbel::deallocate(next);
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] {
    const std::string_view name = argc > 1 ? argv[1] : "";
    if (name == "reuse") return reuse_on_another_thread();
    if (name == "race") return race();
    if (name == "keep") return keep_malloc_memory_in_a_block();
    misuse(name, argc > 2 ? std::stoul(argv[2]) : 0);
  });
}
