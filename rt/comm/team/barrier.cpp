// Barriers, by dissemination: in round r a locale tells the one 2^r ahead of it, and hears from the one 2^r behind.
#include <corbel/abi/team.h>
#include <fmt/core.h>

#include <array>
#include <bit>
#include <mutex>
#include <utility>

#include "rt/comm/comm.hpp"
#include "rt/comm/handlers.hpp"
#include "rt/comm/network.hpp"
#include "rt/telemetry/counters.hpp"

namespace corbel::rt::comm {
namespace {

constexpr std::uint64_t finish_team = 0;  // all locales, for corbel_finalize alone
constexpr std::uint64_t world_team = 1;
constexpr std::size_t max_rounds = std::bit_width(unsigned{max_locales - 1});

struct arrival {
  std::uint64_t team;
  std::uint64_t round;
};

// A round's messages all come from one peer, so counting them is enough. If one of the next barrier overtakes one of
// this, it may stand in for it: its sender has been through this barrier.
class barrier {
 public:
  // False if another task is inside.
  bool enter() noexcept {
    const std::lock_guard hold(mutex_);
    return !std::exchange(occupied_, true);
  }

  void pass(std::uint64_t team, telemetry::site_id site) noexcept {
    for (std::uint64_t round = 0; 1 << round < process.locales; ++round) {
      const int peer = (process.locale + (1 << round)) % process.locales;
      if (team != finish_team) {
        telemetry::count_traffic(site, telemetry::unknown_site, telemetry::operation::barrier, peer, 0);
      }
      const arrival note{team, round};
      net().out.send({peer, message_kind::team}, std::array{bytes_of(note)}, site);
      task::waiter heard(team == finish_team ? nullptr : "the other locales at a barrier", site);
      if (!take_arrival(rounds_[round], heard)) heard.wait();
    }
    const std::lock_guard hold(mutex_);
    occupied_ = false;
  }

  void arrive(std::uint64_t round) noexcept {
    std::unique_lock hold(mutex_);
    task::waiter* const waiting = std::exchange(rounds_[round].waiting, nullptr);
    if (waiting == nullptr) ++rounds_[round].early;
    hold.unlock();
    if (waiting != nullptr) waiting->signal();
  }

 private:
  // early == 0 || waiting == nullptr
  struct round_state {
    unsigned early = 0;
    task::waiter* waiting = nullptr;
  };

  // If there is none yet, the next one signals `heard`.
  bool take_arrival(round_state& round, task::waiter& heard) noexcept {
    const std::lock_guard hold(mutex_);
    if (round.early == 0) {
      round.waiting = &heard;
      return false;
    }
    --round.early;
    return true;
  }

  std::mutex mutex_;
  bool occupied_ = false;
  std::array<round_state, max_rounds> rounds_{};
};

constinit std::array<barrier, 2> barriers;

}  // namespace

void handle_team(const message& arrived) {
  const auto note = byte_reader(arrived.payload).value<arrival>();
  if (note.team >= barriers.size() || note.round >= max_rounds) {
    throw failure(CORBEL_BAD_ARGUMENT, "it is for an unknown barrier");
  }
  barriers[note.team].arrive(note.round);
}

void finish_barrier() { barriers[finish_team].pass(finish_team, telemetry::unknown_site); }

}  // namespace corbel::rt::comm

namespace rt = corbel::rt;

corbel_team corbel_world() noexcept { return {rt::comm::world_team}; }

corbel_status corbel_team_barrier(corbel_team team, corbel_site site) noexcept {
  if (!rt::is_running()) return rt::fail_not_running("corbel_team_barrier");
  const rt::telemetry::site_id where = rt::telemetry::id_of(site);
  return rt::guarded([&] {
    const auto misuse = [&](corbel_status status, const char* what) {
      return rt::failure(status, fmt::format("barrier at {}: {}", rt::telemetry::describe_site(where), what));
    };
    if (team.opaque != rt::comm::world_team) throw misuse(CORBEL_BAD_ARGUMENT, "the team is not one of this job's");
    auto& state = rt::comm::barriers[team.opaque];
    if (!state.enter()) {
      throw misuse(CORBEL_BAD_STATE,
                   "another task of this locale is in the team's barrier. Have one task on each locale call it.");
    }
    state.pass(team.opaque, where);
    return CORBEL_OK;
  });
}
