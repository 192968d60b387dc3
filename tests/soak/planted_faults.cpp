// Faults on purpose, which show that the driver's detectors can fail.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <corbel/global_ptr.hpp>
#include <corbel/memory.hpp>
#include <corbel/task.hpp>
#include <cstring>
#include <thread>

#include "tests/soak/check.hpp"
#include "tests/soak/mixes.hpp"

namespace soak {

bool plant_fault(std::string_view name) {
  constexpr std::size_t piece = 1U << 20U;
  if (name == "hang") {
    corbel::sleep_for(std::chrono::hours(1));
  } else if (name == "value") {
    word cell = 0;
    corbel::to_global(&cell).put(1);
    expect(cell, 2);
  } else if (name == "leak") {
    static_cast<void>(corbel::allocate(8));
  } else if (name == "resident") {
    std::memset(::mmap(nullptr, piece, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, piece);
  } else if (name == "malloc") {
    [[maybe_unused]] static void* volatile latest = nullptr;
    latest = std::malloc(piece / 16);
  } else if (name == "descriptors") {
    ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  } else if (name == "mappings") {
    // Shared ones are never merged.
    for (int count = 0; count < 8; ++count) {
      if (::mmap(nullptr, 1, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) throw std::bad_alloc();
    }
  } else if (name == "threads") {
    for (int count = 0; count < 2; ++count) std::thread(::pause).detach();
  } else {
    return false;
  }
  return true;
}

}  // namespace soak
