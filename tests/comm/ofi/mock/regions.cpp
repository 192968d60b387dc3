// The mock's memory regions.
#include <rdma/fi_errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <set>

#include "tests/comm/ofi/mock/mock.hpp"

namespace mock {
namespace {

constexpr std::size_t largest_pinned_region = std::size_t{8} << 20U;
constexpr std::size_t locked_memory_limit = std::size_t{12} << 20U;
constexpr std::uint64_t remote_access = FI_REMOTE_READ | FI_REMOTE_WRITE;

// The mock picks every key, and puts the region's address in it: that is how the other end undoes a virtual address.
// No key is used twice, so the real provider refuses a stale one.
constexpr unsigned serial_bits = 28;
constexpr unsigned address_shift = 12;

struct region {
  fid_mr shown;  // first
  fid_mr* real;
  char* start;
  std::size_t bytes;
  std::uint64_t access;
  bool bound = false;
  bool enabled = false;
  int operations = 0;
};

fi_ops_mr real_regions, own_regions;
std::set<const void*>& live_regions = *new std::set<const void*>;
std::size_t registered_bytes = 0;
std::uint64_t regions_made = 0;

region& region_of(fid* handle) {
  require(live_regions.contains(handle), "a region is open when it is used");
  return *reinterpret_cast<region*>(handle);
}

// Pinning is imitated on a sample of the pages: each is made resident, and must still be when the region closes.
template <class Action>
void for_pinned_pages(const region& pinned, Action act) {
  if (!has("allocated") || (pinned.access & remote_access) == 0) return;
  for (std::size_t at = 0; at < pinned.bytes; at += 64 * 1024) act(pinned.start + at);
}

int close_region(fid* handle) {
  region& closing = region_of(handle);
  require(closing.operations == 0, "a region stays open until its operations have completed");
  for_pinned_pages(closing, [](char* page) {
    unsigned char resident = 0;
    require(::mincore(page, 1, &resident) == 0 && (resident & 1U) != 0, "pinned pages are not purged");
  });
  const int result = fi_close(&closing.real->fid);
  registered_bytes -= closing.bytes;
  live_regions.erase(handle);
  delete &closing;
  return result;
}

int bind_region(fid* handle, fid* to, std::uint64_t flags) {
  require(has("endpoint") && to->fclass == FI_CLASS_EP && flags == 0, "a region is bound only under FI_MR_ENDPOINT");
  region_of(handle).bound = true;
  return 0;
}

void enable(region& ready) {
  ready.enabled = true;
  ready.shown.key = ready.real->key;
  ready.shown.mem_desc = &ready;
}

int control_region(fid* handle, int command, void* /*argument*/) {
  require(command == FI_ENABLE && region_of(handle).bound, "a region is bound before it is enabled");
  enable(region_of(handle));
  return 0;
}

int register_region(fid* domain, const void* buffer, std::size_t bytes, std::uint64_t access, std::uint64_t offset,
                    std::uint64_t /*requested_key*/, std::uint64_t flags, fid_mr** made, void* context) {
  require(bytes != 0 && offset == 0, "a region has bytes, and no offset");
  require(!has("allocated") || bytes <= largest_pinned_region, "a sparse segment is not pinned whole");
  if (has("memlock") && registered_bytes + bytes > locked_memory_limit) return -FI_ENOMEM;
  const auto address = reinterpret_cast<std::uintptr_t>(buffer);
  require((access & remote_access) == 0 || address % (1U << address_shift) == 0, "what peers use starts at a page");
  const std::uint64_t key = address >> address_shift << serial_bits | ++regions_made;
  fid_mr* real = nullptr;
  if (const int result = real_regions.reg(domain, buffer, bytes, access, 0, key, flags, &real, context)) return result;

  static fi_ops operations = [] {
    fi_ops table{};
    table.size = sizeof table;
    table.close = close_region;
    table.bind = bind_region;
    table.control = control_region;
    return table;
  }();
  const region described{{{FI_CLASS_MR, context, &operations}, nullptr, FI_KEY_NOTAVAIL},
                         real,
                         static_cast<char*>(const_cast<void*>(buffer)),
                         bytes,
                         access};
  auto* const fresh = new region(described);
  if (!has("endpoint")) enable(*fresh);
  for_pinned_pages(*fresh, [](char* page) {
    constexpr int madv_populate_write = 23;
    require(::madvise(page, 1, madv_populate_write) == 0, "pinned memory is mapped and writable");
  });
  registered_bytes += bytes;
  live_regions.insert(fresh);
  *made = &fresh->shown;
  return 0;
}

}  // namespace

void watch_regions(fid_domain& domain) { take_over(domain.mr, real_regions, own_regions).reg = register_region; }

int* check_local(const void* buffer, std::size_t bytes, void* descriptor, std::uint64_t access) {
  if (!has("local")) return nullptr;
  require(descriptor != nullptr, "a local buffer has a descriptor");
  region& holder = region_of(static_cast<fid*>(descriptor));
  const auto* const first = static_cast<const char*>(buffer);
  require(holder.enabled && first >= holder.start && first + bytes <= holder.start + holder.bytes,
          "a local buffer lies in the region of its descriptor");
  require((holder.access & access) == access, "a local buffer's region allows the access");
  return &holder.operations;
}

std::uint64_t real_address(std::uint64_t address, std::uint64_t key) {
  require(key != FI_KEY_NOTAVAIL, "a key is read after its region was enabled");
  const std::uint64_t start = has("virt") ? key >> serial_bits << address_shift : 0;
  require(address >= start, "a remote address is virtual under FI_MR_VIRT_ADDR");
  return address - start;
}

}  // namespace mock
