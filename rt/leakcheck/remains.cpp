// Counters are in files, so they outlast a locale however it dies.
#include "rt/leakcheck/remains.hpp"

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/leakcheck/tracing/findings.hpp"
#include "rt/telemetry/page.hpp"
#include "rt/telemetry/page_reader.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::rt::leakcheck {

telemetry::report remains_of(const boot::identity& job, std::string_view cause, const std::string& findings) {
  telemetry::report_merger sum;
  sum.add(telemetry::snapshot());
  for (const std::string& path : telemetry::pages_of(job.job)) {
    try {
      std::optional<telemetry::report> part = telemetry::read_last_page(path);
      if (!part) continue;
      if (!findings.empty() && !part->memory.empty()) {
        const auto traced = read_file(remains_path(findings, part->memory.front().locale));
        if (traced) {
          // Those have their stacks, but are only the heap's.
          std::erase_if(part->leaks, [](const telemetry::leak& row) { return row.kind != "gpu"; });
          for (telemetry::leak& row : telemetry::from_json(*traced).leaks) part->leaks.push_back(std::move(row));
        }
      }
      sum.add(*part);
    } catch (const failure&) {
      continue;  // the stray write that killed the locale may have hit its page
    }
  }
  telemetry::report found = std::move(sum).finish();
  found.job = job.job;
  found.locales = job.locales;
  found.incomplete = true;
  found.incomplete_because = cause.substr(0, cause.find('\n'));
  return found;
}

}  // namespace corbel::rt::leakcheck
