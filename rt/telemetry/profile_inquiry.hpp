// The inquiry for a profile, whose answer takes its time. Each asker has a number, and with it an answer file of its
// own, which the locale makes when it begins to record and replaces as it goes on.
//
// Askers share one word of the page, so one's order may overwrite another's. An order therefore does no harm when it
// comes twice, and an asker repeats it until the file shows its effect.
#pragma once

#include <cstdint>
#include <string>

#include "rt/telemetry/inquiry.hpp"

namespace corbel::rt::telemetry {

// The inquiry's argument.
struct profile_order {
  enum verb : std::uint8_t {
    begin = 1,
    end,   // before the time is up
    drop,  // nobody will read the answer
  };
  static constexpr std::uint32_t askers = 1U << 26U;
  static constexpr std::uint32_t most_seconds = 3600;

  std::uint64_t what : 2;
  std::uint64_t asker : 26;
  std::uint64_t hertz : 14;
  std::uint64_t milliseconds : 22;
};
static_assert(sizeof(profile_order) == sizeof(std::uint64_t));

// The answer is one of these, and then the part.
enum class profile_progress : char {
  under_way = 'u',  // the part is what the locale had a moment ago, in case it is killed
  complete = 'c',
  cut_short = 's',  // the job is ending
  refused = 'r',    // the reason stands in place of the part
};

inline std::string profile_answer_path(const std::string& page, std::uint64_t asker) {
  return answer_path(page + "." + std::to_string(asker), inquiry::profile);
}

}  // namespace corbel::rt::telemetry
