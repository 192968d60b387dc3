// Operations that go on after their call has returned: handles and the fence. <corbel/abi/comm.h> has the contracts.
#pragma once

#include <corbel/abi/comm.h>

#include <concepts>
#include <corbel/error.hpp>
#include <utility>

namespace corbel {
inline namespace v1 {

// An operation that is under way. Its destructor waits for it, so declare it after the buffers that it uses. A failure
// that only the destructor learns of is thrown by the task's next `fence`, or at its end.
class [[nodiscard]] transfer {
 public:
  // One that is complete.
  constexpr transfer() noexcept = default;
  constexpr explicit transfer(corbel_transfer from_c) noexcept : handle_(from_c) {}

  transfer(transfer&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  transfer& operator=(transfer&& other) noexcept {
    transfer replaced(std::move(other));
    std::swap(handle_, replaced.handle_);
    return *this;
  }
  ~transfer() {
    if (handle_ != nullptr) corbel_transfer_drop(handle_);
  }

  // Both throw the operation's failure, once. `test` never blocks, and is true if the operation is complete.
  void wait() {
    if (handle_ != nullptr) detail::check(corbel_transfer_wait(std::exchange(handle_, nullptr)));
  }
  [[nodiscard]] bool test() {
    if (handle_ != nullptr && corbel_transfer_test(handle_) == 0) return false;
    wait();
    return true;
  }

 private:
  corbel_transfer handle_ = nullptr;
};

// As a call's first argument, it makes the call return a `transfer`.
struct nonblocking_t {
  explicit nonblocking_t() = default;
};
inline constexpr nonblocking_t nonblocking{};

// As a call's first argument, it leaves the operation to the task's next `fence`.
struct unordered_t {
  explicit unordered_t() = default;
};
inline constexpr unordered_t unordered{};

// Completes the calling task's unordered operations, and throws the first of their failures.
inline void fence() { detail::check(corbel_fence()); }

namespace detail {

struct blocking_t {
  explicit blocking_t() = default;
};

template <class How>
concept completion =
    std::same_as<How, blocking_t> || std::same_as<How, nonblocking_t> || std::same_as<How, unordered_t>;

// `call` takes the C ABI's `how`.
template <class Call>
void start(blocking_t /*how*/, Call call) {
  check(call(CORBEL_BLOCKING));
}
template <class Call>
void start(unordered_t /*how*/, Call call) {
  check(call(CORBEL_UNORDERED));
}
template <class Call>
transfer start(nonblocking_t /*how*/, Call call) {
  corbel_transfer handle = nullptr;
  check(call(&handle));
  return transfer(handle);
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
