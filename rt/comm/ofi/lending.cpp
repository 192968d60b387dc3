// A NIC goes on using the pages that it has pinned, so a piece that was purged while registered would be two memories.
#include "rt/comm/ofi/lending.hpp"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <new>
#include <set>

#include "rt/comm/ofi/pieces.hpp"
#include "rt/mem/segment.hpp"

namespace corbel::rt::comm {
namespace {

// A borrower that is stopped must not stop the owner. After this time the purge is given up, which is always safe.
constexpr std::chrono::seconds patience_for_recall{2};

// Registered for as long as it is in the table. Loans are counted only where the provider pins.
struct lent_piece final : completion {
  void ended(const char* fault) noexcept override;
  [[nodiscard]] bool is_back() const noexcept { return own_uses == 0 && loans.empty(); }

  registration region;
  std::map<int, std::uint64_t> loans;  // by borrower; none is zero
  std::uint64_t own_uses = 0;
};

using piece_table = std::map<piece_name, lent_piece>;

// The lock comes before the transport's. It is held from a piece's deregistration to the end of the purge.
struct lending_state {
  std::mutex mutex;
  std::condition_variable changed;
  piece_table registered;
  std::multiset<piece_name> recalled;  // once for each purge that waits for it
  std::set<int> overdue;               // borrowers that let a recall run out, and have given nothing back since
  bool open = false;
};

lending_state& lending = *new lending_state;

void lent_piece::ended(const char* /*fault*/) noexcept {
  const std::lock_guard hold(lending.mutex);
  if (--own_uses == 0 && !lending.recalled.empty()) lending.changed.notify_all();
}

// Null unless the loan is granted.
lent_piece* grant_piece(piece_name name, piece_loan& loan) {
  const mem::segment* const home =
      name.segment < mem::max_segments ? mem::segment_by_id(static_cast<std::uint32_t>(name.segment)) : nullptr;
  if (home == nullptr || name.index > piece_at(home->id, home->bytes - 1).index) return nullptr;
  loan.segment_bytes = home->bytes;
  if (lending.recalled.contains(name)) {
    loan.verdict = piece_loan::later;
    return nullptr;
  }
  lent_piece& piece = lending.registered[name];
  if (piece.region.handle == nullptr) {
    const std::uint64_t start = name.index << piece_bits();
    try {
      const std::span memory(home->base + start, std::min<std::uint64_t>(home->bytes - start, rest_of_piece(start)));
      piece.region = fabric().register_memory(memory, memory_use::heap);
    } catch (...) {
      lending.registered.erase(name);
      throw;
    }
  }
  loan = {piece_loan::granted, home->bytes, piece.region.key, piece.region.address};
  return &piece;
}

// The pieces that a purge touches. Some may be registered while it waits, so they are looked up afresh each time.
struct purged_range {
  piece_name first;
  piece_name last;

  [[nodiscard]] auto pieces() const {
    return std::ranges::subrange(lending.registered.lower_bound(first), lending.registered.upper_bound(last));
  }
  [[nodiscard]] bool is_back() const {
    return std::ranges::all_of(pieces(), [](const auto& each) { return each.second.is_back(); });
  }
  [[nodiscard]] std::set<int> borrowers() const {
    std::set<int> all;
    for (const auto& [name, piece] : pieces()) {
      for (const auto& [borrower, count] : piece.loans) all.insert(borrower);
    }
    return all;
  }
};

// It does not poll: a handler might allocate, and this runs inside the allocator. The progress thread takes the
// answers.
bool recall_range(const purged_range& range, std::unique_lock<std::mutex>& hold) {
  if (range.is_back()) return true;
  if (std::ranges::any_of(range.borrowers(), [](int each) { return lending.overdue.contains(each); })) return false;
  // All or none, if memory is short.
  std::multiset<piece_name> names;
  for (piece_name name = range.first; name <= range.last; ++name.index) names.insert(name);
  lending.recalled.merge(names);
  for (const auto& [name, piece] : range.pieces()) {
    for (const auto& [borrower, count] : piece.loans) {
      net().out.post(about_a_piece(borrower, fabric_verb::recall), std::array{bytes_of(name)});
    }
  }
  lending.changed.wait_for(hold, patience_for_recall, [&] { return !lending.open || range.is_back(); });
  for (piece_name name = range.first; name <= range.last; ++name.index) {
    lending.recalled.erase(lending.recalled.find(name));
  }
  lending.overdue.merge(range.borrowers());
  return range.is_back();
}

bool purge_unpinned(void* start, std::size_t bytes, mem::discarder discard) noexcept {
  if (is_forked()) return false;
  const mem::segment* const home = mem::segment_of(start);
  const auto offset = static_cast<std::uint64_t>(static_cast<std::byte*>(start) - home->base);
  const purged_range range{piece_at(home->id, offset), piece_at(home->id, offset + bytes - 1)};

  std::unique_lock hold(lending.mutex);
  try {
    if (!lending.open || !recall_range(range, hold)) return false;
  } catch (const std::bad_alloc&) {
    return false;
  }
  while (!range.pieces().empty()) {
    const auto next = range.pieces().begin();
    if (!fabric().deregister(next->second.region)) return false;
    lending.registered.erase(next);
  }
  return discard(start, bytes);
}

}  // namespace

piece_loan lend_piece(piece_name name, int borrower) {
  const std::lock_guard hold(lending.mutex);
  piece_loan loan;
  lent_piece* const piece = grant_piece(name, loan);
  if (piece != nullptr && fabric().rules().pins) ++piece->loans[borrower];
  return loan;
}

void take_back_piece(piece_name name, int borrower, std::uint64_t loans) {
  const std::lock_guard hold(lending.mutex);
  const auto found = lending.registered.find(name);
  if (found == lending.registered.end() || !found->second.loans.contains(borrower) ||
      found->second.loans[borrower] < loans) {
    throw failure(CORBEL_BAD_ARGUMENT, "it gives back a key that was not lent");
  }
  if ((found->second.loans[borrower] -= loans) == 0) found->second.loans.erase(borrower);
  lending.overdue.erase(borrower);
  lending.changed.notify_all();
}

own_loan use_own_piece(piece_name name) {
  const std::lock_guard hold(lending.mutex);
  own_loan own;
  if (lent_piece* const piece = grant_piece(name, own.loan)) {
    own.descriptor = piece->region.descriptor;
    if (fabric().rules().pins) {
      ++piece->own_uses;
      own.release = piece;
    }
  }
  return own;
}

void start_lending() noexcept {
  const std::lock_guard hold(lending.mutex);
  lending.open = true;
  if (fabric().rules().pins) mem::guard_discards(purge_unpinned);
}

// The guard stays, and refuses: the pieces are pinned until the transport has closed, and then the heap ends too.
void stop_lending() noexcept {
  const std::lock_guard hold(lending.mutex);
  lending.open = false;
  lending.changed.notify_all();
}

}  // namespace corbel::rt::comm
