// A segment's owner is asked once for its size and its key.
#include "rt/comm/ofi/transfers.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <mutex>

#include "rt/comm/address.hpp"
#include "rt/comm/handlers.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/ofi/ofi.hpp"

namespace corbel::rt::comm {
namespace {

// No bytes: there is no such segment.
struct segment_key {
  std::uint64_t bytes = 0;
  std::uint64_t key = 0;
};

struct known_keys {
  std::mutex mutex;
  std::map<std::uint64_t, segment_key> by_home;
};

known_keys& keys = *new known_keys;

fabric_transport& fabric() noexcept { return static_cast<fabric_transport&>(*net().way.far); }

segment_key key_of(corbel_gptr at, telemetry::site_id site) {
  {
    const std::lock_guard hold(keys.mutex);
    if (const auto found = keys.by_home.find(at.opaque_home); found != keys.by_home.end()) return found->second;
  }
  segment_key told;
  const std::uint32_t id = segment_id_of(at);
  simple_request({static_cast<int>(locale_of(at)), message_kind::fabric}, std::array{bytes_of(id)},
                 std::as_writable_bytes(std::span(&told, 1)), "the key to another locale's memory", site)
      .wait();
  const std::lock_guard hold(keys.mutex);
  if (told.bytes != 0) keys.by_home.emplace(at.opaque_home, told);
  return told;
}

}  // namespace

// The provider has no room while its queue is full or it connects. As with a backlog of messages, the tries get rarer
// and never end: the death of a peer is found elsewhere.
void start_transfer(const transfer& what, completion& done, telemetry::site_id site) {
  const segment_key told = key_of(what.remote, site);
  if (!fits(place_of(what.remote), what.bytes, told.bytes)) throw_bad_address(what.remote, what.bytes, past_the_heap);
  constexpr int quick_tries = 16;
  constexpr int slowest_try = 100;
  for (int tries = 0; !fabric().try_start(what, told.key, done); tries = std::min(tries + 1, slowest_try)) {
    net().engine.poll();
    if (tries < quick_tries) {
      task::yield_task();
    } else {
      task::sleep_until(clock::now() + (tries - quick_tries + 1) * std::chrono::microseconds(50));
    }
  }
}

constinit bool the_nic_does_atomics = false;

void start_atomic(const atomic_request& /*what*/, completion& /*done*/, telemetry::site_id /*site*/) {
  throw failure(CORBEL_BAD_STATE, "the provider was not opened for atomics");
}

void handle_fabric(const message& arrived) {
  if (!net().way.far) throw failure(CORBEL_BAD_ARGUMENT, "this locale does not use libfabric");
  segment_key told;
  if (const mem::segment* const own = mem::segment_by_id(byte_reader(arrived.payload).value<std::uint32_t>())) {
    told = {own->bytes, fabric().register_segment(*own)};
  }
  answer(arrived.header, std::array{bytes_of(told)});
}

}  // namespace corbel::rt::comm
