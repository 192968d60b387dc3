// The page of a saved report: leaks, memory and traffic.
#include <fmt/core.h>

#include "cli/report/html.hpp"
#include "cli/report/views.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli::report {
namespace {

// The terminal's text is used as it is, since it has the ranking and the stacks.
std::string lines_html(std::string_view text) {
  if (text.empty()) return "";
  std::string html = "<pre class=\"scrolls\">";
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    html += escaped(text.substr(0, end)) + "\n";
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return html + "</pre>";
}

listing memory_listing(const rt::telemetry::report& saved) {
  using enum rt::telemetry::table::align;
  using rt::format_size;
  listing made{"Memory",
               {{"locale", right},
                {"live", right},
                {"peak", right},
                {"retained", right},
                {"resident", right},
                {"limit", right}}};
  for (const rt::telemetry::locale_memory& each : saved.memory) {
    made.rows.push_back({entry{std::to_string(each.locale)}, entry{format_size(each.live)},
                         entry{format_size(each.peak)}, entry{format_size(each.retained)},
                         entry{format_size(each.resident)}, entry{each.limit == 0 ? "-" : format_size(each.limit)}});
  }
  return made;
}

}  // namespace

std::string report_page(const rt::telemetry::report& saved) {
  using enum page::width;
  namespace telemetry = rt::telemetry;
  const std::string heading = telemetry::heading_text(saved);
  page made(heading.substr(0, heading.find('\n')), "Its memory and communication.");
  if (saved.incomplete) made.warn(fmt::format("This report is incomplete: {}.", telemetry::incompleteness_of(saved)));
  made.add("leaks", saved.leaks_are == telemetry::leak_state::live ? "Live memory" : "Leaks", "",
           lines_html(telemetry::leaks_text(saved) + telemetry::excuses_text(saved)), full);
  made.add("traffic", "Traffic", "From the locale of a row to that of a column.",
           heat_map_html(saved.by_peer, static_cast<std::size_t>(saved.locales)), narrow);
  const profile no_files;
  for (const auto& [id, rows] : {std::pair("sites", traffic_listing(saved.by_site, names(no_files))),
                                 std::pair("memory", memory_listing(saved))}) {
    made.add(id, rows.title, "", table_html(rows, {}), narrow);
  }
  return made.finish();
}

}  // namespace corbel::cli::report
