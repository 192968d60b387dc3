// The table of windows.
#include "rt/comm/access/windows.hpp"

#include <sys/mman.h>

#include <mutex>

#include "rt/base/error.hpp"
#include "rt/base/spin_lock.hpp"

namespace corbel::rt::comm {

constinit window_table windows;

bool open_window(std::uint32_t locale, std::uint32_t segment, std::span<std::byte> mapping) noexcept {
  static constinit spin_lock opening;
  // Acquire: the count publishes the table.
  const std::size_t locales = windows.locales.load(std::memory_order_acquire);
  if (locale >= locales) return false;
  // A peer that is gone has no board, and no task that waits.
  static constinit const notice_board empty_board{};
  const notice_board* const board = board_of(static_cast<int>(locale));
  window& entry = windows.windows[segment * locales + locale];
  const std::lock_guard hold(opening);
  // Relaxed: only holders of the lock write it.
  if (std::atomic_ref(entry.bytes).load(std::memory_order_relaxed) != 0) return false;
  entry.base = mapping.data();
  entry.owners_board = board != nullptr ? board : &empty_board;
  // Release: publishes the rest.
  std::atomic_ref(entry.bytes).store(mapping.size(), std::memory_order_release);
  return true;
}

void open_window_table() {
  const auto locales = static_cast<std::uint32_t>(process.locales);
  void* const table = ::mmap(nullptr, sizeof(window) * mem::max_segments * locales, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (table == MAP_FAILED) throw_errno("cannot map the table of other locales' memory");
  windows.windows = static_cast<window*>(table);
  // Release: publishes the table.
  windows.locales.store(locales, std::memory_order_release);
}

// The table and its mappings stay, since a thread of the program's may be in the middle of an access. Relaxed: this
// publishes nothing.
void close_window_table() noexcept { windows.locales.store(0, std::memory_order_relaxed); }

}  // namespace corbel::rt::comm
