// A limit counts as nearly reached with some room left, since a failed call has given back what it had taken.
#include "rt/base/shortage.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <thread>

#include "rt/base/log.hpp"

namespace corbel::rt {
namespace {

constexpr int most_failures = 20;

rlim_t limit_on(int resource) noexcept {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

// The lowest numbers are given out first, so those that are left are near the limit.
bool has_few_descriptors() noexcept {
  constexpr rlim_t few = 32;
  const rlim_t limit = limit_on(RLIMIT_NOFILE);
  if (limit <= few + 3) return true;
  for (rlim_t number = limit - few; number < limit; ++number) {
    if (::fcntl(static_cast<int>(number), F_GETFD) >= 0) return true;
  }
  return false;
}

bool has_little_room(int resource, int access) noexcept {
  constexpr std::size_t little = std::size_t{256} << 20U;
  if (limit_on(resource) == RLIM_INFINITY) return false;
  void* const trial = ::mmap(nullptr, little, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial != MAP_FAILED) ::munmap(trial, little);
  return trial == MAP_FAILED;
}

// Before any static object of Corbel's allocates. With less than this, not even an exception could be thrown.
[[gnu::constructor(101)]] void require_memory_to_load() noexcept {
  void* const volatile trial = std::malloc(std::size_t{64} << 10U);
  if (trial != nullptr) return std::free(trial);
  say({"there is no memory to load Corbel", advice_on_limits()});
  ::_exit(EXIT_FAILURE);
}

}  // namespace

std::string_view advice_on_limits() noexcept {
  constexpr std::string_view all =
      "\n  This process has little address space left. Raise `ulimit -v`."
      "\n  This process has few file descriptors left. Raise `ulimit -n`."
      "\n  This process has little room for data left. Raise `ulimit -d`.";
  constexpr std::size_t second = all.find('\n', 1);
  constexpr std::size_t third = all.rfind('\n');
  const int callers_errno = errno;
  const bool lacks_addresses = has_little_room(RLIMIT_AS, PROT_NONE);
  const bool lacks_descriptors = has_few_descriptors();
  const bool lacks_data = !lacks_addresses && has_little_room(RLIMIT_DATA, PROT_READ | PROT_WRITE);
  errno = callers_errno;
  const std::size_t first = lacks_addresses ? 0 : lacks_descriptors ? second : third;
  const std::size_t end = lacks_data ? all.size() : lacks_descriptors ? third : lacks_addresses ? second : third;
  return all.substr(first, end - first);
}

void outwait_shortage(std::string_view problem, int failures) noexcept {
  if (failures < most_failures) return std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::string_view advice = advice_on_limits();
  fatal({problem, advice.empty() ? "\n  Give the job more memory, or run fewer locales on each host." : advice});
}

}  // namespace corbel::rt
