// Running out of memory or descriptors: what to advise, and what to do where no caller could take an error.
#pragma once

#include <new>
#include <string_view>

namespace corbel::rt {

// Lines for the end of a message, each after a line break, that name the limits which the process has nearly reached.
// Empty if there is none. It looks for itself, since libraries seldom pass on the cause. Allocates nothing.
std::string_view advice_on_limits() noexcept;

// For work that others wait for, such as an answer. Pauses for a millisecond, in which another task may free
// something. After too many `failures` of the same work, it ends the job with `problem` instead.
void outwait_shortage(std::string_view problem, int failures) noexcept;

// Runs `action` until it does not throw std::bad_alloc, or ends the job as above. Other exceptions pass.
template <class Action>
auto outlast_shortage(std::string_view problem, const Action& action) {
  for (int failures = 1;; ++failures) {
    try {
      return action();
    } catch (const std::bad_alloc&) {
      outwait_shortage(problem, failures);
    }
  }
}

// The same, for an action that throws nothing else.
template <class Action>
auto insist(std::string_view problem, const Action& action) noexcept {
  return outlast_shortage(problem, action);
}

}  // namespace corbel::rt
