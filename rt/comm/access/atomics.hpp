// Atomics on any locale's memory. The contracts are in <corbel/abi/atomic.h>.
#pragma once

#include <corbel/abi/atomic.h>

#include "rt/comm/access/atomic_word.hpp"
#include "rt/comm/ofi/transfers.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

// Checks all of `what`. `array` is the site whose name is the array's, or unknown_site.
corbel_status atomic(const atomic_request& what, corbel_transfer* how, telemetry::site_id site,
                     telemetry::site_id array) noexcept;

}  // namespace corbel::rt::comm
