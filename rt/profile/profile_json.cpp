// Writing a profile as JSON: each table is a list of rows, a row to a line, and each row a list of its columns.
#include <fmt/format.h>

#include <unordered_map>

#include "rt/profile/profile_file.hpp"

namespace corbel::rt::profile {
namespace {

using telemetry::json_string;

// Functions, files and modules repeat, and a template's name can have kilobytes.
class string_table {
 public:
  std::size_t operator()(std::string_view text) {
    const auto [place, is_new] = rows_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(text);
    return place->second;
  }
  [[nodiscard]] const std::vector<std::string_view>& texts() const noexcept { return texts_; }

 private:
  std::unordered_map<std::string_view, std::size_t> rows_;
  std::vector<std::string_view> texts_;
};

std::int64_t row_or_minus_one(row index) { return index == none ? -1 : std::int64_t{index}; }

template <class Enum, std::size_t Count>
std::string_view word_for(Enum value, const std::array<std::string_view, Count>& names) {
  return names.at(static_cast<std::size_t>(value));
}

template <class Rows, class Format>
void append_table(std::string& text, std::string_view name, const Rows& rows, Format row_text) {
  text.append(",\n \"").append(name).append("\": [");
  std::string_view separator = "\n";
  for (const auto& each : rows) {
    text.append(separator).append(row_text(each));
    separator = ",\n";
  }
  text += ']';
}

void append_code(std::string& text, const profile& from, string_table& id) {
  append_table(text, "frames", from.frames, [&](const frame& each) {
    // In turn, since the order in which arguments are evaluated differs between compilers.
    const std::array names{id(each.function), id(each.file), id(each.module)};
    return fmt::format("[{},{},{},{},{},{:d},{:d}]", names[0], names[1], each.line, names[2], each.offset, each.inlined,
                       each.is_runtime);
  });
  append_table(text, "stacks", from.stacks, [](const stack_node& each) {
    return fmt::format("[{},{},{:d}]", row_or_minus_one(each.outer), each.frame, each.starts_task);
  });
}

void append_statements(std::string& text, const profile& from, string_table& id) {
  append_table(text, "variables", from.variables, [&](const variable& each) {
    const std::array names{id(each.name), id(each.file)};
    return fmt::format("[{},{},{}]", names[0], names[1], each.line);
  });
  append_table(text, "statements", from.statements, [&](const statement& each) {
    return fmt::format(R"(["{}",{},{},[{}],[{}],{}])", word_for(each.kind, statement_kind_names), id(each.file),
                       each.line, fmt::join(each.writes, ","), fmt::join(each.reads, ","), each.runs);
  });
  append_table(text, "nests", from.nests, [](const nest_node& each) {
    return fmt::format("[{},{}]", row_or_minus_one(each.outer), each.statement);
  });
}

void append_counts(std::string& text, const profile& from, string_table& id) {
  append_table(text, "samples", from.samples, [](const sample& each) {
    return fmt::format(R"([{},{},"{}",{},{},{},{},{}])", each.locale, each.worker, word_for(each.doing, state_names),
                       row_or_minus_one(each.stack), row_or_minus_one(each.nest), row_or_minus_one(each.follows),
                       each.ticks, each.overlapped_ticks);
  });
  append_table(text, "by_site", from.by_site, [&](const telemetry::site_traffic& each) {
    const std::array names{id(each.file), id(each.array)};
    return fmt::format("[{},{},{},{},{},{}]", names[0], each.line, names[1], json_string(each.op), each.count,
                       each.bytes);
  });
  append_table(text, "by_peer", from.by_peer, [](const telemetry::peer_traffic& each) {
    return fmt::format("[{},{},{},{},{}]", each.from, each.to, json_string(each.op), each.count, each.bytes);
  });
}

void append_sources(std::string& text, const profile& from, string_table& id) {
  std::vector<std::string> rows;
  for (const auto& [file, lines] : from.sources) {
    for (const auto& [line, source] : lines)
      rows.push_back(fmt::format("[{},{},{}]", id(file), line, json_string(source)));
  }
  append_table(text, "sources", rows, [](const std::string& each) { return each; });
}

void append_timeline(std::string& text, const timeline& from) {
  if (from == timeline{}) return;
  text += fmt::format(",\n \"dropped_events\": {}", from.dropped);
  append_table(text, "labels", from.labels, json_string);
  append_table(text, "events", from.events, [](const event& each) {
    return fmt::format(R"(["{}",{},{},{},{},{},{},{},{}])", word_for(each.kind, event_kind_names), each.locale,
                       each.worker, each.track, each.start_ns, each.length_ns, row_or_minus_one(each.label), each.peer,
                       each.bytes);
  });
}

}  // namespace

std::string to_json(const profile& from) {
  std::string text = fmt::format(
      "{{\"format\": \"{}\", \"version\": {},\n \"job\": {}, \"command\": {},\n"
      " \"tick_ns\": {}, \"length_ns\": {}, \"workers\": [{}]",
      format_name, format_version, json_string(from.job), json_string(from.command), from.tick_ns, from.length_ns,
      fmt::join(from.workers, ","));
  string_table id;
  append_table(text, "flaws", from.flaws, json_string);
  append_code(text, from, id);
  append_statements(text, from, id);
  append_counts(text, from, id);
  append_sources(text, from, id);
  append_table(text, "strings", id.texts(), json_string);
  append_timeline(text, from.events);
  return text += "}\n";
}

}  // namespace corbel::rt::profile
