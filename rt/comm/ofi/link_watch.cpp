// Audits tick only while some peer is awaited, so an idle job sleeps.
#include "rt/comm/ofi/link_watch.hpp"

#include <cstring>
#include <utility>

namespace corbel::rt::comm {
namespace {

constexpr int audits_per_link_timeout = 4;
constexpr int door_looks_per_audit = 8;
constexpr int knocks_per_look = 1024;

}  // namespace

link_watch::link_watch(int locales, clock::duration link_timeout, note_sender& way, listener above)
    : audit_period_(link_timeout / audits_per_link_timeout),
      way_(way),
      above_(above),
      links_(static_cast<std::size_t>(locales)) {}

void link_watch::open_door(const std::string& numeric_address, const boot::identity& who) {
  door_.emplace(numeric_address, who.key, who.locale, who.locales);
}

void link_watch::see_to_timers(const slot_pool& slots) noexcept {
  const clock::time_point now = clock::now();
  if (now >= audit_at_) audit_peers(now, slots);
  if (now < door_look_at_) return;
  door_look_at_ = now + audit_period_ / door_looks_per_audit;
  expect_knocks();
}

void link_watch::audit_peers(clock::time_point now, const slot_pool& slots) noexcept {
  audit_at_ = never;
  for (int peer = 0; peer < std::ssize(links_); ++peer) {
    link& state = link_to(peer);
    const bool is_awaited =
        std::exchange(state.was_refused, false) || !state.audit.is_settled() || slots.any_is_held_by(peer);
    if (is_awaited) audit_at_ = now + audit_period_;
    // Without a slot there may be no way to ask, which is not the connection's fault.
    if (const auto serial = state.quiet.tick(is_awaited && slots.any_is_free())) door_->send(peer, *serial);
    if (const auto question = state.audit.tick(state.quiet.peer_listens())) {
      way_.send_note(peer, wire_kind::question, *question);
    }
  }
}

void link_watch::answer_door(bool has_buffers) noexcept {
  door_is_due_.store(false, std::memory_order_relaxed);  // See expect_knocks.
  for (int count = 0; count < knocks_per_look; ++count) {
    const std::optional<knock> heard = door_->receive();
    if (!heard) break;
    if (!has_buffers) continue;
    const auto peer = static_cast<int>(heard->from);
    silence& quiet = link_to(peer).quiet;
    if (heard->is_reply == 0) {
      door_->send(peer, heard->serial, true, quiet.own_transfers());
    } else if (quiet.proves_a_dead_connection(heard->serial, heard->transfers)) {
      above_.unreachable(peer,
                         "it is running, but libfabric's connection to it carries nothing. Check the firewall and "
                         "the fabric, or for a very slow link raise CORBEL_LINK_TIMEOUT.");
    }
  }
}

void link_watch::take_audit_note(const wire_header& header, const std::byte* body) noexcept {
  const auto peer = static_cast<int>(header.from);
  delivery_audit& audit = link_to(peer).audit;
  audit_note note{};
  std::memcpy(&note, body, sizeof note);
  if (header.kind == wire_kind::question) {
    way_.send_note(peer, wire_kind::answer, audit.answer_to(note));
  } else if (header.kind == wire_kind::answer && audit.proves_a_loss(note)) {
    above_.unreachable(peer, "a message to it was lost, most likely when something reset their connection");
  }
}

}  // namespace corbel::rt::comm
