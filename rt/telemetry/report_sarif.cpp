// The report as SARIF 2.1.0: one run, and a result for each leak.
#include <fmt/core.h>

#include <climits>

#include "rt/base/text.hpp"
#include "rt/telemetry/report_file.hpp"
#include "rt/telemetry/report_text.hpp"
#include "rt/telemetry/sarif.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr std::string_view sarif_rules = R"([
    {"id": "leak", "name": "MemoryLeak", "shortDescription": {"text": "Memory is still allocated when the job ends."},
     "defaultConfiguration": {"level": "error"}},
    {"id": "live", "name": "LiveMemory", "shortDescription": {"text": "Memory was in use when the job broke off."},
     "defaultConfiguration": {"level": "note"}}])";

std::string sarif_place(std::string_view file, std::uint32_t line, std::string_view source = {}) {
  std::string text = R"("physicalLocation": {"artifactLocation": )" + sarif_artifact(file.empty() ? "(unknown)" : file);
  if (line != 0 && line <= INT_MAX) {
    text += fmt::format(R"(, "region": {{"startLine": {}{}}})", line,
                        source.empty() ? "" : fmt::format(R"(, "snippet": {{"text": {}}})", json_string(source)));
  }
  return text + "}";
}

std::string sarif_stack(const std::vector<frame>& stack) {
  std::string frames;
  for (const frame& call : stack) {
    std::string what = call.function.empty() ? fmt::format("{}+{:#x}", call.module, call.offset) : call.function;
    if (call.inlined) what += " (inlined)";
    if (!call.spawned_from.empty()) what += ", which spawned on locale " + locales_text(call.spawned_from);
    frames += fmt::format(R"({}{{"module": {}, "location": {{"message": {}{}}}}})", frames.empty() ? "" : ", ",
                          json_string(call.module), sarif_message(printable(what)),
                          call.file.empty() ? "" : ", " + sarif_place(call.file, call.line));
  }
  return fmt::format(R"(, "stacks": [{{"frames": [{}]}}])", frames);
}

// A log either says of every result whether it is suppressed, or of none.
std::string sarif_result(const report& from, const leak& row, const suppression* rule) {
  const bool only_live = from.leaks_are == leak_state::live;
  const char* const failing_level = row.in_baseline ? "warning" : "error";
  std::string text =
      fmt::format(R"({{"ruleId": "{}", "level": "{}", "message": {}, "locations": [{{{}}}])",
                  only_live ? "live" : "leak", only_live ? "note" : failing_level,
                  sarif_message(leak_headline(row, verb_of(from))), sarif_place(row.file, row.line, row.source));
  if (!row.stack.empty()) text += sarif_stack(row.stack);
  if (!from.baseline.empty()) {
    const char* const state = row.baseline_blocks != 0 ? "updated" : "new";
    text += fmt::format(R"(, "baselineState": "{}")", row.in_baseline ? "unchanged" : state);
  }
  if (rule != nullptr) {
    text += fmt::format(R"(, "suppressions": [{{"kind": "external", "justification": {}, "location": {{{}}}}}])",
                        json_string("leak:" + rule->pattern), sarif_place(rule->file, rule->line));
  } else if (!from.suppressions.empty()) {
    text += R"(, "suppressions": [])";
  }
  return text +
         fmt::format(R"(, "properties": {{"name": {}, "kind": {}, "blocks": {}, "bytes": {}, "locales": "{}"}}}})",
                     json_string(row.name), json_string(row.kind), row.blocks, row.bytes, locales_text(row.locales));
}

}  // namespace

// In a message, braces would be placeholders and "[a](b)" a link.
std::string sarif_message(std::string_view text) {
  const bool has_link = text.find("](") != std::string_view::npos;
  std::string plain;
  for (const char letter : text) {
    if (letter == '{' || letter == '}') plain += letter;
    if (has_link && (letter == '[' || letter == ']')) plain += '\\';
    plain += letter;
  }
  return fmt::format(R"({{"text": {}}})", json_string(plain));
}

std::string sarif_artifact(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char letter : path) {
    const bool is_plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                          (letter >= '0' && letter <= '9') ||
                          std::string_view("/-._~").find(letter) != std::string_view::npos;
    uri += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return fmt::format(R"({{"uri": "{}"}})", uri);
}

std::string to_sarif(const report& from) {
  std::string results;
  std::string notes;
  const auto add = [](std::string& list, const std::string& item) {
    list += (list.empty() ? "\n   " : ",\n   ") + item;
  };
  const auto note = [&](std::string_view level, const std::string& text) {
    add(notes, fmt::format(R"({{"level": "{}", "message": {}}})", level, sarif_message(printable(text))));
  };
  if (from.incomplete) note("error", "This report is incomplete: " + incompleteness_of(from));
  if (from.leaks_are == leak_state::off) note("warning", "Leaks were not checked: the job ran with --leaks off");
  for (const leak& row : from.leaks) add(results, sarif_result(from, row, nullptr));
  for (const suppression& rule : from.suppressions) {
    for (const leak& row : rule.hidden) add(results, sarif_result(from, row, &rule));
    if (rule.hidden.empty()) {
      note("note", fmt::format("The rule leak:{} at {} is unused", rule.pattern, place_text(rule.file, rule.line)));
    }
  }
  return fmt::format(
      R"({{"$schema": "{}",
 "version": "2.1.0",
 "runs": [{{
  "tool": {{"driver": {{"name": "Corbel", "rules": {}}}}},
  "invocations": [{{"commandLine": {}, "executionSuccessful": {}, "toolExecutionNotifications": [{}]}}],
  "results": [{}]}}]}}
)",
      sarif_schema, sarif_rules, json_string(from.command), !from.incomplete, notes, results);
}

}  // namespace corbel::rt::telemetry
