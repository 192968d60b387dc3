// Each operation ends only when it has taken effect at both ends, so none depends on the order of others.
#include "rt/comm/ofi/posting.hpp"

#include <rdma/fi_rma.h>

#include <cassert>
#include <cstring>

#include "rt/comm/ofi/atomic_forms.hpp"

namespace corbel::rt::comm {
namespace {

ssize_t post_transfer(const fabric_endpoint& net, fi_addr_t peer, const fabric_operation& what, slot& own,
                      void* buffer_descriptor) noexcept {
  iovec local{what.local, what.bytes};
  void* descriptor = what.descriptor;
  if (net.rules.registers_local && descriptor == nullptr) {
    assert(what.bytes <= max_bounced_bytes);
    local.iov_base = own.buffer;
    descriptor = buffer_descriptor;
    if (what.writes) {
      std::memcpy(own.buffer, what.local, what.bytes);
    } else {
      own.result = what.local;
      own.result_bytes = what.bytes;
    }
  }
  const fi_rma_iov remote{what.address, what.bytes, what.key};
  const fi_msg_rma request{&local, &descriptor, 1, peer, &remote, 1, &own, 0};
  if (!what.writes) return fi_readmsg(net.endpoint.get(), &request, FI_COMPLETION);
  // By default a write completes when it has left, which says nothing of its arrival.
  if (!net.confirms_writes) return fi_writemsg(net.endpoint.get(), &request, FI_COMPLETION | FI_DELIVERY_COMPLETE);
  own.holds = slot::unconfirmed_write;
  own.last_byte = {what.address + what.bytes - 1, 1, what.key};
  return fi_writemsg(net.endpoint.get(), &request, FI_COMPLETION);
}

// Always in the form that fetches. That costs no more than a confirmed delivery, and more NICs have it.
ssize_t post_atomic(const fabric_endpoint& net, fi_addr_t peer, const fabric_operation& what, slot& own,
                    void* descriptor) noexcept {
  const atomic_request& asked = *what.atomic;
  const std::size_t bytes = size_of(asked.type);
  std::byte* const result = own.buffer;
  std::byte* const operand = result + sizeof(std::uint64_t);
  std::byte* const expected = operand + sizeof(std::uint64_t);
  own.result = asked.before;
  own.result_bytes = bytes;
  if (asked.op != CORBEL_LOAD) std::memcpy(operand, asked.operand, bytes);

  const atomic_form form = form_of(asked.type, asked.op);
  if (asked.op != CORBEL_COMPARE_SWAP) {
    return fi_fetch_atomic(net.endpoint.get(), operand, 1, descriptor, result, descriptor, peer, what.address, what.key,
                           form.type, form.op, &own);
  }
  std::memcpy(expected, asked.expected, bytes);
  return fi_compare_atomic(net.endpoint.get(), operand, 1, descriptor, expected, descriptor, result, descriptor, peer,
                           what.address, what.key, form.type, form.op, &own);
}

}  // namespace

ssize_t post_operation(const fabric_endpoint& net, fi_addr_t peer, const fabric_operation& what, slot& own,
                       void* buffer_descriptor) noexcept {
  own.holds = slot::operation;
  own.told = what.told;
  own.result = nullptr;
  return (what.atomic != nullptr ? post_atomic : post_transfer)(net, peer, what, own, buffer_descriptor);
}

ssize_t post_confirmation(const fabric_endpoint& net, fi_addr_t peer, slot& own, void* buffer_descriptor) noexcept {
  own.holds = slot::operation;
  const iovec local{own.buffer, 1};
  const fi_msg_rma request{&local, &buffer_descriptor, 1, peer, &own.last_byte, 1, &own, 0};
  return fi_readmsg(net.endpoint.get(), &request, FI_COMPLETION);
}

}  // namespace corbel::rt::comm
