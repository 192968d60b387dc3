// The caller's end of a call to one locale, which may be its own.
#pragma once

#include <corbel/abi/remote.h>

#include "rt/comm/call/body.hpp"
#include "rt/comm/call/remote.hpp"

namespace corbel::rt::comm {

// Who gets the reply. The function may be null.
struct receiver {
  corbel_receive_fn function;
  void* context;
};

// Both take a call that has been checked, and throw a failure if nothing was sent.
corbel_status call_and_wait(run_as role, int locale, const call& what, receiver reply_to);
corbel_status call_in_scope(corbel_scope* scope, int locale, const call& what, receiver reply_to);

}  // namespace corbel::rt::comm
