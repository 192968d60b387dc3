// A libfabric.so.1 that stands in front of the real one and makes tcp as strict as RDMA hardware. tcp ignores
// descriptors, contexts and limits, so this checks them, and aborts with the rule that was broken.
//
// CORBEL_TEST_FABRIC lists the rules, with commas between them:
//
//   local virt allocated prov_key endpoint rma_event raw mmu_notify   the mr_mode bit of that name
//   context context2 prefix async_iov rx_cq_data buffered             the mode bit of that name
//   small          short queues, a small inject size, and transfers little longer than a packet
//   tiny           messages shorter than a packet
//   no_inject      an inject size of zero
//   no_wait        no wait descriptor
//   disorder       completions come in reverse, and every seventh post must be tried again
//   early          a write completes at once, and lands only before the next read from its peer; verbs always has this
//   lossy          every message fails
//   vanish         the third injected message is lost, and nothing says so
//   secret         the other rules are enforced, but not announced
//   memlock        at most 12 MiB can be registered
//   no_float_max   atomics are advertised, but one is missing
//   cxi efa verbs  that provider exists; with "broken_" before it, it is offered but does not open
//
// CORBEL_TEST_REAL_FABRIC is the path of the real library, if that is not the one that the build found.
// It serves one endpoint at a time, whose calls do not overlap.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mock {

bool has(std::string_view rule);

void require(bool kept, const char* rule);

struct limits {
  std::size_t prefix, inject, longest, transmits, receives;
};
// As last offered.
extern limits offered;
extern bool writes_complete_early;

// Gives an object a table of its own, which starts as a copy of the real one.
template <class Table>
Table& take_over(Table*& table, Table& real, Table& own) {
  real = own = *table;
  table = &own;
  return own;
}

void watch_regions(fid_domain& domain);
void watch_completions(fid_cq& queue);
void watch_traffic(fid_ep& endpoint);

// Checks a local buffer's descriptor. Returns a count of the operations that use its region, or null if it needs none.
int* check_local(const void* buffer, std::size_t bytes, void* descriptor, std::uint64_t access);

// What the real provider calls this address.
std::uint64_t real_address(std::uint64_t address, std::uint64_t key);

}  // namespace mock
