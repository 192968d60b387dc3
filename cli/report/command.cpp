// Telling a profile from a report, and sending each view where it was asked for.
#include "cli/report/command.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "cli/report/spellings.hpp"
#include "cli/report/views.hpp"
#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/log.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"
#include "rt/profile/profile_file.hpp"
#include "rt/telemetry/report_file.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli::report {
namespace {

namespace telemetry = rt::telemetry;

[[noreturn]] void decline(const std::string& why) { throw rt::failure(CORBEL_BAD_ARGUMENT, why); }

bool are_one_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return a == b || std::filesystem::equivalent(a, b, ignored);
}

// Whether there are any.
bool check_outputs(const request& asked) {
  std::vector<std::string> paths;
  for (const std::string& path : {asked.html, asked.pprof, asked.folded, asked.timeline}) {
    if (path.empty()) continue;
    if (path == "-") decline("an output needs a file's name\n  For standard output, give /dev/stdout.");
    if (are_one_file(path, asked.file)) decline(fmt::format("{} is the file to read", rt::printable(path)));
    for (const std::string& other : paths) {
      if (are_one_file(path, other)) decline(fmt::format("{} is named for two outputs", rt::printable(path)));
    }
    rt::check_replaceable(path);
    paths.push_back(path);
  }
  return !paths.empty();
}

std::string show_profile(profile taken, const request& asked) {
  if (!asked.timeline.empty() && taken.events.events.empty()) {
    decline(fmt::format("{} has no timeline\n  Take the profile with `corbel run --profile FILE --profile-timeline`.",
                        rt::printable(asked.file)));
  }
  const bool writes_files = check_outputs(asked);
  unify_spellings(taken);
  const analysis found(taken, asked.with_runtime);
  if (!asked.html.empty()) rt::replace_file(asked.html, profile_page(found));
  if (!asked.pprof.empty()) rt::replace_file(asked.pprof, pprof_file(found));
  if (!asked.folded.empty()) rt::replace_file(asked.folded, folded_stacks(found));
  if (!asked.timeline.empty()) {
    rt::replace_file(asked.timeline, timeline_json(taken));
    if (taken.events.dropped != 0) {
      rt::write_to_stderr(fmt::format("corbel: the timeline lacks {}, for which the run had no room\n",
                                      rt::format_count(taken.events.dropped, "event")));
    }
  }
  if (asked.as_json) return figures_json(found);
  return writes_files ? "" : summary_text(found, asked.all_rows, telemetry::is_colour_terminal(STDOUT_FILENO));
}

std::string show_report(const telemetry::report& saved, const request& asked) {
  if (!asked.pprof.empty() || !asked.folded.empty() || !asked.timeline.empty()) {
    decline(
        fmt::format("{} is a report, and --pprof, --folded and --timeline need a profile\n"
                    "  Take one with `corbel run --profile FILE`.",
                    rt::printable(asked.file)));
  }
  const bool writes_files = check_outputs(asked);
  if (writes_files) rt::replace_file(asked.html, report_page(saved));
  if (asked.as_json) return to_json(saved);
  if (writes_files) return "";
  return whole_text(saved, asked.all_rows ? telemetry::all_sites : telemetry::screenful_of_sites,
                    telemetry::is_colour_terminal(STDOUT_FILENO));
}

}  // namespace

std::string carry_out(const request& asked) {
  // Once, since it may be a pipe.
  const std::string text = rt::read_text_file(asked.file);
  if (rt::profile::claims_to_be_profile(text))
    return show_profile(rt::profile::from_file_text(text, asked.file), asked);
  return show_report(telemetry::report_in(text, asked.file), asked);
}

}  // namespace corbel::cli::report
