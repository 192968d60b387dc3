// The count of requests, and the functions that it makes fail: operator new, and those that ask the kernel.
#include "tests/scarcity/faults.hpp"

#include <corbel/abi/job.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <span>

namespace corbel::test {
namespace {

constinit std::atomic<fault_plan*> the_plan{nullptr};
// What this thread asks for meanwhile is on the test's account, or has been counted already.
constinit thread_local bool is_exempt = false;

void describe_callers() noexcept {
  std::array<void*, 16> callers{};
  const auto depth = static_cast<std::size_t>(::backtrace(callers.data(), callers.size()));
  std::array<char, 4096> line{"fault:"};
  std::size_t size = 6;
  for (void* const each : std::span(callers).first(depth)) {
    Dl_info ignored{};
    link_map* module = nullptr;
    if (::dladdr1(each, &ignored, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) continue;
    size += static_cast<std::size_t>(std::snprintf(&line[size], line.size() - size, " %.200s+%zx", module->l_name,
                                                   reinterpret_cast<std::uintptr_t>(each) - module->l_addr - 1));
  }
  line[size++] = '\n';
  if (::write(STDERR_FILENO, line.data(), size) < 0) std::abort();
}

bool is_repeat() noexcept {
  static constinit std::array<std::atomic<std::uintptr_t>, 1U << 16U> seen{};
  std::array<void*, 12> callers{};
  ::backtrace(callers.data(), callers.size());
  std::uintptr_t hash = 1;
  for (void* const each : callers) hash = (hash ^ reinterpret_cast<std::uintptr_t>(each)) * 0x9e3779b97f4a7c15;
  for (std::uintptr_t at = hash >> 48U;; ++at) {
    std::uintptr_t present = 0;
    if (seen[at % seen.size()].compare_exchange_strong(present, hash) || present == hash) return present == hash;
  }
}

void* new_block(std::size_t bytes, std::size_t alignment) {
  if (must_fail(resource::operator_new)) throw std::bad_alloc();
  is_exempt = true;
  void* block = nullptr;
  const int problem = ::posix_memalign(&block, std::max(alignment, sizeof(void*)), std::max<std::size_t>(bytes, 1));
  is_exempt = false;
  if (problem != 0) throw std::bad_alloc();
  return block;
}

bool is_refused(int cause) noexcept {
  if (!must_fail(resource::system)) return false;
  errno = cause;
  return true;
}

}  // namespace

void follow(fault_plan& plan) {
  // Its first call loads a library.
  void* caller = nullptr;
  ::backtrace(&caller, 1);
  the_plan = &plan;
}

bool must_fail(resource asked) noexcept {
  fault_plan* const plan = the_plan;
  if (plan == nullptr || is_exempt || plan->wanted != asked || plan->locale != corbel_here()) return false;
  is_exempt = true;
  const std::int64_t left = plan->skips_repeats && !plan->has_struck() && is_repeat() ? 1 : --plan->countdown;
  if (left == 0) describe_callers();
  is_exempt = false;
  return left <= 0 && -left < plan->failures;
}

}  // namespace corbel::test

using corbel::test::is_refused;

// The library's other forms call these.
void* operator new(std::size_t bytes) { return corbel::test::new_block(bytes, __STDCPP_DEFAULT_NEW_ALIGNMENT__); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return corbel::test::new_block(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { std::free(block); }

extern "C" {

void* mmap(void* where, std::size_t bytes, int access, int flags, int file, off_t offset) noexcept {
  if (is_refused(ENOMEM)) return MAP_FAILED;
  return reinterpret_cast<void*>(::syscall(SYS_mmap, where, bytes, access, flags, file, offset));
}

int mprotect(void* start, std::size_t bytes, int access) noexcept {
  return is_refused(ENOMEM) ? -1 : static_cast<int>(::syscall(SYS_mprotect, start, bytes, access));
}

int memfd_create(const char* name, unsigned flags) noexcept {
  return is_refused(ENOMEM) ? -1 : static_cast<int>(::syscall(SYS_memfd_create, name, flags));
}

int ftruncate(int file, off_t bytes) noexcept {
  return is_refused(ENOSPC) ? -1 : static_cast<int>(::syscall(SYS_ftruncate, file, bytes));
}

int posix_fallocate(int file, off_t offset, off_t bytes) {
  return is_refused(ENOSPC) ? ENOSPC : ::posix_fallocate64(file, offset, bytes);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* how, void* (*body)(void*), void* argument) noexcept {
  static const auto real = reinterpret_cast<decltype(&pthread_create)>(::dlsym(RTLD_NEXT, "pthread_create"));
  return is_refused(EAGAIN) ? EAGAIN : real(thread, how, body, argument);
}
}
