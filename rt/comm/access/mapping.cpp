// Handing out the addresses at which other locales' heaps are mapped.
#include <corbel/abi/mapping.h>

#include "rt/base/error.hpp"
#include "rt/comm/access/perform.hpp"
#include "rt/comm/access/routes.hpp"
#include "rt/comm/access/windows.hpp"

namespace corbel::rt::comm {
namespace {

void count_mapped(telemetry::operation what, corbel_gptr at, std::size_t bytes, corbel_site site) noexcept {
  if (bytes == 0 || !is_running() || segment_id_of(at) == outside_heap) return;
  if (locale_of(at) >= static_cast<std::uint32_t>(process.locales)) return;
  count_access(what, at, bytes, telemetry::id_of(site), telemetry::unknown_site);
}

}  // namespace
}  // namespace corbel::rt::comm

corbel_status corbel_map(corbel_gptr pointer, size_t bytes, void** address, corbel_site site) noexcept {
  using namespace corbel::rt;
  if (address == nullptr) return fail(CORBEL_BAD_ARGUMENT, "corbel_map: `address` is null");
  *address = nullptr;
  if (!is_running()) return fail_not_running("corbel_map");
  if (bytes != 0 && !comm::needs_care(pointer)) *address = comm::through_window(pointer, bytes);
  try {
    if (*address == nullptr) *address = comm::route_to(pointer, bytes).mapped;
    return CORBEL_OK;
  } catch (...) {
    return comm::fail_call("map", telemetry::id_of(site));
  }
}

void corbel_count_put(corbel_gptr target, size_t bytes, corbel_site site) noexcept {
  corbel::rt::comm::count_mapped(corbel::rt::telemetry::operation::put, target, bytes, site);
}

void corbel_count_get(corbel_gptr source, size_t bytes, corbel_site site) noexcept {
  corbel::rt::comm::count_mapped(corbel::rt::telemetry::operation::get, source, bytes, site);
}
