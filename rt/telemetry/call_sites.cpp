// The site of each return address that has been asked for: an open-addressed table that only gains entries.
#include <corbel/abi/call_site.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "rt/telemetry/sites.hpp"
#include "rt/telemetry/source_lines.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr unsigned id_bits = 8 * sizeof(site_id);
constexpr unsigned call_slot_bits = 17;
// A crowded table must not make every look-up slow. A call that finds no room is counted to "(other sites)".
constexpr std::size_t most_call_probes = 64;

// Each is an address above its site's id, or 0. Release and acquire: whoever finds an id sees the site's record.
constinit std::array<std::atomic<std::uint64_t>, (1U << call_slot_bits) + most_call_probes> calls{};

std::size_t first_slot_of(std::uint64_t address) noexcept {
  return address * 0x9e3779b97f4a7c15 >> (64 - call_slot_bits);
}

site_id resolve_call(std::uint64_t return_address) noexcept {
  const int saved = errno;
  site_id id = unknown_site;
  try {
    // What follows the call may belong to the next line.
    if (const auto found = source_line_at(return_address - 1)) id = intern_site(found->file, found->line, "");
  } catch (...) {
    id = other_sites;
  }
  errno = saved;
  return id;
}

[[gnu::noinline]] site_id find_or_add_call(std::uint64_t address) noexcept {
  if (address == 0 || address >> (64 - id_bits) != 0) return unknown_site;
  const std::size_t first = first_slot_of(address);
  for (std::size_t slot = first; slot < first + most_call_probes; ++slot) {
    std::uint64_t entry = calls[slot].load(std::memory_order_acquire);
    if (entry == 0) {
      const site_id id = resolve_call(address);
      if (calls[slot].compare_exchange_strong(entry, address << id_bits | id, std::memory_order_acq_rel)) return id;
    }
    if (entry >> id_bits == address) return static_cast<site_id>(entry);
  }
  return other_sites;
}

}  // namespace
}  // namespace corbel::rt::telemetry

corbel_site corbel_site_of_call(const void* return_address) noexcept {
  using namespace corbel::rt::telemetry;
  const auto address = reinterpret_cast<std::uintptr_t>(return_address);
  const std::uint64_t entry = calls[first_slot_of(address)].load(std::memory_order_acquire);
  if (entry >> id_bits == address) [[likely]]
    return handle_of(static_cast<site_id>(entry));
  return handle_of(find_or_add_call(address));
}

const char* corbel_site_file(corbel_site site) noexcept {
  using namespace corbel::rt::telemetry;
  return site_of(id_of(site)).file.data();
}

uint32_t corbel_site_line(corbel_site site) noexcept {
  using namespace corbel::rt::telemetry;
  return site_of(id_of(site)).line;
}
