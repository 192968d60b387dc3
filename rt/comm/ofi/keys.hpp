// The borrower's side of pieces: the keys that this locale holds to other locales' heaps.
#pragma once

#include <corbel/abi/comm.h>

#include "rt/comm/ofi/pieces.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

// A loan, for the length of one operation, which must tell `release` of its end.
struct key_in_use {
  piece_loan loan;
  completion* release = nullptr;  // null if there is nothing to release
};

// For the piece that holds `at`, on any locale. May block the task. Throws a failure if the owner cannot register it.
key_in_use use_key(corbel_gptr at, telemetry::site_id site);

// Gives the key back as soon as no operation uses it.
void key_recalled(int owner, piece_name name) noexcept;

}  // namespace corbel::rt::comm
