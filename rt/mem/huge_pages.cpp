// MADV_COLLAPSE works on a memfd even where shared memory gets no huge pages at a fault.
#include "rt/mem/huge_pages.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <string_view>

#include "rt/base/bytes.hpp"
#include "rt/base/file.hpp"
#include "rt/mem/segment.hpp"

namespace corbel::rt::mem {
namespace {

constexpr int madv_collapse = 25;
constexpr std::size_t huge_page = std::size_t{2} << 20U;

// The call would override this setting, which is the administrator's to make.
bool huge_pages_are_allowed() noexcept {
  const unique_fd setting(::open("/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY | O_CLOEXEC));
  std::array<char, 64> text{};
  if (!setting || ::read(setting.get(), text.data(), text.size() - 1) <= 0) return false;
  return std::string_view(text.data()).find("[never]") == std::string_view::npos;
}

}  // namespace

void prefer_huge_pages(std::byte* start, std::size_t bytes) noexcept {
  const segment* const home = segment_of(start);
  if (bytes < 2 * huge_page || home == nullptr || home->fd < 0 || !huge_pages_are_allowed()) return;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  for (std::size_t at = round_up(address, huge_page) - address; at + huge_page <= bytes; at += huge_page) {
    // The kernel collapses no range that is wholly empty, and takes the NUMA node from the pages that it finds.
    *static_cast<volatile std::byte*>(start + at) = std::byte{0};
    if (::madvise(start + at, huge_page, madv_collapse) != 0 && errno != EAGAIN) return;
  }
}

}  // namespace corbel::rt::mem
