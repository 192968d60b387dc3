// Exits while a thread has a loaded library's thread-local storage 16 bytes into a page, as a GPU driver's may by
// chance. GCC 12's LeakSanitizer then takes its own header for glibc's, and crashes, unless ASAN_OPTIONS stops that.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <future>
#include <thread>

int main(int /*count*/, char** arguments) {
  void* const library = ::dlopen(arguments[1], RTLD_NOW);
  if (library == nullptr) return 2;
  const auto own_word = reinterpret_cast<long* (*)()>(::dlsym(library, "own_word"));
  for (int made = 0; made < 10'000; ++made) {
    std::promise<bool> verdict;
    std::future<bool> is_placed_so = verdict.get_future();
    std::thread candidate([own_word, told = std::move(verdict)]() mutable {
      const bool stays = reinterpret_cast<std::uintptr_t>(own_word()) % 4096 == 16;
      told.set_value(stays);
      if (stays) ::pause();
    });
    if (is_placed_so.get()) {
      candidate.detach();
      return 0;
    }
    candidate.join();
  }
  return 77;
}
