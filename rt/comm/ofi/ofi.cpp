// The transport over libfabric: packets through a fixed set of buffers, and transfers straight to and from memory.
#include "rt/comm/ofi/ofi.hpp"

#include <fmt/core.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>
#include <vector>

#include "rt/base/bytes.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/boot/loss.hpp"
#include "rt/comm/ofi/credits.hpp"
#include "rt/comm/ofi/link_watch.hpp"
#include "rt/comm/ofi/posting.hpp"
#include "rt/comm/ofi/provider_gate.hpp"
#include "rt/comm/ofi/providers.hpp"
#include "rt/comm/ofi/unwatched.hpp"

namespace corbel::rt::comm {
namespace {

constexpr std::size_t completions_per_poll = 16;
// Longer messages gain nothing from being injected, since that copies them once more.
constexpr std::size_t most_injected_bytes = 256;

// Without a wait descriptor the progress thread looks again after a pause, which doubles while nothing comes.
constexpr std::chrono::microseconds shortest_pause{20};
constexpr std::chrono::microseconds longest_pause{1000};

constexpr unsigned polls_between_clocks = 64;

provider_wishes wishes_of(const boot::identity& who, const options& chosen) {
  const bool one_host = std::ranges::adjacent_find(who.host_labels, std::not_equal_to()) == who.host_labels.end();
  const bool is_loopback = who.address == "::1" || who.address.starts_with("127.");
  return {chosen.provider, one_host && !is_loopback ? "127.0.0.1" : who.address, one_host,
          chosen.atomics == atomics_choice::nic};
}

void tell_of_end(const std::array<completion*, 3>& told, const char* fault) noexcept {
  for (completion* const each : told) {
    if (each != nullptr) each->ended(fault);
  }
}

class ofi_transport final : public fabric_transport, private note_sender {
 public:
  ofi_transport(const boot::identity& who, const options& chosen, listener above)
      : key_(who.key),
        locale_(static_cast<std::uint32_t>(who.locale)),
        window_(credit_window(who.locales)),
        above_(above),
        watch_(who.locales, chosen.link_timeout, *this, above),
        peers_(static_cast<std::size_t>(who.locales), {.account = {.left = window_}}) {
    const auto hold = gate_.enter();
    const provider_wishes wishes = wishes_of(who, chosen);
    net_ = open_best_provider(wishes);
    watch_.open_door(wishes.address, who);
    rules_ = net_->rules;
    prefix_ = net_->prefix_bytes;
    slots_.emplace(*net_, who.locales);
    creditors_.reserve(peers_.size());
    unconfirmed_.reserve(net_->transmit_depth);
    for (slot& each : slots_->receive_slots()) unposted_.push_back(&each);
    catch_up();
  }

  [[nodiscard]] std::string address() const override {
    return byte_writer().text(net_->dialect()).text(watch_.door_address()).raw(net_->name).take();
  }

  void meet(std::span<const std::string> addresses) override {
    const auto hold = gate_.enter();
    const std::string_view first = byte_reader(addresses.front()).text();
    for (std::size_t locale = 0; locale < peers_.size(); ++locale) {
      byte_reader reader(addresses[locale]);
      if (const std::string_view dialect = reader.text(); dialect != first) {
        throw failure(CORBEL_BAD_STATE,
                      fmt::format("locale {} uses the provider {}, but locale 0 uses {}. Name one that every host has "
                                  "with --provider, and give all the same libfabric; `corbel info` lists a host's.",
                                  locale, printable(dialect), printable(first)));
      }
      watch_.meet(static_cast<int>(locale), reader.text());
      // Padded, since the provider takes the length from the address or its format.
      std::string name(reader.rest());
      name.resize(std::max(name.size(), net_->name.size()) + 1);
      if (fi_av_insert(net_->addresses.get(), name.data(), 1, &peers_[locale].address, 0, nullptr) != 1) {
        throw failure(CORBEL_SYSTEM_ERROR, fmt::format("libfabric does not accept the address of locale {}", locale));
      }
    }
  }

  bool try_send(int peer, const packet_parts& packet) noexcept override {
    const auto hold = gate_.enter();
    if (!net_) return true;
    credit_account& account = peer_at(peer).account;
    if (account.left == 0 || !transmit(peer, packet)) return false;
    --account.left;
    return true;
  }

  bool try_start(const fabric_operation& what) noexcept override {
    ssize_t result = -FI_ECANCELED;
    if (const auto hold = gate_.enter(); net_) {
      slot* const own = slots_->take(what.peer);
      if (own == nullptr) return false;
      result =
          unwatched([&] { return post_operation(*net_, address_of(what.peer), what, *own, slots_->descriptor()); });
      if (result != 0) slots_->give_back(*own);
      watch_.note_attempt(what.peer, result == -FI_EAGAIN);
    }
    if (result != 0 && result != -FI_EAGAIN) tell_of_end(what.told, fabric_error_text(result));
    return result != -FI_EAGAIN;
  }

  bool poll() noexcept override {
    harvest found;
    {
      const auto hold = gate_.enter_if_free();
      if (!hold || !net_) return false;
      catch_up();
      if (++polls_ % polls_between_clocks == 0) watch_.see_to_timers(*slots_);
      const bool completed = read_completions(found);
      confirm_writes(found);
      if (!completed && found.ended == 0) {
        if (watch_.expects_knocks()) [[unlikely]]
          watch_.answer_door(in_delivery_ == 0 && unposted_.empty() && slots_->any_is_free());
        return false;
      }
      pause_ = shortest_pause;
      in_delivery_ += found.arrived;
    }
    // Without the lock, since both may send.
    for (const ending& each : std::span(found.endings).first(found.ended)) tell_of_end(each.told, each.fault);
    if (found.arrived != 0) deliver(std::span(found.arrivals).first(found.arrived));
    return true;
  }

  void sleep(clock::time_point deadline) noexcept override {
    gate_.let_others_in();
    auto hold = gate_.enter();
    if (!net_) return;
    watch_.see_to_timers(*slots_);
    if (net_->wait_fd >= 0 && !unwatched([&] { return net_->may_sleep(); })) return;
    deadline = std::min(deadline, watch_.next_audit());
    if (net_->wait_fd < 0 || !unposted_.empty() || !creditors_.empty() || !unconfirmed_.empty()) {
      deadline = std::min(deadline, clock::now() + pause_);
      pause_ = std::min(2 * pause_, longest_pause);
    }
    const int descriptor = net_->wait_fd;
    if (gate_.leave_and_sleep(std::move(hold), descriptor, watch_.door_descriptor(), deadline)) {
      watch_.expect_knocks();
    }
  }

  void interrupt() noexcept override { gate_.interrupt(); }

  registration register_memory(std::span<std::byte> memory, memory_use use) override {
    const auto hold = gate_.enter();
    if (!net_) throw failure(CORBEL_BAD_STATE, "the job has ended");
    return net_->register_memory(memory, use);
  }

  bool deregister(const registration& made) noexcept override {
    const auto hold = gate_.enter();
    return !net_ || net_->deregister(made);
  }

  void close() noexcept override {
    const auto hold = gate_.enter();
    net_.reset();
    watch_.close_door();
  }

  // Closing an endpoint would shut down connections that the parent shares.
  void detach() noexcept override {}

 private:
  struct peer_state {
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    credit_account account;
    bool is_creditor = false;  // exactly while it is in `creditors_`
  };

  struct arrival {
    slot* in;
    std::uint32_t from;
    std::size_t bytes;
  };
  struct ending {
    std::array<completion*, 3> told;
    const char* fault;
  };
  // What one poll has found. Left unset, since most find nothing.
  struct harvest {
    std::array<arrival, completions_per_poll> arrivals;
    std::array<ending, completions_per_poll> endings;
    std::size_t arrived = 0;
    std::size_t ended = 0;
  };

  peer_state& peer_at(int peer) noexcept { return peers_[static_cast<std::size_t>(peer)]; }
  // For an operation that is about to start. A provider may retry for ever over a link that is cut.
  fi_addr_t address_of(int peer) noexcept {
    boot::note_contact(peer);
    return peer_at(peer).address;
  }

  // With no packet, it only returns credit. False if there is no room now.
  bool transmit(int peer, const packet_parts& packet, wire_kind kind = wire_kind::traffic) noexcept {
    const bool is_traffic = kind == wire_kind::traffic;
    const bool has_packet = is_traffic && packet.size() != 0;
    credit_account& account = peer_at(peer).account;
    const std::size_t bytes = prefix_ + sizeof(wire_header) + packet.size();
    const auto fill = [&](std::byte* buffer) {
      const wire_header header{key_, locale_, static_cast<std::uint16_t>(is_traffic ? account.owed : 0), kind};
      std::memcpy(buffer + prefix_, &header, sizeof header);
      packet.copy_to(buffer + prefix_ + sizeof header);
    };
    ssize_t result = -FI_EAGAIN;
    if (bytes - prefix_ <= net_->inject_bytes && bytes <= most_injected_bytes) {
      alignas(wire_header) std::array<std::byte, most_injected_bytes> buffer;
      fill(buffer.data());
      result = unwatched([&] { return fi_inject(net_->endpoint.get(), buffer.data(), bytes, address_of(peer)); });
      last_injected_ = peer;
      watch_.note_attempt(peer, result == -FI_EAGAIN);
    } else if (slot* const out = slots_->take(peer)) {
      out->holds = has_packet ? slot::packet : slot::credit;
      fill(out->buffer);
      result = unwatched([&] {
        return fi_send(net_->endpoint.get(), out->buffer, bytes, slots_->descriptor(), address_of(peer), out);
      });
      if (result != 0) slots_->give_back(*out);
      watch_.note_attempt(peer, result == -FI_EAGAIN);
    }
    if (result == -FI_EAGAIN) return false;
    if (result != 0 && has_packet) above_.unreachable(peer, fabric_error_text(result));
    if (is_traffic) {
      account.owed = 0;
      watch_.note_sent(peer);
    }
    return true;
  }

  void send_note(int peer, wire_kind kind, const audit_note& note) noexcept override {
    transmit(peer, {bytes_of(note)}, kind);
  }

  // Whatever finds no room now is tried again at the next poll.
  void catch_up() noexcept {
    for (; !unposted_.empty(); unposted_.pop_back()) {
      slot* const in = unposted_.back();
      const std::size_t bytes = prefix_ + max_wire_bytes;
      const auto post = [&] {
        return fi_recv(net_->endpoint.get(), in->buffer, bytes, slots_->descriptor(), FI_ADDR_UNSPEC, in);
      };
      if (unwatched(post) != 0) break;
    }
    std::erase_if(creditors_, [&](int peer) {
      peer_state& state = peer_at(peer);
      state.is_creditor = state.account.owed >= window_ / 2 && !transmit(peer, {});
      return !state.is_creditor;
    });
  }

  // So is a confirmation that finds none, or whose fault would find none in `found`.
  void confirm_writes(harvest& found) noexcept {
    std::erase_if(unconfirmed_, [&](slot* own) {
      if (found.ended == found.endings.size()) return false;
      const ssize_t result =
          unwatched([&] { return post_confirmation(*net_, address_of(own->peer), *own, slots_->descriptor()); });
      if (result != 0 && result != -FI_EAGAIN) complete(*own, 0, fabric_error_text(result), found);
      return result != -FI_EAGAIN;
    });
  }

  bool read_completions(harvest& found) noexcept {
    std::array<fi_cq_msg_entry, completions_per_poll> entries;
    const ssize_t count =
        unwatched([&] { return fi_cq_read(net_->completions.get(), entries.data(), entries.size()); });
    if (count == -FI_EAVAIL) return read_fault(found);
    if (count <= 0) return false;
    for (const fi_cq_msg_entry& entry : std::span(entries).first(static_cast<std::size_t>(count))) {
      if (slot* const own = slots_->of_context(entry.op_context)) complete(*own, entry.len, nullptr, found);
    }
    return true;
  }

  // A receive that fails is not this job's loss: it may be a stranger's, and otherwise the sender hears of it.
  bool read_fault(harvest& found) noexcept {
    fi_cq_err_entry entry{};
    if (fi_cq_readerr(net_->completions.get(), &entry, 0) != 1) return false;
    if (slot* const own = slots_->of_context(entry.op_context)) {
      complete(*own, 0, fabric_error_text(entry.err), found);
    } else if ((entry.flags & FI_SEND) != 0 && last_injected_ >= 0) {
      // The provider does not say whose it was.
      above_.unreachable(last_injected_, fmt::format("the last message to it, or one to another locale just before, "
                                                     "failed: {}",
                                                     fabric_error_text(entry.err)));
    }
    return true;
  }

  void complete(slot& own, std::size_t bytes, const char* fault, harvest& found) noexcept {
    if (own.holds == slot::receive) return admit(own, bytes, found);
    if (own.holds == slot::packet && fault != nullptr) above_.unreachable(own.peer, fault);
    if (own.holds == slot::unconfirmed_write && fault == nullptr) return unconfirmed_.push_back(&own);
    if (own.holds == slot::operation || own.holds == slot::unconfirmed_write) {
      watch_.note_ended_transfer(own.peer);
      if (own.result != nullptr && fault == nullptr) std::memcpy(own.result, own.buffer, own.result_bytes);
      found.endings[found.ended++] = {own.told, fault};
    }
    slots_->give_back(own);
  }

  // Only what carries the job's key gets any further.
  void admit(slot& in, std::size_t bytes, harvest& found) noexcept {
    wire_header header{};
    std::memcpy(&header, in.buffer + prefix_, sizeof header);
    // Junk can make a provider report a length and write nothing, which would bring the buffer's last packet back.
    std::memset(in.buffer + prefix_, 0, sizeof header);
    const std::size_t overhead = prefix_ + sizeof header;
    const bool is_genuine =
        bytes >= overhead && bytes - overhead <= max_packet_bytes && header.key == key_ && header.from < peers_.size();
    if (is_genuine) watch_.note_arrival(header, in.buffer + overhead, bytes - overhead);
    if (is_genuine && header.kind == wire_kind::traffic) {
      peer_state& sender = peers_[header.from];
      sender.account.left += std::min<std::uint32_t>(header.credit, window_ - sender.account.left);
      if (bytes != overhead) {
        found.arrivals[found.arrived++] = {&in, header.from, bytes - overhead};
        return;
      }
    }
    unposted_.push_back(&in);
  }

  void deliver(std::span<const arrival> all) noexcept {
    for (const arrival& each : all) {
      above_.received({reinterpret_cast<const char*>(each.in->buffer) + prefix_ + sizeof(wire_header), each.bytes});
    }
    const auto hold = gate_.enter();
    in_delivery_ -= all.size();
    for (const arrival& each : all) {
      unposted_.push_back(each.in);
      peer_state& sender = peers_[each.from];
      if (++sender.account.owed >= window_ / 2 && !std::exchange(sender.is_creditor, true)) {
        creditors_.push_back(static_cast<int>(each.from));
      }
    }
    if (net_) catch_up();
  }

  // Set at the start.
  std::uint64_t key_;
  std::uint32_t locale_;
  std::uint32_t window_;
  std::size_t prefix_ = 0;
  listener above_;

  // The gate guards these, and every call into the provider.
  provider_gate gate_;
  std::optional<slot_pool> slots_;
  std::unique_ptr<fabric_endpoint> net_;  // null once closed; after the slots, so that it lets go of them first
  link_watch watch_;
  std::vector<peer_state> peers_;
  std::vector<slot*> unposted_;
  std::vector<slot*> unconfirmed_;  // writes that have completed, and whose read has yet to be posted
  std::vector<int> creditors_;      // peers that are owed so much that it must go back by itself
  int last_injected_ = -1;
  std::size_t in_delivery_ = 0;  // packets whose handlers have not returned
  unsigned polls_ = 0;
  std::chrono::microseconds pause_ = shortest_pause;
};

}  // namespace

std::unique_ptr<fabric_transport> open_ofi(const boot::identity& who, const options& chosen, listener above) {
  return std::make_unique<ofi_transport>(who, chosen, above);
}

}  // namespace corbel::rt::comm
