// Mapping segments, within whatever limits the system sets on address space and files.
#include "rt/mem/segment.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "rt/base/bytes.hpp"
#include "rt/base/file.hpp"
#include "rt/base/log.hpp"
#include "rt/mem/side_table.hpp"

namespace corbel::rt::mem {

constinit segment_directory segments;
constinit std::array<std::uint8_t, chunk_count> segment_of_chunk{};

namespace {

constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// Zero on failure.
std::uintptr_t reserve(std::uintptr_t hint, std::size_t bytes) noexcept {
  void* const start = mmap(reinterpret_cast<void*>(hint), bytes, PROT_NONE, anonymous, -1, 0);
  return start == MAP_FAILED ? 0 : reinterpret_cast<std::uintptr_t>(start);
}

void unmap(std::uintptr_t start, std::size_t bytes) noexcept {
  if (bytes != 0) munmap(reinterpret_cast<void*>(start), bytes);
}

// Where the next segment and its side table should go. They follow the ones before, and so join the main run. That room
// is not reserved, only far below where the kernel puts other mappings: any other place works too, a little slower.
struct preferred_place {
  static constexpr std::uintptr_t room = std::uintptr_t{4} << 40U;

  preferred_place() noexcept {
    const std::uintptr_t usual = reserve(0, page_bytes());
    if (usual != 0) unmap(usual, page_bytes());
    if (usual < 2 * room) return;
    heap = round_up(usual - room, chunk_bytes);
    table = heap - (room / heap_bytes_per_table_byte);
  }
  void advance(std::size_t bytes) noexcept {
    if (heap == 0) return;
    heap += round_up(bytes, chunk_bytes);
    table += round_up(bytes, chunk_bytes) / heap_bytes_per_table_byte;
  }

  std::uintptr_t heap = 0;
  std::uintptr_t table = 0;
};

// Address space that starts at a chunk. Zero on failure.
std::uintptr_t reserve_aligned(std::uintptr_t preferred, std::size_t bytes) noexcept {
  const std::uintptr_t offered = reserve(preferred, bytes);
  if (offered % chunk_bytes == 0) return offered;
  unmap(offered, bytes);
  const std::uintptr_t padded = reserve(0, bytes + chunk_bytes);
  if (padded == 0) return 0;
  const std::uintptr_t start = round_up(padded, chunk_bytes);
  unmap(padded, start - padded);
  unmap(start + bytes, padded + chunk_bytes - start);
  return start;
}

unique_fd make_file(std::size_t bytes) noexcept {
  if (bytes > file_size_limit()) return {};
  unique_fd file(memfd_create("corbel-heap", MFD_CLOEXEC));
  if (file && ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) file.reset();
  return file;
}

const segment* publish(std::byte* base, std::size_t bytes, int fd) noexcept {
  // Relaxed: this thread is the only writer. Release: see segment_directory.
  const std::uint32_t id = segments.last_id.load(std::memory_order_relaxed) + 1;
  segments.by_id[id] = {id, base, bytes, fd};
  segments.last_id.store(id, std::memory_order_release);
  const auto first = reinterpret_cast<std::uintptr_t>(base);
  for (std::uintptr_t address = first; address < first + bytes; address += chunk_bytes) {
    std::atomic_ref(segment_of_chunk[address >> chunk_bits])
        .store(static_cast<std::uint8_t>(id), std::memory_order_release);
  }
  return &segments.by_id[id];
}

const segment* map_segment(std::size_t bytes, bool shared) noexcept {
  static preferred_place next;
  const std::uintptr_t start = reserve_aligned(next.heap, bytes);
  if (start == 0) return nullptr;
  auto* const base = reinterpret_cast<std::byte*>(start);
  unique_fd file = shared ? make_file(bytes) : unique_fd();
  const int flags = MAP_FIXED | (file ? MAP_SHARED : anonymous);
  if ((start + bytes - 1) >> address_bits != 0 ||
      mmap(base, bytes, PROT_READ | PROT_WRITE, flags, file.get(), 0) == MAP_FAILED ||
      !add_side_table(base, bytes, next.table)) {
    unmap(start, bytes);
    return nullptr;
  }
  madvise(base, bytes, MADV_HUGEPAGE);
  next.advance(bytes);

  static bool warned = false;
  if (shared && !file && !std::exchange(warned, true)) {
    log_warning(
        "part of the heap cannot be shared, so other locales will reach it more slowly\n"
        "  Raise the limits on file size and open files (ulimit -f, ulimit -n).");
  }
  return publish(base, bytes, file.release());
}

constinit std::atomic<discard_guard> the_discard_guard{nullptr};

bool discard_now(void* start, std::size_t bytes) noexcept {
  // On a file, MADV_DONTNEED would only unmap the pages.
  return madvise(start, bytes, segment_of(start)->fd >= 0 ? MADV_REMOVE : MADV_DONTNEED) == 0;
}

}  // namespace

std::size_t page_bytes() noexcept { return static_cast<std::size_t>(getpagesize()); }

const segment* add_segment(std::size_t needed, std::size_t wanted, bool shared) noexcept {
  if (segment_by_id(max_segments - 1) != nullptr) return nullptr;
  if (shared) {
    // A smaller segment is better than a private one, but not so small that the ids run out.
    const std::size_t largest_file = file_size_limit() / page_bytes() * page_bytes();
    if (largest_file >= std::max(needed, wanted / 16)) wanted = std::min(wanted, largest_file);
  }
  for (std::size_t bytes = wanted;; bytes = std::max<std::size_t>(needed, round_up(bytes / 2, page_bytes()))) {
    if (const segment* const made = map_segment(bytes, shared)) return made;
    if (bytes == needed) return nullptr;
  }
}

bool discard_pages(void* start, std::size_t bytes) noexcept {
  if (segment_of(start) == nullptr) return false;
  discard_entries(start, bytes);
  // Acquire: the guard sees what its layer set up before it.
  const discard_guard guard = the_discard_guard.load(std::memory_order_acquire);
  return guard != nullptr ? guard(start, bytes, discard_now) : discard_now(start, bytes);
}

void guard_discards(discard_guard guard) noexcept { the_discard_guard.store(guard, std::memory_order_release); }

void unshare_segments() noexcept {
  for (std::uint32_t id = 1; const segment* const each = segment_by_id(id); ++id) {
    if (each->fd < 0) continue;
    const int flags = MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE;
    if (mmap(each->base, each->bytes, PROT_READ | PROT_WRITE, flags, each->fd, 0) == MAP_FAILED) {
      // The child may still exec. A write to the heap then stops it instead of reaching the parent.
      mprotect(each->base, each->bytes, PROT_READ);
    }
  }
}

}  // namespace corbel::rt::mem
