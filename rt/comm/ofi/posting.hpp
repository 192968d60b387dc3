// Handing one transfer or atomic to the provider.
#pragma once

#include <sys/types.h>

#include "rt/comm/ofi/endpoint.hpp"
#include "rt/comm/ofi/slots.hpp"

namespace corbel::rt::comm {

// Fills in the slot, whose buffer has `buffer_descriptor`, and returns libfabric's result.
ssize_t post_operation(const fabric_endpoint& net, fi_addr_t peer, const fabric_operation& what, slot& own,
                       void* buffer_descriptor) noexcept;

// For an unconfirmed write that has completed: the read with which it ends. Returns libfabric's result.
ssize_t post_confirmation(const fabric_endpoint& net, fi_addr_t peer, slot& own, void* buffer_descriptor) noexcept;

}  // namespace corbel::rt::comm
