// `corbel profile`: the locales record, and this process assembles their parts.
#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <map>

#include "agent/rates.hpp"
#include "cli/report/spellings.hpp"
#include "cli/report/views.hpp"
#include "cli/watch/arguments.hpp"
#include "cli/watch/commands.hpp"
#include "cli/watch/profile/destination.hpp"
#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/options.hpp"
#include "rt/base/text.hpp"
#include "rt/base/topology.hpp"
#include "rt/profile/recording.hpp"
#include "rt/telemetry/profile_inquiry.hpp"
#include "rt/telemetry/report_file.hpp"

namespace corbel::cli {
namespace {

using rt::telemetry::profile_order;

constexpr double default_profile_seconds = 5;

// When the first signal came, or 0.
constinit std::atomic<double> interrupted_at{0};
static_assert(decltype(interrupted_at)::is_always_lock_free);

// A second signal ends the process, unless it is an echo of the first: `timeout` signals the command and its group.
void note_interruption(int signal) {
  const double now = agent::monotonic_seconds();
  if (double first = 0; interrupted_at.compare_exchange_strong(first, now) || now < first + 0.5) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, note_interruption) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // Whoever reads the messages may go away, and the profile must still be saved.
  std::signal(SIGPIPE, SIG_IGN);
}

// A sentence for each reason, with the locales that it holds for.
std::vector<std::string> flaws_in(const agent::part_set& parts) {
  std::map<std::pair<bool, std::string>, std::vector<unsigned>> by_reason;
  for (const auto& [locale, part] : parts.by_locale) {
    if (!part.flaw.empty()) by_reason[{part.bytes.empty(), part.flaw}].push_back(static_cast<unsigned>(locale));
  }
  std::vector<std::string> sentences;
  sentences.reserve(by_reason.size());
  for (const auto& [reason, locales] : by_reason) {
    sentences.push_back(
        fmt::format("{} {} {}: {}.", locales.size() == 1 ? "Locale" : "Each of locales", rt::format_ranges(locales),
                    reason.first ? "is missing" : "was recorded for a shorter time", rt::printable(reason.second)));
  }
  return sentences;
}

rt::profile::profile assemble_taken(agent::job_parts taken, const agent::job& about) {
  std::vector<std::string> flaws = flaws_in(taken.parts);
  for (const std::string& each : agent::describe(taken.unreachable)) flaws.push_back("There was " + each + ".");
  std::vector<std::string> parts;
  for (auto& [locale, part] : taken.parts.by_locale) {
    if (!part.bytes.empty()) parts.push_back(std::move(part.bytes));
  }
  if (parts.empty()) {
    std::string message = fmt::format("no locale of job {} could be profiled", rt::printable(about.id));
    for (const std::string& each : flaws) message += "\n  " + each;
    throw rt::failure(CORBEL_SYSTEM_ERROR, message);
  }
  rt::profile::profile whole = rt::profile::assemble(parts);
  whole.flaws.insert(whole.flaws.end(), flaws.begin(), flaws.end());
  return whole;
}

void say_of_profile(std::string_view line) { rt::write_to_stderr(fmt::format("corbel: {}\n", line)); }

// The summary has the flaws. Nobody need be reading it, since the profile is saved.
void show_taken(rt::profile::profile& whole, bool has_taken_output) {
  report::unify_spellings(whole);
  const bool colour = rt::telemetry::is_colour_terminal(STDOUT_FILENO);
  if (!has_taken_output && rt::write_all(STDOUT_FILENO, summary_text(report::analysis(whole, false), false, colour))) {
    return;
  }
  for (const std::string& each : whole.flaws) say_of_profile(rt::printable(each));
}

}  // namespace

void take_profile(const query_arguments& typed) {
  const double seconds = typed.seconds ? seconds_in(*typed.seconds, "--seconds", 0.1, profile_order::most_seconds)
                                       : default_profile_seconds;
  const auto hertz = static_cast<std::uint32_t>(
      typed.rate ? count_in(*typed.rate, "--rate", rt::least_profile_rate, rt::most_profile_rate)
                 : rt::default_profile_rate);
  const agent::report_query query{.job = job_in(typed)};
  check_profile_destination(typed.output);
  const bool shares_output = typed.output && is_standard_output(*typed.output);

  const std::unique_ptr<agent::client> agents = client_for(typed);
  const agent::job_report seen = agents->report(query);
  const agent::job& about = seen.about;
  if (!is_alive(about.state)) {
    throw rt::failure(CORBEL_SYSTEM_ERROR,
                      fmt::format("job {} has ended\n  `corbel run --profile FILE` profiles a job from start to end.",
                                  rt::printable(about.id)));
  }
  print_caveats(seen.notes);
  catch_interruptions();
  say_of_profile(fmt::format("recording job {} for {:g} s; Ctrl-C ends that early", rt::printable(about.id), seconds));
  rt::profile::profile whole =
      assemble_taken(agents->profile(about.id, seconds, hertz, [] { return interrupted_at != 0; }), about);
  const std::string path = save_taken_profile(whole, typed.output, profile_stem(about));

  show_taken(whole, shares_output);
  if (const double rate = 1e9 / static_cast<double>(whole.tick_ns); std::abs(rate - hertz) >= 1) {
    say_of_profile(fmt::format("the rate was {:.0f} Hz, since the job was already being profiled", rate));
  }
  say_of_profile(
      fmt::format("the profile is in {0}; `corbel report {0} --html FILE` makes a page of it", rt::printable(path)));
}

}  // namespace corbel::cli
