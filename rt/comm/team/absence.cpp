// Reminders, the reasons for which a locale will not come, and stand-ins.
#include "rt/comm/team/absence.hpp"

#include <corbel/abi/team.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "rt/base/shortage.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/permission.hpp"
#include "rt/comm/team/meeting.hpp"
#include "rt/comm/team/messages.hpp"
#include "rt/comm/team/tokens.hpp"
#include "rt/task/lifecycle.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/sleep.hpp"
#include "rt/task/spawn.hpp"
#include "rt/telemetry/counters.hpp"

namespace corbel::rt::comm::teams {

constinit std::atomic<corbel_status> own_state{CORBEL_OK};

namespace {

// For a founding team its locales follow, since the receiver may never have heard of it.
struct reminder {
  std::uint64_t team;
  std::uint64_t meeting;
  context waiting;

  bool operator==(const reminder&) const = default;
};

struct excuse {
  verdict reason;
  telemetry::site_id site = telemetry::unknown_site;
};

struct failed_body {
  std::uint64_t call;
  telemetry::site_id site;
};

// No locale but its caller learns when a call has ended, so only the latest failures are kept.
constexpr std::size_t failed_bodies_kept = 1024;

constexpr std::string_view no_memory_to_stand_in = "there is no memory to release the members of a collective";

// Null once this locale has begun the meeting. No member ends one before all have begun it, so none waits in a later.
team* team_waiting_for(const reminder& asked) {
  team* const found = find_team(asked.team);
  return found != nullptr && found->meetings.load(std::memory_order_relaxed) + 1 == asked.meeting ? found : nullptr;
}

class absence_register {
 public:
  void add(const reminder& asked) {
    update([&] {
      if (std::ranges::find(open_, asked) == open_.end()) open_.push_back(asked);
    });
  }

  void add(const failed_body& failed) {
    update([&] {
      if (failed_bodies_.size() == failed_bodies_kept) failed_bodies_.erase(failed_bodies_.begin());
      failed_bodies_.push_back(failed);
    });
  }

  void begin_finalizing() {
    update([&] { is_finalizing_ = true; });
  }

  void state_has_changed() {
    update([] {});
  }

  context context_at(std::uint64_t team_id, std::uint64_t meeting) noexcept {
    const std::lock_guard hold(mutex_);
    const stand_in* const found = stand_in_at(team_id, meeting);
    return found != nullptr ? found->asked.waiting : context{};
  }

  bool has_excuse_for(const context& waiting) noexcept {
    const std::lock_guard hold(mutex_);
    return excuse_for(waiting).has_value();
  }

  // False while one is still running.
  bool try_dismiss() noexcept {
    const std::lock_guard hold(mutex_);
    is_dismissed_ = true;
    return stand_ins_.empty();
  }

 private:
  struct stand_in {
    absence_register* home;
    reminder asked;  // its context is under the lock, and all else is constant
    excuse why;
  };

  stand_in* stand_in_at(std::uint64_t team_id, std::uint64_t meeting) noexcept {
    const auto found = std::ranges::find_if(
        stand_ins_, [&](const stand_in& each) { return each.asked.team == team_id && each.asked.meeting == meeting; });
    return found != stand_ins_.end() ? &*found : nullptr;
  }

  // One lock covers reminders and reasons, so whichever of the two comes second finds the other.
  template <class Change>
  void update(Change change) {
    const std::lock_guard hold(mutex_);
    change();
    std::erase_if(open_, [&](const reminder& asked) {
      if (stand_in* const sent = stand_in_at(asked.team, asked.meeting)) {
        if (!sent->asked.waiting.is_known()) sent->asked.waiting = asked.waiting;
        return true;
      }
      if (is_dismissed_ || team_waiting_for(asked) == nullptr) return true;
      const std::optional<excuse> why = excuse_for(asked.waiting);
      if (why) task::submit(run, &stand_ins_.emplace_back(stand_in{this, asked, *why}), why->site);
      return why.has_value();
    });
  }

  [[nodiscard]] std::optional<excuse> excuse_for(const context& waiting) const noexcept {
    if (published_state() != CORBEL_OK) {
      return excuse{published_state() == CORBEL_STOPPED ? verdict::stopped : verdict::failed};
    }
    if (is_finalizing_ && waiting.is_main_task != 0) return excuse{verdict::finalizing};
    const auto failed = std::ranges::find(failed_bodies_, waiting.joint_call, &failed_body::call);
    if (failed != failed_bodies_.end()) return excuse{verdict::abandoned, failed->site};
    return std::nullopt;
  }

  static corbel_status run(void* pointer) noexcept {
    const auto& self = *static_cast<stand_in*>(*static_cast<void**>(pointer));
    while (team* const of = team_waiting_for(self.asked)) {
      if (of->try_enter(occupant::stand_in) != occupant::nobody) {
        // A task is still in the meeting before, or is about to begin this one.
        pause_for_occupant();
        continue;
      }
      if (team_waiting_for(self.asked) == of) {
        note own({{}, static_cast<std::uint16_t>(process.locale), self.why.site, 0, self.why.reason});
        meeting::stand_in_at(*of, own);
      }
      of->leave();
    }
    absence_register& home = *self.home;
    const std::lock_guard hold(home.mutex_);
    home.stand_ins_.remove_if([finished = &self](const stand_in& each) { return &each == finished; });
    return CORBEL_OK;
  }

  std::mutex mutex_;
  bool is_finalizing_ = false;
  bool is_dismissed_ = false;
  std::vector<reminder> open_;
  std::vector<failed_body> failed_bodies_;
  std::list<stand_in> stand_ins_;
};

absence_register& absences = *new absence_register;

constinit thread_local joint_body* joint_bodies = nullptr;

}  // namespace

context context_of_running_task() noexcept {
  // A task or a remote call of its own could yet run the matching call on a locale that is in corbel_finalize.
  if (task::is_main_task()) return {0, static_cast<std::uint64_t>(task::is_only_task() && !net().requests.any_open())};
  // A task that runs inline belongs to the one below it.
  for (const task::frame* own = task::current_worker().top; own != nullptr; own = own->below) {
    for (const joint_body* each = joint_bodies; each != nullptr; each = each->next_) {
      if (each->task_ == own) return {each->call_};
    }
  }
  return {};
}

context context_of_stand_in(std::uint64_t team_id, std::uint64_t meeting) noexcept {
  return absences.context_at(team_id, meeting);
}

void remind(int locale, const team& of, std::uint64_t meeting, const context& waiting,
            telemetry::site_id site) noexcept {
  // Relaxed: the caller is inside the team.
  const reminder asked{of.id.load(std::memory_order_relaxed), meeting, waiting};
  const std::span<const int> founders = (asked.team & founding_bit) != 0 ? of.members.locales : std::span<const int>();
  const std::string_view list(reinterpret_cast<const char*>(founders.data()), founders.size_bytes());
  net().out.send(envelope_for(locale, verb::reminder), std::array{bytes_of(asked), list}, site);
}

void handle_reminder(const message& arrived) {
  // It has no ticket, so it cannot be refused.
  outlast_shortage("there is no memory to take a message", [&] {
    byte_reader reader(arrived.payload);
    const auto asked = reader.value<reminder>();
    if ((asked.team & founding_bit) != 0) {
      std::vector<int> founders;
      while (!reader.rest().empty()) founders.push_back(reader.value<int>());
      founding_team(founders);
    }
    absences.add(asked);
  });
}

joint_body::joint_body(std::uint64_t call) noexcept : call_(call) {
  task_ = task::current_worker().top;
  link_ = &joint_bodies;
  next_ = std::exchange(joint_bodies, this);
  if (next_ != nullptr) next_->link_ = &next_;
}

joint_body::~joint_body() {
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
}

void abandon_joint_call(std::uint64_t call, telemetry::site_id site) noexcept {
  if (call != 0) insist("there is no memory to pass an error on", [&] { absences.add(failed_body{call, site}); });
}

bool will_not_come(const context& waiting) noexcept { return absences.has_excuse_for(waiting); }

void begin_finalizing() noexcept {
  insist(no_memory_to_stand_in, [] { absences.begin_finalizing(); });
}

void dismiss_stand_ins() noexcept {
  while (!absences.try_dismiss()) pause_for_occupant();
}

}  // namespace corbel::rt::comm::teams

namespace rt = corbel::rt;
namespace teams = corbel::rt::comm::teams;

corbel_status corbel_publish_state(corbel_status state) noexcept {
  if (!rt::is_running()) return rt::fail_not_running("corbel_publish_state");
  if (state != CORBEL_STOPPED && state != CORBEL_FAILED) {
    return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_publish_state: the state must be CORBEL_STOPPED or CORBEL_FAILED");
  }
  // Release: see published_state.
  if (corbel_status before = CORBEL_OK;
      !teams::own_state.compare_exchange_strong(before, state, std::memory_order_release, std::memory_order_relaxed)) {
    return rt::fail(CORBEL_BAD_STATE, "corbel_publish_state: this locale has published its state already");
  }
  teams::count_all_as_freed();
  rt::insist(teams::no_memory_to_stand_in, [] { teams::absences.state_has_changed(); });
  return CORBEL_OK;
}

corbel_status corbel_state_of(int locale, corbel_status* state, corbel_site site) noexcept {
  if (!rt::is_running()) return rt::fail_not_running("corbel_state_of");
  const rt::telemetry::site_id where = rt::telemetry::id_of(site);
  return rt::guarded([&] {
    try {
      if (state == nullptr) throw rt::failure(CORBEL_BAD_ARGUMENT, "`state` is null");
      if (locale < 0 || locale >= rt::process.locales) {
        throw rt::failure(CORBEL_BAD_ARGUMENT, fmt::format("there is no locale {}", locale));
      }
      if (locale == rt::process.locale) {
        *state = teams::published_state();
        return CORBEL_OK;
      }
      rt::comm::require_permission(locale);
      *state = teams::ask_for_state(locale, where);
    } catch (const rt::failure& caught) {
      throw rt::failure(caught.status(),
                        fmt::format("state_of at {}: {}", rt::telemetry::describe_site(where), caught.what()));
    }
    rt::telemetry::count_traffic(where, rt::telemetry::unknown_site, rt::telemetry::operation::get, locale,
                                 sizeof *state);
    return CORBEL_OK;
  });
}
