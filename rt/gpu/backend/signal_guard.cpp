// A handler is a driver's if its code is in a library that came after the first guard.
#include "rt/gpu/backend/signal_guard.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <mutex>
#include <vector>

namespace corbel::rt::gpu {
namespace {

std::mutex& earlier_modules_mutex = *new std::mutex;
std::vector<ElfW(Addr)>& earlier_modules = *new std::vector<ElfW(Addr)>;

void list_earlier_modules() {
  const std::lock_guard hold(earlier_modules_mutex);
  if (!earlier_modules.empty()) return;
  ::dl_iterate_phdr(
      [](dl_phdr_info* each, std::size_t, void*) noexcept {
        earlier_modules.push_back(each->dlpi_addr);
        return 0;
      },
      nullptr);
}

bool is_a_drivers(const struct sigaction& action) {
  Dl_info place;
  void* module = nullptr;
  if (::dladdr1(reinterpret_cast<void*>(action.sa_handler), &place, &module, RTLD_DL_LINKMAP) == 0) return false;
  const std::lock_guard hold(earlier_modules_mutex);
  return std::ranges::count(earlier_modules, static_cast<const link_map*>(module)->l_addr) == 0;
}

}  // namespace

signal_guard::signal_guard() {
  list_earlier_modules();
  ::sigaltstack(nullptr, &signal_stack_);
  for (std::size_t number = 1; number < standard_signals; ++number) {
    ::sigaction(static_cast<int>(number), nullptr, &before_[number]);
  }
}

signal_guard::~signal_guard() {
  ::sigaltstack(&signal_stack_, nullptr);
  for (std::size_t number = 1; number < standard_signals; ++number) {
    struct sigaction now{};
    ::sigaction(static_cast<int>(number), nullptr, &now);
    // A guard that began inside another may have seen the driver's handler. It then changes nothing.
    if (now.sa_handler != before_[number].sa_handler && is_a_drivers(now)) {
      ::sigaction(static_cast<int>(number), &before_[number], nullptr);
    }
  }
}

}  // namespace corbel::rt::gpu
