// The lock around calls into libfabric.
#pragma once

#include <mutex>

// Weak, as in rt/base/sanitizer.hpp.
extern "C" {
__attribute__((weak, visibility("default"))) void __lsan_disable();
__attribute__((weak, visibility("default"))) void __lsan_enable();
}

namespace corbel::rt::comm {

// libfabric 1.17 leaks a little for each connection. A program under LeakSanitizer must not fail for that, so what is
// allocated under this lock is not reported.
class provider_mutex {
 public:
  void lock() {
    mutex_.lock();
    if (__lsan_disable != nullptr) __lsan_disable();
  }

  bool try_lock() noexcept {
    if (!mutex_.try_lock()) return false;
    if (__lsan_disable != nullptr) __lsan_disable();
    return true;
  }

  void unlock() noexcept {
    if (__lsan_enable != nullptr) __lsan_enable();
    mutex_.unlock();
  }

 private:
  std::mutex mutex_;
};

}  // namespace corbel::rt::comm
