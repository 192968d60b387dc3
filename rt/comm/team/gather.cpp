// Gather, all-gather and all-to-all: the calls in which each member has parts of its own.
#include <algorithm>
#include <cstring>
#include <list>
#include <vector>

#include "rt/base/shortage.hpp"
#include "rt/comm/team/collective.hpp"

namespace corbel::rt::comm::teams {
namespace {

// A buffer that holds one part for each rank, end to end.
template <class Byte>
class parts {
 public:
  // `size_at(rank)` gives the sizes. It refuses the call if they make no buffer.
  template <class SizeAt>
  parts(collective& call, Byte* data, SizeAt size_at) : data_(data) {
    call.prepare([&] { starts_.resize(call.members().locales.size() + 1); });
    for (int rank = 0; rank < call.members().size(); ++rank) {
      call.require(!__builtin_add_overflow(at(starts_, rank), size_at(rank), &at(starts_, rank + 1)) &&
                       at(starts_, rank + 1) <= max_buffer_bytes,
                   impossible_size);
    }
    call.require_buffer(data, starts_.back());
  }

  [[nodiscard]] std::span<Byte> all() const noexcept { return {data_, starts_.back()}; }
  [[nodiscard]] std::span<Byte> of(int rank) const noexcept {
    return all().subspan(at(starts_, rank), at(starts_, rank + 1) - at(starts_, rank));
  }

 private:
  Byte* data_;
  std::vector<std::size_t> starts_;
};

using parts_in = parts<const std::byte>;
using parts_out = parts<std::byte>;

// Receives that are all open at once. The members have met by then, so it is too late to refuse the call.
class arrivals {
 public:
  void expect(const collective& call, int rank, stage part, std::uint64_t step, bytes_out target) noexcept {
    if (target.empty()) return;
    insist("there is no memory to take part in a collective",
           [&] { open_.emplace_back(call, rank, part, step, target); });
  }
  void wait() noexcept {
    for (collective::incoming& each : open_) each.wait();
    open_.clear();
  }

 private:
  std::list<collective::incoming> open_;
};

void copy_part(bytes_in from, bytes_out to) noexcept {
  if (!from.empty()) std::memmove(to.data(), from.data(), from.size());
}

// The last step of SplitMix64, so that sums of these hardly ever cancel by chance.
constexpr std::uint64_t scramble(std::uint64_t value) noexcept {
  value = (value ^ value >> 30U) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27U) * 0x94d049bb133111eb;
  return value ^ value >> 31U;
}

constexpr std::uint64_t hash_of_transfer(int from, int to, std::size_t bytes) noexcept {
  return scramble(scramble(static_cast<std::uint64_t>(from) * max_locales + static_cast<std::uint64_t>(to)) + bytes);
}

// Some pair of members disagrees. Each tells every other what it would send, and a meeting names one such pair to all.
[[noreturn]] void blame_sizes(collective& call, const parts_in& source, const parts_out& target) {
  const roster& members = call.members();
  const auto header_for = [&](std::size_t bytes) {
    note_header header = call.own_header(verdict::sizes_differ);
    header.call.bytes = bytes;
    return header;
  };
  for (int rank = 0; rank < members.size(); ++rank) {
    const note_header offer = header_for(source.of(rank).size());
    if (rank != members.rank) call.send(rank, stage::compare_sizes, 0, std::as_bytes(std::span(&offer, 1)));
  }
  note blame(call.own_header());
  for (int rank = 0; rank < members.size(); ++rank) {
    note_header offer = header_for(source.of(rank).size());
    if (rank != members.rank) call.receive(rank, stage::compare_sizes, 0, std::as_writable_bytes(std::span(&offer, 1)));
    const note_header expected = header_for(target.of(rank).size());
    if (offer.call.bytes == expected.call.bytes || blame.outcome != verdict::agreed) continue;
    static_cast<note_header&>(blame) = offer;
    blame.set_payload(&expected, sizeof expected);
  }
  call.meet(blame);
  throw failure_of(call.call().kind, call.site(), CORBEL_BAD_ARGUMENT, "the members gave different sizes");
}

// Each transfer is added by its sender and subtracted by its receiver, so the meeting's sum is zero if all agree.
void agree_on_sizes(collective& call, const parts_in& source, const parts_out& target) {
  const int own = call.members().rank;
  std::uint64_t balance = 0;
  for (int rank = 0; rank < call.members().size(); ++rank) {
    balance +=
        hash_of_transfer(own, rank, source.of(rank).size()) - hash_of_transfer(rank, own, target.of(rank).size());
  }
  combiner sum(built_in(CORBEL_UINT64, CORBEL_ADD), nullptr, sizeof balance, false);
  note total(call.own_header());
  total.set_payload(&balance, sizeof balance);
  call.meet(total, &sum);
  if (total.payload_as<std::uint64_t>() != 0) blame_sizes(call, source, target);
}

// Each part goes straight to its member. All begin with different peers, so that none gets everything at once.
void all_to_all(collective& call, const parts_in& source, const parts_out& target) {
  agree_on_sizes(call, source, target);
  const int own = call.members().rank;
  const int size = call.members().size();
  arrivals coming;
  for (int distance = 1; distance < size; ++distance) {
    const int from = (own - distance + size) % size;
    coming.expect(call, from, stage::sideways, 0, target.of(from));
  }
  for (int distance = 1; distance < size; ++distance) {
    const int to = (own + distance) % size;
    call.send(to, stage::sideways, 0, source.of(to));
  }
  copy_part(source.of(own), target.of(own));
  coming.wait();
}

// Each leader collects its host's parts. Those then go round a ring of the leaders, and down each host's tree.
void all_gather_by_ring(const collective& call, const parts_out& target) noexcept {
  const roster& members = call.members();
  const grouping& by_host = members.by_host;
  const auto ranks_on = [&](int offset) {
    return by_host.ranks_in((members.host + offset + by_host.count()) % by_host.count());
  };
  const auto step_of = [](int rank) { return static_cast<std::uint64_t>(rank); };
  if (members.place != 0) {
    call.send(ranks_on(0).front(), stage::upward, 0, target.of(members.rank));
  } else {
    arrivals coming;
    for (const int rank : ranks_on(0).subspan(1)) coming.expect(call, rank, stage::upward, 0, target.of(rank));
    coming.wait();
    for (int turn = 0; turn < by_host.count() - 1; ++turn) {
      for (const int rank : ranks_on(-turn - 1)) {
        coming.expect(call, ranks_on(-1).front(), stage::sideways, step_of(rank), target.of(rank));
      }
      for (const int rank : ranks_on(-turn)) {
        call.send(ranks_on(1).front(), stage::sideways, step_of(rank), target.of(rank));
      }
      coming.wait();
    }
  }
  pass_down(call, by_host.links_within_group(members.rank), target.all());
}

// Small parts are overlaid on their way up a tree, which takes fewer steps than the ring but carries zeros along.
bool is_small(const roster& members, std::size_t total) noexcept {
  return total <= std::max(max_letter_bytes, 64 * members.locales.size());
}

// `own` is this member's part of `all`, and is in place.
void all_gather_by_overlay(collective& call, bytes_out own, bytes_out all) {
  std::fill(all.data(), own.data(), std::byte{});
  std::fill(own.data() + own.size(), all.data() + all.size(), std::byte{});
  combiner overlay(overlay_bytes, nullptr, 1, false);
  all_reduce(call, all.data(), all, overlay, true);
}

}  // namespace

void all_gather(collective& call, bytes_in own, void* all, const std::size_t* sizes) {
  const roster& members = call.members();
  const auto size_at = [&](int rank) { return sizes != nullptr ? at(sizes, rank) : own.size(); };
  const parts_out target(call, static_cast<std::byte*>(all), size_at);
  call.require(size_at(members.rank) == own.size(), "the caller's own size differs from the one in the list");
  call.call().bytes = target.all().size();
  for (int rank = 0; rank < members.size(); ++rank) call.call().detail += hash_of_transfer(rank, 0, size_at(rank));
  copy_part(own, target.of(members.rank));
  if (is_small(members, target.all().size())) return all_gather_by_overlay(call, target.of(members.rank), target.all());
  call.meet();
  all_gather_by_ring(call, target);
}

}  // namespace corbel::rt::comm::teams

namespace teams = corbel::rt::comm::teams;

corbel_status corbel_team_gather(corbel_team team, void* target, const size_t* sizes, const void* source, size_t bytes,
                                 int root, corbel_site site) noexcept {
  return teams::run_collective(team, teams::call_kind::gather, site, [&](teams::collective& call) {
    call.set_root(root);
    const bool is_root = call.members().rank == root;
    const teams::parts_in from(call, static_cast<const std::byte*>(source),
                               [&](int rank) { return rank == root ? bytes : 0; });
    const teams::parts_out into(call, static_cast<std::byte*>(target), [&](int rank) -> size_t {
      if (!is_root) return 0;
      return sizes != nullptr ? teams::at(sizes, rank) : bytes;
    });
    teams::all_to_all(call, from, into);
    return CORBEL_OK;
  });
}

corbel_status corbel_team_all_gather(corbel_team team, void* target, const size_t* sizes, const void* source,
                                     size_t bytes, corbel_site site) noexcept {
  return teams::run_collective(team, teams::call_kind::all_gather, site, [&](teams::collective& call) {
    call.require_buffer(source, bytes);
    teams::all_gather(call, {static_cast<const std::byte*>(source), bytes}, target, sizes);
    return CORBEL_OK;
  });
}

corbel_status corbel_team_all_to_all(corbel_team team, void* target, const size_t* target_sizes, const void* source,
                                     const size_t* source_sizes, corbel_site site) noexcept {
  return teams::run_collective(team, teams::call_kind::all_to_all, site, [&](teams::collective& call) {
    call.require(source_sizes != nullptr && target_sizes != nullptr, "a list of sizes is null");
    const teams::parts_in from(call, static_cast<const std::byte*>(source),
                               [&](int rank) { return teams::at(source_sizes, rank); });
    const teams::parts_out into(call, static_cast<std::byte*>(target),
                                [&](int rank) { return teams::at(target_sizes, rank); });
    teams::all_to_all(call, from, into);
    return CORBEL_OK;
  });
}
