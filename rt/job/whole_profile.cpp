// Symbols are looked up once, on locale 0, and only after the other locales have been let go.
#include "rt/job/whole_profile.hpp"

#include <fmt/core.h>

#include <optional>

#include "rt/base/file.hpp"
#include "rt/base/process.hpp"
#include "rt/job/gather.hpp"
#include "rt/profile/profile_file.hpp"
#include "rt/profile/recording.hpp"

namespace corbel::rt::job {
namespace {

struct whole_profile {
  std::string path;
  std::optional<profile::recording> running;
  std::string own_part;
  std::vector<std::string> parts;
};

// Never destroyed: the program may call exit while the runtime's threads use it.
whole_profile& whole = *new whole_profile;

std::string own_part_of_profile(std::string_view /*argument*/) { return whole.own_part; }

}  // namespace

void begin_whole_profile(const options& in_force) {
  if (in_force.profile.empty()) return;
  if (process.locale == 0) check_replaceable(in_force.profile);
  whole.running.emplace(in_force.profile_rate, in_force.profile_timeline);
  whole.path = in_force.profile;
}

void end_whole_profile() noexcept {
  try {
    if (whole.running) whole.own_part = whole.running->part();
  } catch (const std::exception&) {
    // Ignored: the profile says that this locale is missing.
  }
  whole.running.reset();
}

void gather_whole_profile() {
  if (whole.path.empty()) return;
  whole.parts = process.locales == 1 ? std::vector{whole.own_part}
                                     : ask_locales(0, process.locales, reply_with<own_part_of_profile>, {});
}

void save_whole_profile() {
  if (!whole.path.empty()) profile::save(profile::assemble(std::exchange(whole.parts, {})), whole.path);
}

void rescue_whole_profile() noexcept {
  if (!whole.running) return;
  try {
    if (process.locales > 1) {
      return log_warning(fmt::format("{} is not written, since the job ends without corbel_finalize", whole.path));
    }
    end_whole_profile();
    gather_whole_profile();
    save_whole_profile();
  } catch (const std::exception& problem) {
    log_warning(problem.what());
  }
}

}  // namespace corbel::rt::job
