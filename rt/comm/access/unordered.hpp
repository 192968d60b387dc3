// Each task's unordered operations.
#pragma once

#include "rt/comm/access/flight.hpp"

namespace corbel::rt::comm {

// Made at a task's first unordered operation, and settled at its end.
struct unordered_operations {
  flight open{flight::buffers::copied};
  // The last operation since the fence that has a result, whether or not it is stored already.
  const char* unfenced_call = nullptr;
  telemetry::site_id unfenced_site = telemetry::unknown_site;

  void note_result(const char* call, telemetry::site_id site) noexcept {
    unfenced_call = call;
    unfenced_site = site;
  }
};

// The calling task's. Null if it has had none, and in a handler, which has no task of its own.
unordered_operations* find_unordered() noexcept;
// Makes them if need be. Not for a handler.
unordered_operations& own_unordered();

// The fence at the end of a task that belongs to no scope, for whoever passes on its status. `status` is the body's.
corbel_status settle_unordered(corbel_status status) noexcept;

}  // namespace corbel::rt::comm
