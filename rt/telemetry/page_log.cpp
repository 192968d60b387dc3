// Growing, appending to and copying the page.
#include "rt/telemetry/page_log.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <memory>

#include "rt/base/bytes.hpp"
#include "rt/base/error.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr std::size_t first_extent_bytes = std::size_t{64} << 10U;  // a whole number of pages on every processor
constexpr std::size_t most_doublings = 7;

struct extent {
  std::byte* base = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

// Extents follow each other without gaps, no record straddles two, and used <= mapped.
struct log_state {
  std::mutex mutex;

  // Under `mutex`. An extent's entry is written once, before `used` reaches it.
  std::array<extent, 512> extents{};
  std::size_t extent_count = 0;
  std::size_t mapped = 0;
  std::size_t used = 0;
  bool in_file = false;  // all extents so far
  int file = -1;         // open for good: closing it would drop the lock that says this locale is alive
  dev_t device = 0;
  ino_t inode = 0;

  std::atomic<format::header*> header{nullptr};
  std::atomic<bool> lost_counts{false};
};

constinit log_state state;

// A program that closes all its descriptors may since have opened a file of its own under this number.
bool still_owns_file() noexcept {
  struct stat found{};
  return ::fstat(state.file, &found) == 0 && found.st_dev == state.device && found.st_ino == state.inode;
}

void* map_from_file(std::size_t bytes) noexcept {
  if (!still_owns_file()) return MAP_FAILED;
  const auto offset = static_cast<off_t>(state.mapped);
  int problem = state.mapped + bytes <= file_size_limit() ? EINTR : EFBIG;
  while (problem == EINTR) problem = ::posix_fallocate(state.file, offset, static_cast<off_t>(bytes));
  if (problem == 0) return ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, state.file, offset);
  errno = problem;
  return MAP_FAILED;
}

void* map_private(void* where, std::size_t bytes, int flags) noexcept {
  return ::mmap(where, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

void mark_incomplete() noexcept {
  // Relaxed: the flag says nothing about other memory.
  if (format::header* header = log_header()) std::atomic_ref(header->incomplete).store(1, std::memory_order_relaxed);
}

bool add_extent() noexcept {
  if (state.extent_count == state.extents.size()) return false;
  const std::size_t bytes = first_extent_bytes << std::min(state.extent_count, most_doublings);
  void* base = state.in_file ? map_from_file(bytes) : MAP_FAILED;
  if (base == MAP_FAILED) {
    state.in_file = false;
    mark_incomplete();
    base = map_private(nullptr, bytes, 0);
    if (base == MAP_FAILED) return false;
  }
  state.extents[state.extent_count] = {static_cast<std::byte*>(base), state.mapped, bytes};
  ++state.extent_count;
  state.mapped += bytes;
  return true;
}

std::byte* write_record(const format::record& prefix, std::initializer_list<std::string_view> text) noexcept {
  const extent& last = state.extents[state.extent_count - 1];
  std::byte* const start = last.base + (state.used - last.offset);
  std::memcpy(start, &prefix, sizeof prefix);
  char* next = reinterpret_cast<char*>(start + sizeof prefix);
  for (const std::string_view part : text) next += part.copy(next, part.size());
  state.used += prefix.bytes;
  // Release: a process that reads `used` and then the log finds every record before it whole.
  if (state.in_file) std::atomic_ref(log_header()->used).store(state.used, std::memory_order_release);
  return start + sizeof prefix;
}

}  // namespace

std::mutex& page_mutex() noexcept { return state.mutex; }

// Acquire, with the release in start_log: whoever gets the pointer sees the header filled in.
format::header* log_header() noexcept { return state.header.load(std::memory_order_acquire); }

bool start_log(unique_fd file, const format::header& header) {
  struct stat found{};
  state.in_file = file && ::fstat(file.get(), &found) == 0;
  state.device = found.st_dev;
  state.inode = found.st_ino;
  state.file = file.get();
  if (!add_extent()) throw failure(CORBEL_NO_MEMORY, "no memory for the telemetry page");
  state.file = state.in_file ? file.release() : -1;

  format::header* const placed = std::construct_at(reinterpret_cast<format::header*>(state.extents[0].base), header);
  placed->used = state.used = sizeof header;
  state.header.store(placed, std::memory_order_release);
  return state.in_file;
}

std::byte* append_record(format::record prefix, std::size_t body_bytes,
                         std::initializer_list<std::string_view> text) noexcept {
  if (log_header() == nullptr) return nullptr;
  prefix.bytes = static_cast<std::uint32_t>(round_up(sizeof prefix + body_bytes, format::alignment));
  // The first few extents are smaller than the longest records.
  while (prefix.bytes > state.mapped - state.used) {
    const auto room = static_cast<std::uint32_t>(state.mapped - state.used);
    if (room > 0) write_record({.bytes = room, .kind = format::record_kind::padding}, {});
    const int callers_errno = errno;
    const bool grew = add_extent();
    errno = callers_errno;
    if (!grew) return nullptr;
  }
  return write_record(prefix, text);
}

void note_lost_count() noexcept {
  // Relaxed: the final snapshot comes after the counting tasks were joined.
  state.lost_counts.store(true, std::memory_order_relaxed);
  mark_incomplete();
}

std::string copy_log() {
  if (log_header() == nullptr) return {};
  std::unique_lock lock(state.mutex);
  const std::size_t used = state.used;
  lock.unlock();

  std::string copy(used, '\0');
  for (std::size_t number = 0, done = 0; done < used; ++number) {
    const extent& from = state.extents[number];
    auto* word = reinterpret_cast<std::uint64_t*>(from.base);
    for (const std::size_t end = std::min(used, from.offset + from.bytes); done < end; done += sizeof *word) {
      // Relaxed: each counter stands alone, and the mutex has ordered the records' fixed parts.
      const std::uint64_t value = std::atomic_ref(*word++).load(std::memory_order_relaxed);
      std::memcpy(&copy[done], &value, sizeof value);
    }
  }
  const auto patch = [&](std::size_t offset, std::uint64_t value) { std::memcpy(&copy[offset], &value, sizeof value); };
  patch(offsetof(format::header, used), used);
  patch(offsetof(format::header, incomplete), state.lost_counts.load(std::memory_order_relaxed) ? 1 : 0);
  return copy;
}

void detach_log() noexcept {
  // A thread that the child lacks may have held it.
  std::construct_at(&state.mutex);
  // Relaxed: the child has one thread.
  if (state.header.exchange(nullptr, std::memory_order_relaxed) == nullptr) return;
  for (std::size_t number = 0; number < state.extent_count; ++number) {
    map_private(state.extents[number].base, state.extents[number].bytes, MAP_FIXED | MAP_NORESERVE);
  }
  if (still_owns_file()) ::close(state.file);
}

}  // namespace corbel::rt::telemetry
