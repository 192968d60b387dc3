// Credit goes back a quarter of a window at a time, so a sender that waits is always owed a message.
#include "rt/comm/call/credit.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "rt/comm/call/wire.hpp"
#include "rt/comm/network.hpp"

namespace corbel::rt::comm {
namespace {

// What a queued call takes besides its message.
constexpr std::int64_t bytes_for_each_call = 384;
// The windows of all senders together, as far as that leaves each a useful one.
constexpr std::int64_t bytes_for_all_windows = std::int64_t{16} << 20U;

struct applicant {
  std::int64_t charge;
  task::waiter admitted;
  applicant* next = nullptr;
};

// The counts publish nothing, so they are relaxed. An applicant looks at `spent` under the lock, and whoever lowers it
// takes the lock afterwards, so one of the two admits the applicant.
struct account {
  std::atomic<std::int64_t> spent{0};  // at the peer, as far as this locale knows
  std::atomic<std::int64_t> owed{0};   // to the peer
  applicant* first = nullptr;
  applicant* last = nullptr;
};

constinit std::int64_t window_bytes = 0;
constinit account* accounts = nullptr;
constinit std::mutex applicants_mutex;

std::int64_t charge_for(std::size_t message_bytes) noexcept {
  return bytes_for_each_call +
         static_cast<std::int64_t>(std::min(message_bytes, static_cast<std::size_t>(window_bytes)));
}

bool try_spend(account& with, std::int64_t charge) noexcept {
  for (std::int64_t spent = with.spent.load(std::memory_order_relaxed); spent < window_bytes;) {
    if (with.spent.compare_exchange_weak(spent, spent + charge, std::memory_order_relaxed)) return true;
  }
  return false;
}

}  // namespace

void open_credit() {
  window_bytes = std::clamp<std::int64_t>(bytes_for_all_windows / process.locales, 8 << 10, 1 << 20);
  accounts = new account[static_cast<std::size_t>(process.locales)];
}

void take_credit(int peer, std::size_t message_bytes, telemetry::site_id site) noexcept {
  account& with = accounts[peer];
  const std::int64_t charge = charge_for(message_bytes);
  if (try_spend(with, charge)) [[likely]]
    return;
  applicant self{charge, {"another locale to start the tasks that it was sent", site}};
  {
    const std::lock_guard hold(applicants_mutex);
    if (try_spend(with, charge)) return;
    (with.first == nullptr ? with.first : with.last->next) = &self;
    with.last = &self;
  }
  self.admitted.wait();
}

void return_credit(int peer, std::size_t message_bytes) noexcept {
  account& with = accounts[peer];
  const std::int64_t charge = charge_for(message_bytes);
  if (with.owed.fetch_add(charge, std::memory_order_relaxed) + charge < window_bytes / 4) [[likely]]
    return;
  const std::int64_t credit = with.owed.exchange(0, std::memory_order_relaxed);
  if (credit != 0) net().out.post(call_envelope(peer, call_verb::credit), std::array{bytes_of(credit)});
}

void handle_credit(const message& arrived) {
  const auto credit = byte_reader(arrived.payload).value<std::int64_t>();
  if (credit <= 0 || credit > INT32_MAX) throw failure(CORBEL_BAD_ARGUMENT, "it returns an impossible credit");
  account& with = accounts[arrived.from()];
  with.spent.fetch_sub(credit, std::memory_order_relaxed);
  const std::lock_guard hold(applicants_mutex);
  while (with.first != nullptr && try_spend(with, with.first->charge)) {
    std::exchange(with.first, with.first->next)->admitted.signal();
  }
}

}  // namespace corbel::rt::comm
