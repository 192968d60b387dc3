// Finding out that the provider has lost a message or a connection, which it does not always say. This keeps the time
// for each peer's audit and silence, and sends what they ask for.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/thread.hpp"
#include "rt/boot/protocol.hpp"
#include "rt/comm/ofi/audit.hpp"
#include "rt/comm/ofi/credits.hpp"
#include "rt/comm/ofi/silence.hpp"
#include "rt/comm/ofi/slots.hpp"
#include "rt/comm/transport.hpp"

namespace corbel::rt::comm {

class note_sender {
 public:
  // A note that finds no room is as good as lost, and the question is asked again.
  virtual void send_note(int peer, wire_kind kind, const audit_note& note) noexcept = 0;

 protected:
  ~note_sender() = default;
};

// Every call but `expect_knocks` is made inside the transport's gate.
class link_watch {
 public:
  // It tells `above` of a peer that is proved unreachable.
  link_watch(int locales, clock::duration link_timeout, note_sender& way, listener above);

  // Throws a failure.
  void open_door(const std::string& numeric_address, const boot::identity& who);
  void close_door() noexcept { door_.reset(); }
  [[nodiscard]] std::string door_address() const { return door_->address(); }
  [[nodiscard]] int door_descriptor() const noexcept { return door_->descriptor(); }
  void meet(int peer, std::string_view address) noexcept { door_->meet(peer, address); }

  // While a connection cannot be made, a provider refuses all that is meant for it.
  void note_attempt(int peer, bool was_refused) noexcept {
    if (was_refused) link_to(peer).was_refused = true;
    if (audit_at_ == never) audit_at_ = clock::now() + audit_period_;
  }
  void note_sent(int peer) noexcept { link_to(peer).audit.note_sent(); }
  void note_ended_transfer(int peer) noexcept { link_to(peer).quiet.note_ended_transfer(); }
  // The header is genuine, and `bytes` follow it at `body`.
  void note_arrival(const wire_header& header, const std::byte* body, std::size_t bytes) noexcept {
    link& from = links_[header.from];
    from.quiet.note_message();
    if (header.kind == wire_kind::traffic) {
      from.audit.note_received();
    } else if (bytes == sizeof(audit_note)) {
      take_audit_note(header, body);
    }
  }

  // `never` while no peer is awaited.
  [[nodiscard]] clock::time_point next_audit() const noexcept { return audit_at_; }
  void see_to_timers(const slot_pool& slots) noexcept;

  // Relaxed, for both: it is a hint.
  void expect_knocks() noexcept { door_is_due_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool expects_knocks() const noexcept { return door_is_due_.load(std::memory_order_relaxed); }
  // After a poll that found nothing. That says little while this locale lacks buffers, so all is then dropped.
  [[gnu::cold]] void answer_door(bool has_buffers) noexcept;

 private:
  struct link {
    delivery_audit audit;
    silence quiet;
    bool was_refused = false;  // by the provider, since the last tick
  };

  link& link_to(int peer) noexcept { return links_[static_cast<std::size_t>(peer)]; }
  void audit_peers(clock::time_point now, const slot_pool& slots) noexcept;
  void take_audit_note(const wire_header& header, const std::byte* body) noexcept;

  clock::duration audit_period_;
  note_sender& way_;
  listener above_;
  std::vector<link> links_;   // by peer
  std::optional<door> door_;  // empty once closed
  clock::time_point audit_at_ = never;
  clock::time_point door_look_at_;
  std::atomic<bool> door_is_due_{false};
};

}  // namespace corbel::rt::comm
