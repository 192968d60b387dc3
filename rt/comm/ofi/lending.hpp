// The owner's side of pieces: registering them on demand, and getting them back before their pages are purged.
#pragma once

#include <cstdint>

#include "rt/comm/ofi/pieces.hpp"

namespace corbel::rt::comm {

// Throws a failure if the piece cannot be registered.
piece_loan lend_piece(piece_name name, int borrower);

// Throws a failure if the borrower does not have that many loans.
void take_back_piece(piece_name name, int borrower, std::uint64_t loans);

// A loan to this locale, for the length of one operation, which must tell `release` of its end.
struct own_loan {
  piece_loan loan;
  void* descriptor = nullptr;
  completion* release = nullptr;  // null if there is nothing to release
};

// Throws a failure if the piece cannot be registered.
own_loan use_own_piece(piece_name name);

// Between these, the heap asks before it purges.
void start_lending() noexcept;
void stop_lending() noexcept;

}  // namespace corbel::rt::comm
