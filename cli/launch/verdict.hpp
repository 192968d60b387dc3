// What the ends of its locales mean for a job: whether it can go on, who is to blame, and its exit status.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "rt/base/thread.hpp"

namespace corbel::cli {

//   silent --hello--> joined --finished--> finished
enum class stage : std::uint8_t { silent, joined, finished };

struct locale_record {
  stage reached = stage::silent;
  bool waiting = false;                       // for the others to contribute
  bool leaks = false;                         // it says that the job must fail for them
  bool aborts = false;                        // it ends the job on purpose, and has said why
  rt::clock::time_point left_at = rt::never;  // the first sign of its end
  std::optional<int> wait_status;
  bool vanished = false;     // the program is gone, though the locale's process went on
  bool ended_by_us = false;  // it was in good health when the job broke, so its status says nothing
};

struct verdict {
  int status = 0;
  std::string message;  // empty if there is nothing to say
};

// The locale whose end broke the job, if one did.
std::optional<std::size_t> first_cause(std::span<const locale_record> locales);

// Once every process has ended.
verdict judge(std::span<const locale_record> locales);

}  // namespace corbel::cli
