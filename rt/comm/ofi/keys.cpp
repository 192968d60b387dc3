// A key is borrowed at its first use, and kept until its owner recalls it.
#include "rt/comm/ofi/keys.hpp"

#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "rt/comm/address.hpp"
#include "rt/comm/ofi/lending.hpp"

namespace corbel::rt::comm {
namespace {

using key_name = std::pair<int, piece_name>;

// A task that still waits for the loan counts as a user. Several may each ask, and so get a loan each, of the same key.
// It is deleted when it has no user and is either recalled or without a loan.
struct held_key final : completion {
  explicit held_key(key_name whose) noexcept : name(std::move(whose)) {}
  void ended(const char* fault) noexcept override;

  key_name name;
  piece_loan loan;
  std::uint64_t loans = 0;
  std::uint64_t users = 0;
  bool recalled = false;  // and so no longer in the table
};

struct key_table {
  std::mutex mutex;
  std::map<key_name, held_key*> by_name;
};

key_table& held_keys = *new key_table;

void held_key::ended(const char* /*fault*/) noexcept {
  {
    const std::lock_guard hold(held_keys.mutex);
    if (--users != 0 || (!recalled && loans != 0)) return;
    if (!recalled) held_keys.by_name.erase(name);
  }
  if (loans != 0) {
    net().out.post(about_a_piece(name.first, fabric_verb::give_back),
                   std::array{bytes_of(name.second), bytes_of(loans)});
  }
  delete this;
}

piece_loan ask_owner(const key_name& name, telemetry::site_id site) {
  piece_loan told;
  simple_request(about_a_piece(name.first, fabric_verb::borrow), std::array{bytes_of(name.second)},
                 std::as_writable_bytes(std::span(&told, 1)), "the key to another locale's memory", site)
      .wait();
  return told;
}

key_in_use try_key(const key_name& name, telemetry::site_id site) {
  if (name.first == process.locale) {
    const own_loan own = use_own_piece(name.second);
    return {own.loan, own.release};
  }
  std::unique_lock hold(held_keys.mutex);
  auto found = held_keys.by_name.find(name);
  if (found == held_keys.by_name.end()) {
    auto fresh = std::make_unique<held_key>(name);
    found = held_keys.by_name.emplace(name, fresh.get()).first;
    std::ignore = fresh.release();
  }
  held_key& key = *found->second;
  if (key.loans != 0 && !fabric().rules().pins) return {key.loan};
  ++key.users;
  if (key.loans != 0) return {key.loan, &key};
  hold.unlock();

  piece_loan told;
  try {
    told = ask_owner(name, site);
  } catch (...) {
    key.ended(nullptr);
    throw;
  }
  if (told.verdict != piece_loan::granted) {
    key.ended(nullptr);
    return {told};
  }
  hold.lock();
  key.loan = told;
  ++key.loans;
  return {told, &key};
}

}  // namespace

key_in_use use_key(corbel_gptr at, telemetry::site_id site) {
  const key_name name(static_cast<int>(locale_of(at)), piece_at(segment_id_of(at), place_of(at)));
  // A recall takes a round trip, unless a borrower is stopped.
  for (std::chrono::microseconds pause(20);; pause = std::min(2 * pause, std::chrono::microseconds(20'000))) {
    const key_in_use got = try_key(name, site);
    if (got.loan.verdict != piece_loan::later) return got;
    task::sleep_until(clock::now() + pause);
  }
}

void key_recalled(int owner, piece_name name) noexcept {
  std::unique_lock hold(held_keys.mutex);
  const auto found = held_keys.by_name.find({owner, name});
  if (found == held_keys.by_name.end()) return;
  held_key& key = *found->second;
  held_keys.by_name.erase(found);
  key.recalled = true;
  // As one more user, so that the last to end gives it back, whoever that is.
  ++key.users;
  hold.unlock();
  key.ended(nullptr);
}

}  // namespace corbel::rt::comm
