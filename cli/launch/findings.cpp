// The job's own report, if it has one, and the scan that each process made at its exit, are one report.
#include "cli/launch/findings.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "cli/launch/remains.hpp"
#include "cli/libraries.hpp"
#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"
#include "rt/leakcheck/remains.hpp"
#include "rt/leakcheck/scan/findings_format.hpp"
#include "rt/leakcheck/tracing/findings.hpp"
#include "rt/leakcheck/tracing/preloading.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::cli {
namespace {

using rt::telemetry::report;

report own_report_of(const job_plan& plan, std::span<const locale_record> locales, const verdict& result) {
  if (lacks_report(locales)) return rt::leakcheck::remains_of(plan.job, cause_of_early_end(result), plan.findings);
  if (const auto text = rt::read_file(rt::leakcheck::job_report_path(plan.findings, plan.job.job)))
    return rt::telemetry::from_json(*text);
  return report_of_plain_program(plan);
}

// Empty if each was.
std::string why_a_locale_was_not_scanned(const job_plan& plan, const rt::leakcheck::exit_scans& scans) {
  if (!scans.locales_with_own_malloc.empty())
    return "the program has a malloc of its own, so --leaks all could not check it";
  if (std::cmp_equal(scans.scanned_locales.size(), plan.job.locales)) return "";
  return "--leaks all could not check the program\n"
         "  It is linked statically or is set-user-ID, or it ended in a way that leaves no room for a scan.";
}

// Empty if each was, or is excused by a rule. Those are added to `found`, so that it tells what the rule hid.
std::string why_children_were_not_scanned(const job_plan& plan, const rt::leakcheck::exit_scans& scans, report& found) {
  constexpr std::size_t most_named = 5;
  std::size_t count = 0;
  std::string text;
  for (const auto& [command, why] : scans.unchecked_children) {
    if (rt::telemetry::leak row{"unchecked:" + command, 0, "", 0, 0, {0}, "process"}; plan.leaks.suppresses(row)) {
      found.leaks.push_back(std::move(row));
    } else if (++count <= most_named) {
      text += fmt::format("{}`{}`, which {}", count == 1 ? "" : "\n  nor ", rt::printable(command), why);
    }
  }
  if (count > most_named) text += fmt::format("\n  nor {} more", count - most_named);
  return count == 0 ? ""
                    : fmt::format(
                          "--leaks all could not check the child {}\n  If that is meant, suppress it with "
                          "leak:unchecked:COMMAND.",
                          text);
}

}  // namespace

void prepare_findings(job_plan& plan) {
  const rt::leak_mode mode = plan.leaks.in_force().leaks;
  if (mode < rt::leak_mode::stacks) return;
  if (mode == rt::leak_mode::all)
    plan.preloads = rt::leakcheck::preload_list_with(folder_of_library("libcorbel_preload.so"));
  std::string folder =
      fmt::format("{}/{}XXXXXX", rt::telemetry::run_directory(), rt::leakcheck::findings_folder_stem(plan.job.job));
  if (const std::string advice = rt::telemetry::advice_on_run_directory(); !advice.empty()) {
    throw rt::failure(CORBEL_SYSTEM_ERROR, "--leaks stacks and --leaks all need room for their findings" + advice);
  }
  if (::mkdtemp(folder.data()) == nullptr) rt::throw_errno("cannot make " + folder);
  plan.findings = folder;
}

void remove_findings(const job_plan& plan) noexcept {
  std::error_code ignored;
  if (!plan.findings.empty()) std::filesystem::remove_all(plan.findings, ignored);
}

void set_findings_environment(const job_plan& plan, int locale) {
  if (plan.findings.empty()) return;
  const bool shows_reachable = !plan.leaks.in_force().reports.empty();
  ::setenv(rt::leakcheck::findings_variable,
           rt::leakcheck::findings_setting_for(locale, shows_reachable, plan.findings).c_str(), 1);
  if (!plan.preloads.empty()) ::setenv("LD_PRELOAD", plan.preloads.c_str(), 1);
}

std::string report_findings(const job_plan& plan, std::span<const locale_record> locales, verdict& result) {
  rt::leakcheck::exit_scans scans = rt::leakcheck::read_exit_scans(plan.findings, plan.job.job);
  std::string text = scans.double_frees;
  try {
    report found = own_report_of(plan, locales, result);
    std::ranges::move(scans.rows, std::back_inserter(found.leaks));
    std::string unscanned = why_a_locale_was_not_scanned(plan, scans);
    if (unscanned.empty()) unscanned = why_children_were_not_scanned(plan, scans, found);
    // A job that broke has its own reason for a missing scan.
    const bool is_quiet = lacks_report(locales) && ended_quietly(locales, result);
    const bool is_explained = !result.message.empty() || result.status > 128 || is_quiet;
    const std::string& gap = unscanned.empty() ? scans.flaw : unscanned;
    if (!gap.empty() && !is_explained) complain(result, gap + rt::telemetry::advice_on_run_directory(), false);
    if (!gap.empty() && found.incomplete_because.empty()) {
      const std::string& cause = result.message.empty() ? gap : result.message;
      found.incomplete = true;
      found.incomplete_because = cause.substr(0, cause.find('\n'));
    }
    const bool passes_for_lack_of_a_scan = !is_explained && (!unscanned.empty() || scans.has_failed_scan);
    if (plan.leaks.conclude(rt::telemetry::merge({&found, 1}),
                            [&](std::string_view words) { text += is_quiet ? "" : words; })) {
      if (result.status == 0 && !is_quiet) result.status = rt::boot::leak_exit_status;
    } else if (passes_for_lack_of_a_scan && plan.leaks.fails_on_leak() && result.status == 0) {
      result.status = EXIT_FAILURE;
    }
  } catch (const rt::failure& problem) {
    complain(result, problem.what(), true);
  }
  return text;
}

}  // namespace corbel::cli
