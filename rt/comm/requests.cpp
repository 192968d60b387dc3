// Opening, answering and closing requests.
#include "rt/comm/requests.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <mutex>
#include <new>
#include <utility>

#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/comm/network.hpp"
#include "rt/task/worker.hpp"

namespace corbel::rt::comm {
namespace {

// In a ticket's index.
constexpr std::uint32_t own_slot_bit = 1U << 31U;

// The generation, and one more than the peer.
constexpr std::uint64_t state_of(int peer, ticket request) noexcept {
  return (request >> 32U << 32U) | (static_cast<std::uint32_t>(peer) + 1);
}

constexpr std::string_view no_room_for_error = "there is no memory to pass an error on";

error_ptr own_error(corbel_status status, std::string_view what, std::string_view advice = {}) noexcept {
  return insist(no_room_for_error,
                [&] { return std::make_unique<error>(status, process.locale, std::string(what).append(advice), ""); });
}

}  // namespace

ticket request_table::open(int peer, awaited& requester) {
  const task::worker* const self = task::this_worker;
  if (self != nullptr && !self->is_guest() && self->index < std::ssize(by_worker_)) {
    const auto index = static_cast<std::uint32_t>(self->index);
    own_slot& own = by_worker_[index];
    // Acquire: whoever closed it has read the requester.
    if (own.state.load(std::memory_order_acquire) == 0) {
      const ticket opened = ticket{++own.generation} << 32U | own_slot_bit | index;
      own.requester.store(&requester, std::memory_order_relaxed);
      sanitizer::release(&own);
      // Release: publishes the requester.
      own.state.store(state_of(peer, opened), std::memory_order_release);
      return opened;
    }
  }
  const std::lock_guard hold(lock_);
  sanitizer::acquire(this);
  const std::uint32_t index = first_free_;
  if (index == slots_.size()) slots_.push_back({.peer_or_next = index + 1});
  slot& taken = slots_[index];
  taken.requester = &requester;
  first_free_ = std::exchange(taken.peer_or_next, static_cast<std::uint32_t>(peer));
  sanitizer::release(this);
  return ticket{taken.generation} << 32U | index;
}

awaited* request_table::close_own(int peer, ticket request) noexcept {
  const std::uint32_t index = static_cast<std::uint32_t>(request) - own_slot_bit;
  if (index >= by_worker_.size()) return nullptr;
  own_slot& own = by_worker_[index];
  std::uint64_t expected = state_of(peer, request);
  // Acquire and release: see `open`. The exchange shows that the requester was still this request's.
  if (own.state.load(std::memory_order_acquire) != expected) return nullptr;
  awaited* const requester = own.requester.load(std::memory_order_relaxed);
  sanitizer::acquire(&own);
  return own.state.compare_exchange_strong(expected, 0, std::memory_order_release) ? requester : nullptr;
}

awaited* request_table::close(int peer, ticket request) noexcept {
  const auto index = static_cast<std::uint32_t>(request);
  if (index >= own_slot_bit) return close_own(peer, request);
  const std::lock_guard hold(lock_);
  sanitizer::acquire(this);
  if (index >= slots_.size()) return nullptr;
  slot& found = slots_[index];
  if (found.requester == nullptr || found.generation != request >> 32U ||
      found.peer_or_next != static_cast<std::uint32_t>(peer)) {
    return nullptr;
  }
  // Never zero, so that no ticket is.
  found.generation = std::max(found.generation + 1, 1U);
  found.peer_or_next = std::exchange(first_free_, index);
  return std::exchange(found.requester, nullptr);
}

bool request_table::any_open() noexcept {
  if (std::ranges::any_of(by_worker_, [](const own_slot& each) { return each.state != 0; })) return true;
  const std::lock_guard hold(lock_);
  return std::ranges::any_of(slots_, [](const slot& each) { return each.requester != nullptr; });
}

std::vector<request_table::open_request> request_table::list_open() {
  std::vector<open_request> found;
  for (std::uint32_t index = 0; index < by_worker_.size(); ++index) {
    // Acquire: see `open`.
    const std::uint64_t state = by_worker_[index].state.load(std::memory_order_acquire);
    if (state == 0) continue;
    found.push_back({static_cast<int>(static_cast<std::uint32_t>(state) - 1),
                     (state >> 32U << 32U) | own_slot_bit | index,
                     by_worker_[index].requester.load(std::memory_order_relaxed)});
  }
  // A few at a time, and with no allocation under the lock, so that no handler is kept waiting.
  constexpr std::size_t at_once = 1024;
  for (std::size_t index = 0;;) {
    if (found.capacity() < found.size() + at_once) found.reserve(2 * found.size() + at_once);
    if (!lock_.try_lock_for_a_while()) return found;
    const std::lock_guard hold(lock_, std::adopt_lock);
    for (const std::size_t end = std::min(index + at_once, slots_.size()); index < end; ++index) {
      const slot& each = slots_[index];
      if (each.requester == nullptr) continue;
      found.push_back({static_cast<int>(each.peer_or_next), ticket{each.generation} << 32U | index, each.requester});
    }
    if (index == slots_.size()) return found;
  }
}

simple_request::simple_request(envelope to, pieces payload, std::span<std::byte> answer, const char* what,
                               telemetry::site_id site) noexcept
    : answer_(answer), done_(what, site) {
  waiter_of_answer = &done_;
  to.request = insist("there is no memory to send a request", [&] { return net().requests.open(to.peer, *this); });
  net().out.send(to, payload, site);
}

void simple_request::wait() {
  done_.wait();
  if (failed_) throw failure(failed_->status(), std::string(failed_->message()));
}

void simple_request::answered(error_ptr failed, std::string_view data) noexcept {
  if (!failed && data.size() != answer_.size()) {
    failed = own_error(CORBEL_SYSTEM_ERROR, "an answer has the wrong size");
  }
  if (!failed) data.copy(reinterpret_cast<char*>(answer_.data()), data.size());
  failed_ = std::move(failed);
  done_.signal();
}

void answer(const message_header& request, pieces data, std::shared_ptr<const void> owner) noexcept {
  assert(data.size() < outbox::max_pieces);
  const corbel_status status = CORBEL_OK;
  std::array<std::string_view, outbox::max_pieces> payload{bytes_of(status)};
  std::ranges::copy(data, payload.begin() + 1);
  net().out.post({static_cast<int>(request.from), message_kind::answer, 0, request.request},
                 pieces(payload).first(1 + data.size()), std::move(owner));
}

void answer(const message_header& request, std::string_view data) noexcept {
  static constexpr corbel_status status = CORBEL_OK;
  net().out.post({static_cast<int>(request.from), message_kind::answer, 0, request.request},
                 std::array{bytes_of(status), data});
}

void refuse(const message_header& request, const error& why) noexcept {
  const std::string encoded = insist(no_room_for_error, [&] { return encode_error(why); });
  net().out.post({static_cast<int>(request.from), message_kind::answer, 0, request.request},
                 std::array{std::string_view(encoded)});
}

void handle_answer(const message& arrived) {
  awaited* const requester = net().requests.close(arrived.from(), arrived.header.request);
  if (requester == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "it answers no open request");
  error_ptr failed;
  byte_reader reader(arrived.payload);
  try {
    if (arrived.too_large) throw std::bad_alloc();
    if (reader.value<corbel_status>() != CORBEL_OK) failed = decode_error(arrived.payload);
  } catch (...) {
    failed = current_error();
  }
  requester->answered(std::move(failed), reader.rest());
}

std::string encode_error(const error& what) {
  return byte_writer().value(what.status()).value(what.view().locale).text(what.message()).text(what.payload()).take();
}

error_ptr decode_error(std::string_view bytes) {
  byte_reader reader(bytes);
  const auto status = reader.value<corbel_status>();
  const auto locale = reader.value<int>();
  const std::string_view text = reader.text();
  return std::make_unique<error>(status, locale, text, reader.text());
}

error_ptr current_error() noexcept {
  try {
    throw;
  } catch (const failure& caught) {
    return own_error(caught.status(), caught.what());
  } catch (const std::bad_alloc&) {
    return own_error(CORBEL_NO_MEMORY, "out of memory for a message", advice_on_limits());
  } catch (const std::exception& caught) {
    return own_error(CORBEL_SYSTEM_ERROR, caught.what());
  }
}

}  // namespace corbel::rt::comm
