// Every length in a packet is checked before it is used.
#include "rt/comm/assembler.hpp"

#include <cstring>
#include <exception>

#include "rt/base/bytes.hpp"
#include "rt/base/shortage.hpp"
#include "rt/comm/address.hpp"

namespace corbel::rt::comm {

void assembler::add(std::string_view packet) {
  byte_reader reader(packet);
  // In place: a header that is taken apart and then copied whole makes the processor wait for its own stores.
  message arrived;
  const message_header& header = arrived.header;
  std::memcpy(&arrived.header, reader.raw(sizeof header).data(), sizeof header);
  if (header.from >= locales_) throw failure(CORBEL_BAD_ARGUMENT, "its sender is not in the job");
  if (header.is_fragment == 0) [[likely]] {
    arrived.payload = reader.rest();
    handle_(arrived);
  } else {
    const auto place = reader.value<fragment_header>();
    add_fragment(header, place, reader.rest());
  }
}

void assembler::add_fragment(const message_header& header, const fragment_header& place, std::string_view bytes) {
  if (bytes.empty() || !fits(place.offset, bytes.size(), place.total)) {
    throw failure(CORBEL_BAD_ARGUMENT, "a fragment lies outside its message");
  }
  std::unique_lock hold(mutex_);
  // A fragment that is not counted would leave its message unfinished, and its sender waiting.
  const auto [entry, is_first] = insist("there is no memory to take a message",
                                        [&] { return unfinished_.try_emplace({header.from, place.message}); });
  unfinished& so_far = entry->second;
  if (is_first) {
    so_far.total = so_far.missing = place.total;
    try {
      so_far.bytes.reserve(place.total);
    } catch (const std::exception&) {
      // Nothing is kept, but the fragments are still counted, so that the sender gets exactly one refusal.
    }
  }
  if (place.total != so_far.total || bytes.size() > so_far.missing) {
    throw failure(CORBEL_BAD_ARGUMENT, "a fragment does not match the others of its message");
  }
  const bool has_room = so_far.bytes.capacity() >= so_far.total;
  if (has_room) {
    // It grows with what has come, so that no one packet pays for touching all the pages.
    if (place.offset > so_far.bytes.size()) so_far.bytes.resize(place.offset);
    so_far.bytes.replace(place.offset, bytes.size(), bytes);
  }
  so_far.missing -= bytes.size();
  if (so_far.missing != 0) return;

  std::string whole = std::move(so_far.bytes);
  unfinished_.erase(entry);
  hold.unlock();
  handle_({header, whole, &whole, !has_room});
}

}  // namespace corbel::rt::comm
