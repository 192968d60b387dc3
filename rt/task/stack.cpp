// The pool of stacks.
//
// A guard is a guard region (Linux 6.13), which costs no mapping. Older kernels get mprotect, which costs two, for as
// many stacks as fit in half of vm.max_map_count. Beyond that only the lowest stack of each slab is protected; the
// others' guards are plain memory, which is checked at each switch.
#include "rt/task/stack.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "rt/base/bytes.hpp"
#include "rt/base/file.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::task {
namespace {

constexpr int madv_guard_install = 102;
// As large as the largest page size, and as the largest step between two stack probes.
constexpr std::size_t guard_bytes = std::size_t{64} << 10U;
constexpr std::size_t inline_slack = std::size_t{256} << 10U;
constexpr std::size_t most_stacks_in_slab = 1024;

std::size_t promised = std::size_t{1} << 20U;

class stack_pool {
 public:
  stack acquire() {
    const std::lock_guard hold(mutex_);
    const std::size_t bytes = round_up(promised, guard_bytes) + inline_slack;
    // A thread that waited before corbel_init may have left a stack of the default size.
    while (!free_.empty()) {
      const stack reused = free_.back();
      free_.pop_back();
      if (reused.bytes == bytes) return reused;
    }
    const std::size_t stride = guard_bytes + bytes;
    if (static_cast<std::size_t>(slab_end_ - next_) < stride && !add_slab(stride)) throw std::bad_alloc();
    // So that `release` never allocates.
    if (++made_ > free_.capacity()) free_.reserve(2 * made_);
    const bool guarded = protect(next_);
    const stack made{next_ + guard_bytes, bytes, guarded ? next_ : slab_, guarded};
    next_ += stride;
    return made;
  }

  void release(const stack& used) {
    const std::lock_guard hold(mutex_);
    free_.push_back(used);
  }

 private:
  bool add_slab(std::size_t stride) noexcept {
    for (std::size_t count = std::clamp<std::size_t>(made_, 2, most_stacks_in_slab); count > 0; count /= 2) {
      void* const mapped = ::mmap(nullptr, count * stride, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
      if (mapped == MAP_FAILED) continue;
      // A huge page would make each stack 2 MiB.
      ::madvise(mapped, count * stride, MADV_NOHUGEPAGE);
      slab_ = next_ = static_cast<std::byte*>(mapped);
      slab_end_ = slab_ + count * stride;
      return true;
    }
    return false;
  }

  bool protect(std::byte* guard) {
    if (!protections_left_) {
      if (::madvise(guard, guard_bytes, madv_guard_install) == 0) return true;
      protections_left_ = parse_count(read_file("/proc/sys/vm/max_map_count").value_or("")).value_or(65530) / 4;
    }
    if (*protections_left_ > 0) {
      --*protections_left_;
    } else if (guard != slab_) {
      return false;
    }
    return ::mprotect(guard, guard_bytes, PROT_NONE) == 0;
  }

  std::mutex mutex_;
  std::vector<stack> free_;
  std::size_t made_ = 0;
  std::byte* slab_ = nullptr;
  std::byte* next_ = nullptr;
  std::byte* slab_end_ = nullptr;
  std::optional<std::uint64_t> protections_left_;  // empty while guard regions work
};

// Never destroyed: workers may still run while the process exits.
stack_pool& spare_stacks = *new stack_pool;

}  // namespace

void set_promised_stack(std::size_t bytes) noexcept { promised = bytes; }
std::size_t promised_stack() noexcept { return promised; }

stack acquire_stack() noexcept {
  return insist(
      "there is no memory for another task's stack\n"
      "  Each blocked task holds one. Lower --stack-size, or let fewer tasks wait at once.",
      [] { return spare_stacks.acquire(); });
}

void release_stack(const stack& used) noexcept {
  if (sanitizer::has_asan()) __asan_unpoison_memory_region(used.bottom, used.bytes);
  ::madvise(used.bottom, used.bytes, MADV_DONTNEED);
  spare_stacks.release(used);
}

stack stack_of_this_thread() noexcept {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* bottom = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &bottom, &bytes);
  pthread_attr_destroy(&attributes);
  return {static_cast<std::byte*>(bottom), bytes, static_cast<std::byte*>(bottom) - guard_bytes, true};
}

bool guard_was_written(const stack& used) noexcept {
  // Reading an untouched page maps the shared zero page, so the check costs no memory.
  const auto* const end = reinterpret_cast<const std::uint64_t*>(used.bottom);
  return std::any_of(end - 512, end, [](std::uint64_t word) { return word != 0; });
}

}  // namespace corbel::rt::task
