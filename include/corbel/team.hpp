// Teams: sets of locales that make collective calls together.
#pragma once

#include <corbel/abi/team.h>

#include <corbel/error.hpp>
#include <corbel/site.hpp>
#include <source_location>

namespace corbel {
inline namespace v1 {

// A plain value, the same on every member.
class team {
 public:
  constexpr explicit team(corbel_team from) noexcept : handle_(from) {}
  [[nodiscard]] constexpr corbel_team handle() const noexcept { return handle_; }

  // Returns when one task on each member has called it. What any of them did before is then visible to all.
  void barrier(site where = std::source_location::current()) const {
    detail::check(corbel_team_barrier(handle_, where.handle()));
  }

 private:
  corbel_team handle_;
};

// The team of all locales.
inline team world() noexcept { return team(corbel_world()); }

}  // namespace v1
}  // namespace corbel
