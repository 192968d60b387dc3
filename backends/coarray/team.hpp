// Fortran's teams. An image's index in one is its rank plus one.
#pragma once

#include <corbel/abi/team.h>

#include <vector>

#include "backends/coarray/image.hpp"
#include "backends/coarray/statement.hpp"

namespace corbel::caf {

struct team_members {
  int number;                // -1 for the initial team
  std::vector<int> locales;  // by rank

  [[nodiscard]] int size() const noexcept { return static_cast<int>(locales.size()); }
  [[nodiscard]] int locale_of(int image) const {
    if (image < 1 || image > size()) [[unlikely]]
      fail(stat_error, "there is no image %d: the team has %d", image, size());
    return locales[static_cast<std::size_t>(image - 1)];
  }
  bool operator==(const team_members&) const = default;
};

// Constant once formed, and never freed, since Fortran has no statement for that.
struct team : team_members {
  corbel_team handle;
  int own_index;
  const team* parent;
  std::vector<team_members> siblings;  // all that its FORM TEAM made, itself too

  // For the status of a collective call on the team.
  void check(corbel_status status, corbel_site site) const {
    if (status != CORBEL_OK) [[unlikely]]
      fail_collective(status, site);
  }
  void barrier(corbel_site site) const { check(corbel_team_barrier(handle, site), site); }

 private:
  [[noreturn]] void fail_collective(corbel_status status, corbel_site site) const;
};

void form_initial_team();

// Null until the image has started.
extern const team* innermost_team;

[[gnu::always_inline]] inline const team& current_team() noexcept {
  // A main program in another language does not start the image.
  if (innermost_team == nullptr) [[unlikely]]
    start_image(__builtin_return_address(0));
  return *innermost_team;
}

bool is_team_value(std::uintptr_t word) noexcept;

// From a team variable's value or its address. The current team stands in for none, which some calls pass as -1.
const team& team_from(std::uintptr_t word);

// The team of an image selector. `variable` is the address of its TEAM=, and `number` of its TEAM_NUMBER=.
const team_members& selected_team(const void* variable, const int* number);

// For an index below 1. A job of one image takes it for that image, as -fcoarray=single does, and warns once.
[[gnu::cold]] int image_below_first(int image, const statement& what);

// The locale of `image` in that team. If the selector has STAT=, it fails for an image that has failed.
inline int selected_locale(int image, const statement& what, const void* variable = nullptr,
                           const int* number = nullptr) {
  const team_members& among =
      variable == nullptr && number == nullptr ? current_team() : selected_team(variable, number);
  const int locale = among.locale_of(image >= 1 ? image : image_below_first(image, what));
  if (what.stat != nullptr && peek_at_state(locale, what.site) == image_state::failed) [[unlikely]]
    fail_for_state(image_state::failed, image);
  return locale;
}

// As that, for the calls in which 0 stands for this image.
inline int selected_or_own_locale(int image, const statement& what) {
  return selected_locale(image != 0 ? image : current_team().own_index, what);
}

}  // namespace corbel::caf
