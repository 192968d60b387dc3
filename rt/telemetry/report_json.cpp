// The report as JSON. It is written a row to a line, so that grep and diff work on it.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/json_list.hpp"
#include "rt/telemetry/report.hpp"

namespace corbel::rt::telemetry {
namespace {

using nlohmann::json;

constexpr const char* format_name = "corbel-report";
constexpr int format_version = 1;
constexpr std::array<std::string_view, 3> leak_state_names{"live", "leaked", "off"};
constexpr std::array<std::string_view, 5> reachability_names{"unscanned", "lost", "indirect", "reachable", "kept"};

std::string numbers_json(const std::vector<int>& numbers) {
  fmt::memory_buffer text;
  text.push_back('[');
  for (const int number : numbers) {
    if (text.size() != 1) fmt::format_to(fmt::appender(text), FMT_COMPILE(", "));
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), number);
  }
  text.push_back(']');
  return fmt::to_string(text);
}

std::string row_json(const frame& call) {
  std::string text =
      fmt::format(R"({{"function": {}, "file": {}, "line": {}, "inlined": {}, "module": {}, "offset": {})",
                  json_string(call.function), json_string(call.file), call.line, call.inlined, json_string(call.module),
                  call.offset);
  if (!call.spawned_from.empty()) text += R"(, "spawned_from": )" + numbers_json(call.spawned_from);
  if (!call.allocator.empty()) text += R"(, "allocator": )" + json_string(call.allocator);
  return text + "}";
}

template <class Row>
std::string rows_json(const std::vector<Row>& rows, std::string_view indent = "  ");

// What most rows would say alike is left out.
std::string row_json(const leak& row) {
  std::string text = fmt::format(R"({{"file": {}, "line": {}, "name": {}, "blocks": {}, "bytes": {}, "locales": {})",
                                 json_string(row.file), row.line, json_string(row.name), row.blocks, row.bytes,
                                 numbers_json(row.locales));
  if (row.kind != "block") text += R"(, "kind": )" + json_string(row.kind);
  if (row.reach != reachability::unscanned) {
    text += fmt::format(R"(, "reach": "{}")", reachability_names.at(static_cast<std::size_t>(row.reach)));
  }
  if (!row.process.empty()) text += R"(, "process": )" + json_string(row.process);
  if (!row.source.empty()) text += R"(, "source": )" + json_string(row.source);
  if (row.baseline_blocks != 0) text += fmt::format(R"(, "baseline_blocks": {})", row.baseline_blocks);
  if (row.in_baseline) text += R"(, "in_baseline": true)";
  if (!row.stack.empty()) text += R"(, "stack": )" + rows_json(row.stack, "    ");
  if (!row.lost_through.empty()) text += R"(, "lost_through": )" + rows_json(row.lost_through, "    ");
  return text + "}";
}

std::string row_json(const suppression& rule) {
  return fmt::format(R"({{"pattern": {}, "file": {}, "line": {}, "hidden": {}}})", json_string(rule.pattern),
                     json_string(rule.file), rule.line, rows_json(rule.hidden, "   "));
}

std::string row_json(const site_traffic& row) {
  return fmt::format(R"({{"file": {}, "line": {}, "array": {}, "op": {}, "count": {}, "bytes": {}}})",
                     json_string(row.file), row.line, json_string(row.array), json_string(row.op), row.count,
                     row.bytes);
}

// There may be one for each pair of locales, so its format is parsed by the compiler.
std::string row_json(const peer_traffic& row) {
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), FMT_COMPILE(R"({{"from": {}, "to": {}, "op": {}, "count": {}, "bytes": {}}})"),
                 row.from, row.to, json_string(row.op), row.count, row.bytes);
  return fmt::to_string(text);
}

std::string row_json(const locale_memory& row) {
  return fmt::format(R"({{"locale": {}, "live": {}, "peak": {}, "retained": {}, "resident": {}, "limit": {}}})",
                     row.locale, row.live, row.peak, row.retained, row.resident, row.limit);
}

template <class Row>
std::string rows_json(const std::vector<Row>& rows, std::string_view indent) {
  return json_list(rows, [](const Row& row) { return row_json(row); }, indent);
}

std::string optional_json(const report& from) {
  std::string text;
  if (!from.incomplete_because.empty()) {
    text += fmt::format(" \"incomplete_because\": {},\n", json_string(from.incomplete_because));
  }
  if (!from.baseline.empty()) text += fmt::format(" \"baseline\": {},\n", json_string(from.baseline));
  if (!from.not_leaks.empty()) text += fmt::format(" \"not_leaks\": {},\n", rows_json(from.not_leaks));
  if (!from.suppressions.empty()) text += fmt::format(" \"suppressions\": {},\n", rows_json(from.suppressions));
  return text;
}

[[noreturn]] void reject(const std::string& why) { throw failure(CORBEL_BAD_ARGUMENT, why); }

// A value and the way to it, such as "leaks[2].bytes", for messages.
class field {
 public:
  field(const json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  [[nodiscard]] bool has(const char* name) const { return value_->contains(name); }

  field operator[](const char* name) const {
    expect(value_->is_object(), "an object");
    std::string path = path_.empty() ? name : path_ + "." + name;
    if (!has(name)) reject(fmt::format("the report lacks \"{}\"", path));
    return {value_->at(name), std::move(path)};
  }

  [[nodiscard]] std::string text() const {
    expect(value_->is_string(), "a string");
    return value_->get<std::string>();
  }

  [[nodiscard]] bool flag() const {
    expect(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }

  template <class Number = std::uint64_t>
  [[nodiscard]] Number number() const {
    constexpr auto most = static_cast<std::uint64_t>(std::numeric_limits<Number>::max());
    if (!value_->is_number_unsigned() || value_->get<std::uint64_t>() > most) {
      expect(false, fmt::format("a whole number from 0 to {}", most));
    }
    return static_cast<Number>(value_->get<std::uint64_t>());
  }

  template <class Item>
  [[nodiscard]] std::vector<Item> list(Item (*read)(const field&)) const {
    expect(value_->is_array(), "a list");
    std::vector<Item> items;
    items.reserve(value_->size());
    for (const json& item : *value_) items.push_back(read(field(item, fmt::format("{}[{}]", path_, items.size()))));
    return items;
  }

 private:
  void expect(bool holds, std::string_view what) const {
    if (!holds) reject(fmt::format("the report's \"{}\" is not {}", path_, what));
  }

  const json* value_;
  std::string path_;
};

int read_locale(const field& item) { return item.number<int>(); }

frame read_frame(const field& row) {
  frame made{row["function"].text(), row["file"].text(),   row["line"].number<std::uint32_t>(),
             row["inlined"].flag(),  row["module"].text(), row["offset"].number()};
  if (row.has("spawned_from")) made.spawned_from = row["spawned_from"].list(read_locale);
  if (row.has("allocator")) made.allocator = row["allocator"].text();
  return made;
}

// A word of a later version gives `otherwise`.
template <class Enum>
Enum read_word(const field& word, std::span<const std::string_view> names, Enum otherwise) {
  const auto found = std::ranges::find(names, word.text());
  return found == names.end() ? otherwise : static_cast<Enum>(found - names.begin());
}

leak read_leak(const field& row) {
  leak made{row["file"].text(),    row["line"].number<std::uint32_t>(), row["name"].text(), row["blocks"].number(),
            row["bytes"].number(), row["locales"].list(read_locale)};
  if (row.has("kind")) made.kind = row["kind"].text();
  if (row.has("reach")) made.reach = read_word(row["reach"], reachability_names, reachability::unscanned);
  if (row.has("process")) made.process = row["process"].text();
  if (row.has("stack")) made.stack = row["stack"].list(read_frame);
  if (row.has("lost_through")) made.lost_through = row["lost_through"].list(read_frame);
  if (row.has("source")) made.source = row["source"].text();
  if (row.has("baseline_blocks")) made.baseline_blocks = row["baseline_blocks"].number();
  if (row.has("in_baseline")) made.in_baseline = row["in_baseline"].flag();
  return made;
}

suppression read_suppression(const field& row) {
  return {row["pattern"].text(), row["file"].text(), row["line"].number<std::uint32_t>(),
          row["hidden"].list(read_leak)};
}

site_traffic read_site_traffic(const field& row) {
  return {row["file"].text(),    row["line"].number<std::uint32_t>(),
          row["array"].text(),   row["op"].text(),
          row["count"].number(), row["bytes"].number()};
}

peer_traffic read_peer_traffic(const field& row) {
  return {read_locale(row["from"]), read_locale(row["to"]), row["op"].text(), row["count"].number(),
          row["bytes"].number()};
}

locale_memory read_memory(const field& row) {
  return {read_locale(row["locale"]), row["live"].number(),     row["peak"].number(),
          row["retained"].number(),   row["resident"].number(), row["limit"].number()};
}

json parse(std::string_view text) {
  if (trimmed(text).empty()) reject("it is empty");
  try {
    return json::parse(text);
  } catch (const json::parse_error& problem) {
    if (problem.byte > text.size()) reject("it is cut short: the JSON ends in the middle");
    const auto line = std::ranges::count(text.substr(0, problem.byte - 1), '\n') + 1;
    reject(fmt::format("it is not JSON: line {} is wrong", line));
  } catch (const json::out_of_range&) {
    reject("it holds a number that is too large");
  }
}

}  // namespace

std::string json_string(std::string_view text) {
  const auto stands_for_itself = [](char each) { return each >= ' ' && each <= '~' && each != '"' && each != '\\'; };
  if (std::ranges::all_of(text, stands_for_itself)) return std::string(1, '"').append(text) + '"';
  return json(text).dump(-1, ' ', true, json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  return json::parse(json_string(text)).get<std::string>();
}

std::string to_json(const report& from) {
  const std::string leaks = rows_json(from.leaks);
  const std::string by_site = rows_json(from.by_site);
  const std::string by_peer = rows_json(from.by_peer);
  std::string text = fmt::format(
      "{{\"format\": \"{}\", \"version\": {}, \"locales\": {},\n"
      " \"job\": {}, \"command\": {}, \"incomplete\": {}, \"leaks_are\": \"{}\",\n",
      format_name, format_version, from.locales, json_string(from.job), json_string(from.command), from.incomplete,
      leak_state_names.at(static_cast<std::size_t>(from.leaks_are)));
  const std::string middle = fmt::format("{} \"memory\": {},\n", optional_json(from), rows_json(from.memory));
  // The lists may have megabytes, and are copied once. The rest leaves room for the words between them.
  text.reserve(text.size() + leaks.size() + middle.size() + by_site.size() + by_peer.size() + 4096);
  text.append(" \"leaks\": ").append(leaks).append(",\n").append(middle);
  text.append(" \"comm\": {\"by_site\": ").append(by_site).append(",\n \"by_peer\": ").append(by_peer).append("}}\n");
  return text;
}

report from_json(std::string_view text) {
  const json document = parse(text);
  if (const auto format = document.find("format"); format == document.end() || *format != format_name) {
    reject(fmt::format(R"(it is not a Corbel report: it lacks "format": "{}")", format_name));
  }
  const field root(document, "");
  if (const int version = root["version"].number<int>(); version != format_version) {
    reject(fmt::format("the report has version {}, and this Corbel reads {}; use the Corbel that wrote it", version,
                       format_version));
  }

  report made;
  made.locales = root["locales"].number<int>();
  made.leaks = root["leaks"].list(read_leak);
  made.by_site = root["comm"]["by_site"].list(read_site_traffic);
  made.by_peer = root["comm"]["by_peer"].list(read_peer_traffic);
  if (root.has("job")) made.job = root["job"].text();
  if (root.has("command")) made.command = root["command"].text();
  if (root.has("incomplete")) made.incomplete = root["incomplete"].flag();
  made.leaks_are =
      root.has("leaks_are") ? read_word(root["leaks_are"], leak_state_names, leak_state::leaked) : leak_state::leaked;
  if (root.has("incomplete_because")) made.incomplete_because = root["incomplete_because"].text();
  if (root.has("baseline")) made.baseline = root["baseline"].text();
  if (root.has("not_leaks")) made.not_leaks = root["not_leaks"].list(read_leak);
  if (root.has("suppressions")) made.suppressions = root["suppressions"].list(read_suppression);
  if (root.has("memory")) made.memory = root["memory"].list(read_memory);
  return made;
}

}  // namespace corbel::rt::telemetry
