// Damage never keeps a message from its member, so no collective here waits for ever.
#include "tests/comm/fuzz/collectives.hpp"

#include <corbel/corbel.h>
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "rt/base/bytes.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/team/messages.hpp"
#include "rt/comm/team/post.hpp"
#include "tests/comm/fuzz/mutator.hpp"
#include "tests/comm/fuzz/seeds.hpp"

namespace corbel::fuzz {
namespace {

namespace teams = rt::comm::teams;

constexpr corbel_reduction integer_sum{sizeof(corbel_reduction), CORBEL_INT64, CORBEL_ADD, nullptr, nullptr, 0, 0};

// Each call on it is one meeting, whatever a member concludes, so the members stay in step.
std::atomic<std::uint64_t> team_with_bad_notes;

std::mutex member_mutex;
mutator member_damage(0);
std::atomic<std::uint64_t> notes_damaged;
std::atomic<std::uint64_t> pieces_damaged;

// The label stays.
std::string damaged_for_member(std::string_view packet) {
  std::string damaged(packet);
  const std::lock_guard hold(member_mutex);
  member_damage.damage(damaged, sizeof(rt::comm::message_header) + sizeof(teams::label));
  return damaged;
}

void damage_for_members(rt::comm::assembler& in, std::string_view packet) {
  rt::byte_reader reader(packet);
  const auto header = reader.value<rt::comm::message_header>();
  if (header.kind != rt::comm::message_kind::team) return deliver(in, packet);
  const auto verb = static_cast<teams::verb>(header.verb);
  if (verb == teams::verb::letter && reader.value<teams::label>().team == team_with_bad_notes) {
    ++notes_damaged;
    return deliver(in, damaged_for_member(packet));
  }
  if (verb == teams::verb::piece) {
    ++pieces_damaged;
    try {
      deliver(in, damaged_for_member(packet));
    } catch (const rt::failure&) {
      // Nothing was filled in, and the true piece follows.
    }
  }
  deliver(in, packet);
}

void must_succeed(corbel_status status) { require(status == CORBEL_OK, "an undamaged collective succeeds"); }

// Outside the heap, so it comes in pieces within a host too.
void broadcast_in_pieces(int root) {
  std::vector<char> data(20'000);
  must_succeed(corbel_team_broadcast(corbel_world(), data.data(), data.size(), root, nullptr));
}

// Returns how many of the calls failed.
int meet_with_payloads(corbel_team team, int root) {
  std::array<std::int64_t, 4> values{1, 2, 3, 4};
  int failed = 0;
  for (const corbel_status status :
       {corbel_team_barrier(team, nullptr), corbel_team_broadcast(team, values.data(), sizeof values, root, nullptr),
        corbel_team_all_reduce(team, values.data(), values.data(), values.size(), &integer_sum, nullptr),
        corbel_team_reduce(team, values.data(), values.data(), 1, &integer_sum, root, nullptr)}) {
    failed += static_cast<int>(status != CORBEL_OK);
  }
  return failed;
}

bool has_seed_of(teams::verb verb) {
  return is_recorded(rt::comm::message_kind::team, static_cast<std::uint8_t>(verb));
}

}  // namespace

void damage_collectives(std::uint64_t rounds, std::uint64_t seed) {
  corbel_team noted{};
  must_succeed(corbel_team_split(&noted, corbel_world(), 0, 0, nullptr));
  // The first meeting agrees on the host's shared memory.
  must_succeed(corbel_team_barrier(noted, nullptr));
  team_with_bad_notes = noted.opaque;
  member_damage = mutator(seed + static_cast<std::uint64_t>(corbel_here()));
  tap = damage_for_members;
  must_succeed(corbel_team_barrier(corbel_world(), nullptr));

  int failed = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    const auto root = static_cast<int>(round % 3);
    failed += meet_with_payloads(noted, root);
    broadcast_in_pieces(root);
  }
  tap = nullptr;
  if (corbel_here() != 0) return;
  // Within a host notes go through shared memory.
  const bool has_far_member = !rt::comm::is_near(1) || !rt::comm::is_near(2);
  require(rounds < 10 || (pieces_damaged != 0 && (failed != 0 || !has_far_member)), "damage reaches the members");
  fmt::print("locale 0 was given {} damaged notes and {} damaged pieces\n", notes_damaged.load(),
             pieces_damaged.load());
}

void meet_in_every_way() {
  const corbel_team world = corbel_world();
  const int here = corbel_here();
  require(meet_with_payloads(world, 1) == 0, "undamaged collectives succeed");
  broadcast_in_pieces(1);

  // The others ask locale 0 for the site of its call, and for its state.
  std::int64_t value = 0;
  require(corbel_team_broadcast(world, &value, here == 0 ? 4 : 8, 0, nullptr) == CORBEL_BAD_ARGUMENT,
          "different calls fail");
  corbel_status state = CORBEL_OK;
  must_succeed(corbel_state_of(0, &state, nullptr));

  // A late member is reminded, and wakes those of its host that fell asleep. That depends on timing, hence the rounds.
  constexpr corbel_timeout lateness = 30'000'000;
  const bool has_near_member = rt::comm::is_near(1) || rt::comm::is_near(2);
  for (std::int64_t has_both = 0; has_both == 0;) {
    for (int late = 0; late < corbel_num_locales(); ++late) {
      if (here == late) corbel_sleep(lateness);
      must_succeed(corbel_team_barrier(world, nullptr));
    }
    // The reminder of a team that is being made lists its locales.
    if (here == 0) corbel_sleep(lateness);
    corbel_team made{};
    must_succeed(corbel_team_create(&made, std::array{2, 0, 1}.data(), 3, nullptr));
    has_both =
        static_cast<int>(has_seed_of(teams::verb::reminder) && (has_seed_of(teams::verb::wake) || !has_near_member));
    must_succeed(corbel_team_broadcast(world, &has_both, sizeof has_both, 0, nullptr));
  }
}

}  // namespace corbel::fuzz
