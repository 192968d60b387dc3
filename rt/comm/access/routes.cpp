// A near locale's segment is mapped at its first use, if it can be.
#include "rt/comm/access/routes.hpp"

#include <sys/mman.h>

#include <mutex>
#include <set>

#include "rt/base/sizes.hpp"
#include "rt/comm/access/windows.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/permission.hpp"
#include "rt/comm/shm/shm.hpp"

namespace corbel::rt::comm {
namespace {

// By the home of their global pointers.
struct unshared_segments {
  std::mutex mutex;
  std::set<std::uint64_t> homes;
};

unshared_segments& unshared = *new unshared_segments;

// Two tasks may do this for one segment at the same time.
bool map_segment_of(corbel_gptr at) {
  if (through_window(make_gptr(locale_of(at), segment_id_of(at), 0), 1) != nullptr) return true;
  {
    const std::lock_guard hold(unshared.mutex);
    if (unshared.homes.contains(at.opaque_home)) return false;
  }
  const std::span<std::byte> mapping = map_peer_segment(static_cast<int>(locale_of(at)), segment_id_of(at));
  if (mapping.empty()) {
    const std::lock_guard hold(unshared.mutex);
    unshared.homes.insert(at.opaque_home);
    return false;
  }
  if (!open_window(locale_of(at), segment_id_of(at), mapping)) ::munmap(mapping.data(), mapping.size());
  return true;
}

}  // namespace

void require_of_this_job(corbel_gptr at, std::size_t bytes) {
  if (at.opaque_home == 0 && place_of(at) == 0) throw failure(CORBEL_BAD_ADDRESS, "the global pointer is null");
  if (locale_of(at) >= static_cast<std::uint32_t>(process.locales) || segment_id_of(at) >= mem::max_segments) {
    throw_bad_address(at, bytes, "the global pointer was not made by this job. Check that it was initialised.");
  }
}

route route_to(corbel_gptr at, std::size_t bytes) {
  require_of_this_job(at, bytes);
  if (bytes > max_buffer_bytes) throw_bad_address(at, bytes, impossible_size);
  const bool in_heap = segment_id_of(at) != outside_heap;
  if (is_here(at)) {
    if (std::byte* const mapped = through_window(at, bytes)) return {mapped};
    std::byte* const address = require_own_address(at, bytes);
    if (const mem::segment* const home = mem::segment_by_id(segment_id_of(at))) {
      open_window(locale_of(at), home->id, {home->base, home->bytes});
    }
    return {address};
  }
  const auto peer = static_cast<int>(locale_of(at));
  require_permission(peer);
  if (!fits(place_of(at), bytes, PTRDIFF_MAX)) throw_bad_address(at, bytes, "no locale has such memory");
  if (!in_heap) return {};
  if (!is_near(peer)) return {nullptr, true};
  if (!map_segment_of(at)) return {};
  std::byte* const mapped = through_window(at, bytes);
  if (mapped == nullptr) throw_bad_address(at, bytes, past_the_heap);
  return {mapped};
}

}  // namespace corbel::rt::comm
