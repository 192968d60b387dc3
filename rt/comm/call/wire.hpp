// How calls and their sites look in a message.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "rt/base/bytes.hpp"
#include "rt/comm/call/code.hpp"
#include "rt/comm/outbox.hpp"
#include "rt/task/trail/tree.hpp"
#include "rt/telemetry/sites.hpp"
#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::comm {

enum class call_verb : std::uint8_t { tree, task, handler, credit };

inline envelope call_envelope(int peer, call_verb verb, ticket request = 0) noexcept {
  return {peer, message_kind::call, static_cast<std::uint8_t>(verb), request};
}

// A site in full: its hash, for a quick look-up, and its text, for a locale that has not met it.
void write_site(byte_writer& writer, telemetry::site_id id);
telemetry::site_id read_site(byte_reader& reader);

// For a profile: whether one is being taken, and if so the caller's trail. Reading gives the origin for a task.
void write_own_trail(byte_writer& writer, telemetry::site_id site, bool is_task);
task::trail::node_id read_any_trail(byte_reader& reader, telemetry::site_id site);

// The caller's stack, which ends a call's description under --leaks stacks and all. Nothing in the other modes.
void write_own_origin(byte_writer& writer);
telemetry::stack_id read_any_origin(byte_reader& reader);

// A call to one locale is this, the details if there are any, and the argument. Without details, a call with an
// argument of up to 24 bytes fits one cache line of a ring.
struct direct_header {
  std::uint64_t site_hash;
  std::uint32_t short_code;
  std::uint32_t wants_reply : 1;
  std::uint32_t detail_bytes : 31;  // a code_ref and the site in full, padded to keep the argument aligned
};

class direct_request {
 public:
  // Throws a failure if the function cannot travel.
  direct_request(int peer, const void* function, telemetry::site_id site, bool wants_reply, bool is_task);

  [[nodiscard]] std::string_view header() const noexcept { return bytes_of(header_); }
  [[nodiscard]] std::string_view details() const noexcept { return details_; }

 private:
  direct_header header_;
  std::string details_;
};

// The peer has answered a call from this site, so later ones may leave out the site's text.
void note_that_peer_knows(int peer, telemetry::site_id site) noexcept;

// The receiver's view of a direct call.
struct direct_call {
  // Throws a failure if the message is malformed.
  explicit direct_call(std::string_view payload);

  // Throws a failure. For a library's function it may wait for the loader's lock.
  [[nodiscard]] void* function() const;

  std::uint32_t short_code = 0;
  bool wants_reply = false;
  telemetry::site_id site = telemetry::unknown_site;
  task::trail::node_id trail = 0;
  telemetry::stack_id origin = 0;
  code_ref code;
  std::size_t argument_offset = 0;
};

}  // namespace corbel::rt::comm
