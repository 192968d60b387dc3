// One run. A finding that a NOLINT excuses is listed as suppressed, and a file that was not checked fails the run.
#include <fmt/core.h>

#include <algorithm>

#include "cli/lint/output.hpp"
#include "cli/lint/words.hpp"
#include "rt/telemetry/report.hpp"
#include "rt/telemetry/sarif.hpp"

namespace corbel::cli::lint {
namespace {

using rt::telemetry::json_string, rt::telemetry::sarif_artifact, rt::telemetry::sarif_message;

void add_item(std::string& list, const std::string& item) { list += (list.empty() ? "\n   " : ",\n   ") + item; }

// SARIF counts characters where Clang counts bytes, and no byte order mark.
long character_column(std::string_view line, int column) {
  std::string_view before = line.substr(0, static_cast<std::size_t>(column - 1));
  if (before.starts_with("\xef\xbb\xbf")) before.remove_prefix(3);
  return 1 + std::ranges::count_if(before, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string physical_location(const source_range& of, source_files& sources) {
  return fmt::format(R"("physicalLocation": {{"artifactLocation": {}, )"
                     R"("region": {{"startLine": {}, "startColumn": {}, "endLine": {}, "endColumn": {}}}}})",
                     sarif_artifact(short_name(of.file)), of.line,
                     character_column(sources.line(of.file, of.line), of.column), of.end_line,
                     character_column(sources.line(of.file, of.end_line), of.end_column));
}

std::string result_of(const finding& each, source_files& sources) {
  std::string related;
  for (int id = 0; const related_place& note : each.related) {
    add_item(related, fmt::format(R"({{"id": {}, "message": {}, {}}})", id++, sarif_message(note.text),
                                  physical_location(note.where, sources)));
  }
  return fmt::format(R"({{"ruleId": {}, "level": "{}", "message": {}, "locations": [{{{}}}], )"
                     R"("relatedLocations": [{}], "suppressions": [{}]}})",
                     json_string(each.rule), each.is_note ? "note" : "warning", sarif_message(each.text),
                     physical_location(each.where, sources), related, each.is_excused ? R"({"kind": "inSource"})" : "");
}

}  // namespace

std::string sarif_text(const results& of, source_files& sources) {
  std::string rules;
  std::string failures;
  std::string found;
  for (const rule& each : of.rules) {
    add_item(rules,
             fmt::format(R"({{"id": {}, "shortDescription": {}, "defaultConfiguration": {{"level": "{}"}}}})",
                         json_string(each.name), sarif_message(each.summary), each.is_note ? "note" : "warning"));
  }
  for (const unchecked_file& each : of.unchecked) {
    add_item(
        failures,
        fmt::format(
            R"({{"level": "error", "message": {}, "locations": [{{"physicalLocation": {{"artifactLocation": {}}}}}]}})",
            sarif_message("This file was not checked: " + each.why), sarif_artifact(short_name(each.file))));
  }
  for (const finding& each : of.findings) add_item(found, result_of(each, sources));
  return fmt::format(
      R"({{"$schema": "{}",
 "version": "2.1.0",
 "runs": [{{
  "tool": {{"driver": {{"name": "corbel lint", "version": "{}", "rules": [{}]}}}},
  "invocations": [{{"executionSuccessful": {}, "workingDirectory": {}, "toolExecutionNotifications": [{}]}}],
  "columnKind": "unicodeCodePoints",
  "results": [{}]}}]}}
)",
      rt::telemetry::sarif_schema, CORBEL_VERSION_TEXT, rules, of.unchecked.empty(),
      sarif_artifact((std::filesystem::current_path() / "").string()), failures, found);
}

}  // namespace corbel::cli::lint
