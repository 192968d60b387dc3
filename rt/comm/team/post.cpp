// The table in which letters and receipts find each other.
#include "rt/comm/team/post.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory_resource>
#include <mutex>
#include <string>

#include "rt/base/insistent_memory.hpp"
#include "rt/comm/access/routes.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/team/messages.hpp"

namespace corbel::rt::comm::teams {

// A label is in at most one of the two maps. A receipt is in its map exactly until it is signalled or destroyed.
class post_office {
 public:
  void open(receipt& wanted) {
    const std::lock_guard hold(mutex_);
    const auto early = letters_.find(wanted.name_);
    if (early == letters_.end()) {
      receipts_.emplace(wanted.name_, &wanted);
    } else {
      fill(wanted, 0, std::string_view(early->second).substr(0, wanted.target_.size()));
      letters_.erase(early);
      wanted.done_.signal();
    }
  }

  void close(const receipt& unwanted) noexcept {
    const std::lock_guard hold(mutex_);
    receipts_.erase(unwanted.name_);
  }

  void add_letter(const label& name, std::string_view bytes, bool keep) {
    const std::lock_guard hold(mutex_);
    const auto found = receipts_.find(name);
    if (found != receipts_.end()) {
      fill(*found->second, 0, bytes);
      complete(found);
    } else if (keep) {
      letters_.emplace(name, bytes);
    }
  }

  void add_piece(const label& name, std::uint64_t offset, std::string_view bytes) {
    const std::lock_guard hold(mutex_);
    const auto found = receipts_.find(name);
    if (found == receipts_.end()) throw failure(CORBEL_BAD_ARGUMENT, "no member has asked for it");
    fill(*found->second, offset, bytes);
    if (found->second->filled_ >= found->second->target_.size()) complete(found);
  }

 private:
  using receipt_map = std::pmr::map<label, receipt*>;

  static void fill(receipt& wanted, std::uint64_t offset, std::string_view bytes) {
    if (!fits(offset, bytes.size(), wanted.target_.size())) {
      throw failure(CORBEL_BAD_ARGUMENT, "it is longer than the member expects");
    }
    bytes.copy(reinterpret_cast<char*>(wanted.target_.data()) + offset, bytes.size());
    wanted.filled_ += bytes.size();
  }

  void complete(receipt_map::iterator which) noexcept {
    receipt* const wanted = which->second;
    receipts_.erase(which);
    wanted->done_.signal();
  }

  std::mutex mutex_;
  insistent_memory memory_{"there is no memory to take part in a collective"};
  // So that a steady run of collectives allocates nothing.
  std::pmr::unsynchronized_pool_resource pool_{{0, 1024}, &memory_};
  std::pmr::map<label, std::pmr::string> letters_{&pool_};
  receipt_map receipts_{&pool_};
};

namespace {

post_office& office = *new post_office;

label read_label(byte_reader& reader, const message& arrived) {
  auto name = reader.value<label>();
  name.from = arrived.from();
  return name;
}

label request_for(label name) noexcept {
  name.is_request = 1;
  return name;
}

}  // namespace

std::byte* mapping_of(corbel_gptr target, int owner, std::size_t bytes) noexcept {
  try {
    return locale_of(target) == static_cast<std::uint32_t>(owner) ? route_to(target, bytes).mapped : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

receipt::receipt(int from, const label& name, std::span<std::byte> target, const char* what,
                 telemetry::site_id site) noexcept
    : name_(name), target_(target), done_(what, site) {
  name_.from = from;
  office.open(*this);
  if (target.size() <= max_letter_bytes) return;
  const corbel_gptr buffer = to_global(target.data());
  send_letter(from, request_for(name), bytes_of(buffer), site);
}

receipt::receipt(std::uint64_t team, const char* what, telemetry::site_id site) noexcept
    : receipt(process.locale, label{team}, {}, what, site) {}

receipt::~receipt() {
  if (!done_.signalled()) office.close(*this);
}

void send_letter(int to, const label& name, std::string_view bytes, telemetry::site_id site) noexcept {
  net().out.send(envelope_for(to, verb::letter), std::array{bytes_of(name), bytes}, site);
}

void send_bytes(int to, const label& name, std::span<const std::byte> bytes, telemetry::site_id site) noexcept {
  const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (all.size() <= max_letter_bytes) return send_letter(to, name, all, site);

  corbel_gptr buffer{};
  receipt(to, request_for(name), std::as_writable_bytes(std::span(&buffer, 1)), "a member to take its data", site)
      .done()
      .wait();
  if (std::byte* const mapped = mapping_of(buffer, to, all.size())) {
    std::memcpy(mapped, all.data(), all.size());
    return send_letter(to, name, {}, site);
  }
  // One packet each, so that the receiver copies it once and holds nothing back.
  constexpr std::size_t piece_bytes = max_whole_bytes - sizeof(label) - sizeof(std::uint64_t);
  for (std::uint64_t offset = 0; offset < all.size(); offset += piece_bytes) {
    net().out.send(envelope_for(to, verb::piece),
                   std::array{bytes_of(name), bytes_of(offset), all.substr(offset, piece_bytes)}, site);
  }
}

void send_wake(int to, std::uint64_t team, telemetry::site_id site) noexcept {
  net().out.send(envelope_for(to, verb::wake), std::array{bytes_of(team)}, site);
}

void handle_letter(const message& arrived) {
  byte_reader reader(arrived.payload);
  const label name = read_label(reader, arrived);
  if (reader.rest().size() > max_letter_bytes) throw failure(CORBEL_BAD_ARGUMENT, "it is too long for a letter");
  office.add_letter(name, reader.rest(), true);
}

void handle_piece(const message& arrived) {
  byte_reader reader(arrived.payload);
  const label name = read_label(reader, arrived);
  const auto offset = reader.value<std::uint64_t>();
  office.add_piece(name, offset, reader.rest());
}

void handle_wake(const message& arrived) {
  label name{byte_reader(arrived.payload).value<std::uint64_t>()};
  name.from = process.locale;
  office.add_letter(name, {}, false);
}

}  // namespace corbel::rt::comm::teams
