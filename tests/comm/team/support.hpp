// Checks for code that runs on every locale. GoogleTest reports from locale 0 alone, so these throw.
#pragma once

#include <gtest/gtest.h>

#include <corbel/job.hpp>
#include <corbel/remote.hpp>
#include <corbel/team.hpp>
#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace corbel::test {

inline void verify(bool holds, std::string_view detail = {},
                   std::source_location where = std::source_location::current()) {
  if (holds) return;
  throw std::logic_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) + " fails on locale " +
                         std::to_string(here()) + " " + std::string(detail));
}

template <class Action>
void verify_fails(corbel_status status, std::initializer_list<std::string_view> phrases, Action action,
                  std::source_location where = std::source_location::current()) {
  try {
    action();
  } catch (const error& caught) {
    const std::string_view text = caught.what();
    verify(caught.status() == status, text, where);
    for (const std::string_view phrase : phrases) verify(text.find(phrase) != std::string_view::npos, text, where);
    return;
  }
  verify(false, "as nothing was thrown", where);
}

inline site line(std::uint32_t number) { return {"user.cpp", number}; }

// Runs `body(team)` on the world, in which neighbouring ranks are on different pretended hosts; on a team in which they
// share one; and at once on locale 0 alone and on all the others in reverse.
inline void on_each_kind_of_team(void (*body)(team)) {
  coforall_locales(with(body), [](void (*run)(team)) {
    run(world());
    for (const team made : {world().split(0, here() % 2), world().split(here() == 0 ? 0 : 1, -here())}) {
      run(made);
      made.destroy();
    }
  });
}

}  // namespace corbel::test
