// Put, get and fetch-add in the C ABI, and their slow paths.
#include "rt/comm/rma.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "rt/comm/network.hpp"
#include "rt/comm/routes.hpp"
#include "rt/comm/served.hpp"

namespace corbel::rt::comm {
namespace {

using telemetry::operation;
using telemetry::site_id;

// Below what any provider takes at once.
constexpr std::size_t max_transfer_bytes = std::size_t{1} << 28U;

// The provider has no room while its queue is full or it connects. As with a backlog of messages, the tries get rarer
// and never end: the death of a peer is for the launcher to find.
void start_when_there_is_room(transfer& what) {
  constexpr int quick_tries = 16;
  constexpr int slowest_try = 100;
  for (int tries = 0; !net().way->try_start(what); tries = std::min(tries + 1, slowest_try)) {
    net().engine.poll();
    if (tries < quick_tries) {
      task::yield_task();
    } else {
      task::sleep_until(clock::now() + (tries - quick_tries + 1) * std::chrono::microseconds(50));
    }
  }
}

void run_transfer(bool writes, corbel_gptr at, std::uint64_t key, void* local, std::size_t bytes, site_id site) {
  for (std::size_t done = 0; done < bytes; done += max_transfer_bytes) {
    transfer part{writes,
                  static_cast<int>(locale_of(at)),
                  key,
                  place_of(at) + done,
                  static_cast<std::byte*>(local) + done,
                  std::min(bytes - done, max_transfer_bytes),
                  {writes ? "a put" : "a get", site}};
    start_when_there_is_room(part);
    part.done.wait();
    if (part.fault != nullptr) {
      throw failure(CORBEL_PEER_LOST, fmt::format("cannot reach locale {}: {}", part.peer, part.fault));
    }
  }
}

struct access {
  const char* call;
  operation counted_as;
  corbel_gptr at;
  const void* buffer;
  std::size_t bytes;
  site_id site;
  site_id array;
};

// Checks the access, has `carry_out` do it by the route that there is, and counts it. An error names the site.
template <class Action>
corbel_status perform(const access& what, Action carry_out) noexcept {
  if (!is_running()) return fail_not_running(what.call);
  return guarded([&] {
    try {
      if (what.counted_as == operation::atomic) {
        if (what.bytes == 0) throw failure(CORBEL_BAD_ARGUMENT, "the type is not one of corbel_type's");
        if (place_of(what.at) % what.bytes != 0) throw_bad_address(what.at, what.bytes, "the word is not aligned");
      }
      if (what.bytes == 0) return CORBEL_OK;
      if (what.buffer == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "the caller's buffer is null");
      carry_out(route_to(what.at, what.bytes, what.site));
    } catch (const failure& caught) {
      throw failure(caught.status(),
                    fmt::format("{} at {}: {}", what.call, telemetry::describe_site(what.site), caught.what()));
    }
    count_access(what.counted_as, what.at, what.bytes, what.site, what.array);
    return CORBEL_OK;
  });
}

}  // namespace

corbel_status put_slowly(corbel_gptr target, const void* source, std::size_t bytes, site_id site,
                         site_id array) noexcept {
  return perform({"put", operation::put, target, source, bytes, site, array}, [&](const route& way) {
    if (way.mapped != nullptr) {
      store_bytes(way.mapped, source, bytes);
    } else if (way.key) {
      run_transfer(true, target, *way.key, const_cast<void*>(source), bytes, site);
    } else {
      served_put(target, source, bytes, site);
    }
  });
}

corbel_status get_slowly(void* target, corbel_gptr source, std::size_t bytes, site_id site, site_id array) noexcept {
  return perform({"get", operation::get, source, target, bytes, site, array}, [&](const route& way) {
    if (way.mapped != nullptr) {
      load_bytes(target, way.mapped, bytes);
    } else if (way.key) {
      run_transfer(false, source, *way.key, target, bytes, site);
    } else {
      served_get(target, source, bytes, site);
    }
  });
}

corbel_status fetch_add_slowly(corbel_gptr target, corbel_type type, const void* operand, void* before, site_id site,
                               site_id array) noexcept {
  return perform({"fetch_add", operation::atomic, target, operand, size_of(type), site, array}, [&](const route& way) {
    if (way.mapped != nullptr) {
      fetch_add_word(way.mapped, type, operand, before);
    } else {
      served_fetch_add(target, type, operand, before, site);
    }
  });
}

}  // namespace corbel::rt::comm

namespace comm = corbel::rt::comm;
namespace telemetry = corbel::rt::telemetry;

corbel_status corbel_put(corbel_gptr target, const void* source, size_t bytes, corbel_site site) noexcept {
  return comm::put(target, source, bytes, telemetry::id_of(site), telemetry::unknown_site);
}

corbel_status corbel_get(void* target, corbel_gptr source, size_t bytes, corbel_site site) noexcept {
  return comm::get(target, source, bytes, telemetry::id_of(site), telemetry::unknown_site);
}

corbel_status corbel_fetch_add(corbel_gptr target, corbel_type type, const void* operand, void* before,
                               corbel_site site) noexcept {
  return comm::fetch_add(target, type, operand, before, telemetry::id_of(site), telemetry::unknown_site);
}
