// Team variables and the team statements.
//
// gfortran 16 passes a team variable's value where earlier versions pass its address, or a distance. The value is
// therefore no address but a marked index, so that each call can tell by itself.
#include "backends/coarray/team.hpp"

#include <corbel/abi/job.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <numeric>

#include "backends/coarray/coarray.hpp"
#include "backends/coarray/compiler.hpp"

namespace corbel::caf {

const team* innermost_team = nullptr;

namespace {

constexpr std::uintptr_t team_mark = std::uintptr_t{0xcaf7ea00} << 32U;

std::deque<team>& all_teams() {
  static auto& instance = *new std::deque<team>;
  return instance;
}

std::uintptr_t value_of(const team& wanted) {
  const auto found = std::ranges::find(all_teams(), &wanted, [](const team& each) { return &each; });
  return team_mark | static_cast<std::uintptr_t>(found - all_teams().begin());
}

const team& team_with_value(std::uintptr_t value) {
  if (!is_team_value(value) || (value ^ team_mark) >= all_teams().size()) {
    refuse("the team variable has no value from FORM TEAM or GET_TEAM");
  }
  return all_teams()[value ^ team_mark];
}

struct wish {
  int number;
  int index;  // 0 without NEW_INDEX=
  int has_index;
  int locale;
};

// The images that have failed take no part, if the statement may go on without them.
std::vector<wish> gather_wishes(const team& parent, const wish& own, const statement& what) {
  std::vector<wish> all(parent.locales.size());
  const corbel_status status = corbel_team_all_gather(parent.handle, all.data(), nullptr, &own, sizeof own, what.site);
  if (status != CORBEL_FAILED || what.stat == nullptr) {
    parent.check(status, what.site);
    return all;
  }
  std::vector<int> active = parent.locales;
  std::erase_if(active, [&](int locale) { return state_of(locale, what.site) == image_state::failed; });
  all.resize(active.size());
  corbel_team survivors{};
  check(corbel_team_create(&survivors, active.data(), static_cast<int>(active.size()), what.site));
  check(corbel_team_all_gather(survivors, all.data(), nullptr, &own, sizeof own, what.site));
  check(corbel_team_destroy(survivors, what.site));
  return all;
}

// Every image sees all wishes, so all fail alike.
team_members seat(int number, const std::vector<wish>& members) {
  if (number < 1) fail(stat_error, "the team number %d is not positive", number);
  team_members made{number, std::vector<int>(members.size(), -1)};
  for (const wish& each : members) {
    if (each.has_index == 0) continue;
    if (each.index < 1 || each.index > made.size() || made.locale_of(each.index) >= 0) {
      fail(stat_error, "NEW_INDEX=%d is repeated or out of range in team %d, which has %d images", each.index, number,
           made.size());
    }
    made.locales[static_cast<std::size_t>(each.index - 1)] = each.locale;
  }
  auto next = made.locales.begin();
  for (const wish& each : members) {
    if (each.has_index == 0) *(next = std::find(next, made.locales.end(), -1)) = each.locale;
  }
  return made;
}

const team& form(const team& parent, int number, const std::vector<wish>& wishes, corbel_site site) {
  std::map<int, std::vector<wish>> by_number;
  for (const wish& each : wishes) by_number[each.number].push_back(each);
  std::vector<team_members> siblings;
  siblings.reserve(by_number.size());
  for (const auto& [each, members] : by_number) siblings.push_back(seat(each, members));

  // A loop that forms the same teams again must not use up memory.
  for (const team& known : all_teams()) {
    if (known.parent == &parent && known.siblings == siblings) return known;
  }
  const team_members own = *std::ranges::find(siblings, number, &team_members::number);
  corbel_team handle{};
  check(corbel_team_create(&handle, own.locales.data(), own.size(), site));
  const int index = corbel_team_rank_of(handle, corbel_here()) + 1;
  return all_teams().emplace_back(team{own, handle, index, &parent, std::move(siblings)});
}

// For CHANGE TEAM and SYNC TEAM. The value of a variable that was never set must not be taken for an address.
const team& named_team(std::uintptr_t which) {
  return compiler_version() >= 16 ? team_with_value(which) : team_from(which);
}

// The arguments after the team are those of gfortran 16, which passes the team by value.
statement team_statement(const char* name, corbel_site site, std::uintptr_t which, int* stat, char* errmsg,
                         std::size_t length) noexcept {
  return is_team_value(which) ? statement{name, site, stat, errmsg, length} : statement{name, site};
}

}  // namespace

void team::fail_collective(corbel_status status, corbel_site site) const {
  if (status != CORBEL_STOPPED && status != CORBEL_FAILED) fail_by(status);
  int culprit = 0;
  for (int image = size(); image >= 1; --image) {
    const image_state state = state_of(locale_of(image), site);
    if (state != image_state::running && (state == image_state::failed) == (status == CORBEL_FAILED)) culprit = image;
  }
  fail_for_state(status == CORBEL_FAILED ? image_state::failed : image_state::stopped, culprit);
}

bool is_team_value(std::uintptr_t word) noexcept { return word >> 32U == team_mark >> 32U; }

const team& team_from(std::uintptr_t word) {
  if (is_team_value(word)) return team_with_value(word);
  if (word == 0 || static_cast<std::uint32_t>(word) == UINT32_MAX) return current_team();
  return team_with_value(*reinterpret_cast<const std::uintptr_t*>(word));
}

void form_initial_team() {
  team_members all{-1, std::vector<int>(static_cast<std::size_t>(corbel_num_locales()))};
  std::iota(all.locales.begin(), all.locales.end(), 0);
  innermost_team = &all_teams().emplace_back(team{all, corbel_world(), corbel_here() + 1, nullptr, {}});
}

int image_below_first(int image, const statement& what) {
  if (corbel_num_locales() > 1 || what.stat != nullptr) return image;
  // Relaxed: only a flag.
  static std::atomic<bool> has_warned{false};
  if (!has_warned.exchange(true, std::memory_order_relaxed)) {
    tell(what, "warning: a cosubscript is below its lower cobound. With more than one image, that is an error.");
  }
  return 1;
}

const team_members& selected_team(const void* variable, const int* number) {
  if (number == nullptr) return team_from(reinterpret_cast<std::uintptr_t>(variable));
  const std::vector<team_members>& siblings = current_team().siblings;
  if (*number == -1) return all_teams().front();
  const auto found = std::ranges::find(siblings, *number, &team_members::number);
  if (found == siblings.end()) fail(stat_error, "no team with the number %d was formed with the current one", *number);
  return *found;
}

CAF_ENTRY void _gfortran_caf_form_team(int number, std::uintptr_t* variable, const int* new_index, int* stat,
                                       char* errmsg, std::size_t length) noexcept {
  const team& parent = current_team();
  statement what{"FORM TEAM", CAF_CALLER};
  execute(what, [&] {
    if (has_calls_of_16()) return;
    new_index = nullptr;
    stat = nullptr;
  });
  if (stat != nullptr) what = {what.name, what.site, stat, errmsg, length};
  execute(what, [&] {
    const wish own{number, new_index != nullptr ? *new_index : 0, new_index != nullptr ? 1 : 0, corbel_here()};
    in_step_with_others([&] {
      const std::vector<wish> wishes = gather_wishes(parent, own, what);
      *variable = value_of(form(parent, number, wishes, what.site));
      if (wishes.size() < parent.locales.size()) parent.check(CORBEL_FAILED, what.site);
    });
  });
}

CAF_ENTRY void _gfortran_caf_change_team(std::uintptr_t which, int* stat, char* errmsg, std::size_t length) noexcept {
  const statement what = team_statement("CHANGE TEAM", CAF_CALLER, which, stat, errmsg, length);
  execute(what, [&] {
    const team& next = named_team(which);
    if (next.parent != &current_team()) refuse("the team was not formed by the current team");
    innermost_team = &next;
    next.barrier(what.site);
  });
}

// Before gfortran 16, `stat` is null and the rest is missing.
CAF_ENTRY void _gfortran_caf_end_team(int* stat, char* errmsg, std::size_t length) noexcept {
  const statement what{"END TEAM", CAF_CALLER, stat, errmsg, length};
  execute(what, [&] {
    const team& ending = current_team();
    if (ending.parent == nullptr) refuse("the current team is the initial one");
    innermost_team = ending.parent;
    const corbel_status status = corbel_team_barrier(ending.handle, what.site);
    if (status == CORBEL_OK || status == CORBEL_FAILED) free_coarrays_of(ending);
    ending.check(status, what.site);
  });
}

CAF_ENTRY void _gfortran_caf_sync_team(std::uintptr_t which, int* stat, char* errmsg, std::size_t length) noexcept {
  const statement what = team_statement("SYNC TEAM", CAF_CALLER, which, stat, errmsg, length);
  execute(what, [&] { named_team(which).barrier(what.site); });
}

CAF_ENTRY std::uintptr_t _gfortran_caf_get_team(const int* level) noexcept {
  enum { initial_level, parent_level, current_level };
  const team& current = current_team();
  std::uintptr_t value = 0;
  execute({"GET_TEAM", CAF_CALLER}, [&] {
    const int asked = level != nullptr ? *level : current_level;
    if (asked < initial_level || asked > current_level) refuse("LEVEL=%d is none of ISO_FORTRAN_ENV's", asked);
    if (asked == parent_level && current.parent == nullptr) refuse("the initial team has no parent");
    value = value_of(asked == initial_level ? all_teams().front() : asked == parent_level ? *current.parent : current);
  });
  return value;
}

CAF_ENTRY int _gfortran_caf_team_number(std::uintptr_t value) noexcept {
  int number = current_team().number;
  if (static_cast<std::uint32_t>(value) == 0 && !is_team_value(value)) return number;
  execute({"TEAM_NUMBER", CAF_CALLER}, [&] { number = team_with_value(value).number; });
  return number;
}

}  // namespace corbel::caf
