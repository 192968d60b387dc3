// A page's frame and its tables.
#include "cli/report/html.hpp"

#include <fmt/core.h>

#include "rt/base/text.hpp"

namespace corbel::cli::report {
namespace {

constexpr std::size_t rows_in_sight = 10;
constexpr std::size_t rows_on_page = 1000;

constexpr std::string_view page_style =
#include <page_css.inc>
    ;
constexpr std::string_view page_script =
#include <page_js.inc>
    ;

const char* class_of(const rt::telemetry::table::column& column) {
  if (column.to == rt::telemetry::table::align::right) return "number";
  return column.heading == "source" ? "code" : "words";
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string html;
  for (const char each : rt::printable(text)) {
    if (std::string_view("<>&\"'").find(each) == std::string_view::npos) {
      html += each;
    } else {
      html += fmt::format("&#{};", static_cast<int>(each));
    }
  }
  return html;
}

std::string entry_html(const entry& each, const anchor_finder& anchor_of) {
  const std::string anchor = anchor_of ? anchor_of(each.where) : "";
  return anchor.empty() ? escaped(each.text) : fmt::format(R"(<a href="#{}">{}</a>)", anchor, escaped(each.text));
}

std::string table_html(const listing& from, const anchor_finder& anchor_of) {
  if (from.rows.empty()) return "";
  std::string html = "<div class=\"scrolls\"><table><thead><tr>";
  for (const auto& column : from.columns)
    html += fmt::format(R"(<th class="{}">{}</th>)", class_of(column), column.heading);
  html += "</tr></thead><tbody>\n";
  const std::size_t shown = std::min(rows_on_page, from.rows.size());
  for (std::size_t at = 0; at < shown; ++at) {
    html += at < rows_in_sight ? "<tr>" : "<tr hidden>";
    for (std::size_t column = 0; column < from.columns.size(); ++column) {
      const entry& each = from.rows[at].at(column);
      const std::string bar = each.share < 0 ? "" : fmt::format(R"( style="--share:{}")", percent_text(each.share));
      html +=
          fmt::format(R"(<td class="{}"{}>{}</td>)", class_of(from.columns[column]), bar, entry_html(each, anchor_of));
    }
    html += "</tr>\n";
  }
  html += "</tbody></table></div>";
  if (shown <= rows_in_sight) return html;
  return html + fmt::format(R"(<button class="more">Show {} {}</button>)",
                            shown == from.rows.size() ? "all" : rt::format_count(shown) + " of",
                            rt::format_count(from.rows.size(), "row"));
}

page::page(std::string_view title, std::string_view subtitle)
    : title_(escaped(title)), header_(fmt::format("<h1>{}</h1>\n<p>{}</p>\n", title_, escaped(subtitle))) {}

void page::warn(std::string_view text) { header_ += fmt::format("<p class=\"warning\">{}</p>\n", escaped(text)); }

void page::add(std::string_view id, std::string_view title, std::string_view note, const std::string& body,
               width wide) {
  if (body.empty()) return;
  links_ += fmt::format(R"(<a href="#{}">{}</a>)", id, title);
  sections_ += fmt::format("<section id=\"{}\"{}><h2>{}</h2><p class=\"note\">{}</p>\n{}</section>\n", id,
                           wide == width::full ? " class=\"full\"" : "", title, note, body);
}

std::string page::finish() const {
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>
{}</style></head>
<body><header>{}<nav>{}</nav></header>
<main>
{}</main>
<script>
{}</script></body></html>
)",
                     title_, page_style, header_, links_, sections_, page_script);
}

}  // namespace corbel::cli::report
