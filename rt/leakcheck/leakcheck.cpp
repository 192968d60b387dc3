// What is still live when a job ends has leaked.
#include "rt/leakcheck/leakcheck.hpp"

#include <cstddef>

#include "rt/base/file.hpp"
#include "rt/base/log.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::rt::leakcheck {
namespace {

constexpr std::size_t most_printed_sites = 50;

}  // namespace

bool conclude(telemetry::report whole_job, const options& in_force) {
  const bool checked = in_force.leaks != leak_mode::off;
  whole_job.leaks_are = checked ? telemetry::leak_state::leaked : telemetry::leak_state::off;
  if (!checked) whole_job.leaks.clear();
  // Before the file, so that the leaks are told even if it cannot be written.
  if (!whole_job.leaks.empty()) {
    write_to_stderr("corbel: " + telemetry::leaks_text(whole_job, most_printed_sites));
  }
  if (whole_job.incomplete && checked) {
    write_to_stderr("corbel: some counts were lost for lack of memory, so the leak report may be wrong\n");
  }
  if (!in_force.report.empty()) replace_file(in_force.report, telemetry::to_json(whole_job));
  return in_force.fail_on_leak && !whole_job.leaks.empty();
}

}  // namespace corbel::rt::leakcheck
