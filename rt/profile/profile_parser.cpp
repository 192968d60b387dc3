// Reading a profile's JSON. Nothing in the file is trusted: the views index the tables without checking again.
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/profile/profile_file.hpp"

namespace corbel::rt::profile {
namespace {

using nlohmann::json;

constexpr std::uint64_t any_count = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t any_int = std::numeric_limits<int>::max();
constexpr std::uint64_t most_workers = 65536;
// So that any sum of ticks, in nanoseconds, fits pprof's signed 64 bits. It is 292 years of one worker.
constexpr std::uint64_t most_nanoseconds = std::numeric_limits<std::int64_t>::max();

[[noreturn]] void refuse(const std::string& why) { throw failure(CORBEL_BAD_ARGUMENT, why); }

// A value and where it is, such as "samples[2][3]". The place is spelt out only for a message.
class cell {
 public:
  cell(const json& value, const char* name) : value_(&value), name_(name) {}

  [[nodiscard]] std::size_t size() const {
    if (!value_->is_array()) is_not("a list");
    return value_->size();
  }

  // The result refers to this cell, and must not outlive it.
  cell operator[](std::size_t index) const {
    if (index >= size()) is_not(fmt::format("a list of at least {}", format_count(index + 1, "value")));
    cell inner((*value_)[index], name_);
    inner.outer_ = this;
    inner.index_ = index;
    return inner;
  }

  [[nodiscard]] const std::string& text() const {
    if (!value_->is_string()) is_not("a string");
    return value_->get_ref<const std::string&>();
  }

  [[nodiscard]] std::uint64_t count(std::uint64_t least = 0, std::uint64_t most = any_count) const {
    if (!is_within(least, most)) is_not(fmt::format("a whole number from {} to {}", least, most));
    return value_->get<std::uint64_t>();
  }

  [[nodiscard]] std::uint32_t count32() const { return static_cast<std::uint32_t>(count(0, none)); }
  [[nodiscard]] bool flag() const { return count(0, 1) == 1; }
  [[nodiscard]] bool is_minus_one() const {
    return value_->type() == json::value_t::number_integer && value_->get<std::int64_t>() == -1;
  }

  [[nodiscard]] row one_of(std::size_t rows, const char* what) const {
    if (rows == 0 || !is_within(0, rows - 1)) is_not(fmt::format("one of the {} {}", rows, what));
    return value_->get<row>();
  }
  [[nodiscard]] row none_or_one_of(std::size_t rows, const char* what) const {
    return is_minus_one() ? none : one_of(rows, what);
  }

  template <class Enum>
  [[nodiscard]] Enum word(std::span<const std::string_view> names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end()) is_not(fmt::format("a word such as \"{}\"", names.front()));
    return static_cast<Enum>(found - names.begin());
  }

  template <class Item, class Read>
  void read_into(std::vector<Item>& items, Read read) const {
    items.reserve(size());
    for (std::size_t index = 0; index < size(); ++index) items.push_back(read((*this)[index]));
  }

  [[noreturn]] void is_not(std::string_view what) const {
    refuse(fmt::format("the profile is damaged: {} is not {}", place(), what));
  }

 private:
  [[nodiscard]] bool is_within(std::uint64_t least, std::uint64_t most) const {
    return value_->is_number_unsigned() && value_->get<std::uint64_t>() >= least &&
           value_->get<std::uint64_t>() <= most;
  }
  [[nodiscard]] std::string place() const {
    return outer_ == nullptr ? fmt::format("\"{}\"", name_) : fmt::format("{}[{}]", outer_->place(), index_);
  }

  const json* value_;
  const char* name_;
  const cell* outer_ = nullptr;
  std::size_t index_ = 0;
};

// Each table is read after those that it refers to.
class parser {
 public:
  explicit parser(const json& document) : document_(&document) {}

  profile read() && {
    read_header();
    read_code();
    read_statements();
    read_samples();
    read_traffic();
    read_sources();
    if (document_->contains("events")) read_timeline();
    return std::move(made_);
  }

 private:
  [[nodiscard]] cell field(const char* name) const {
    if (!document_->contains(name)) refuse(fmt::format("the profile is damaged: it lacks \"{}\"", name));
    return {document_->at(name), name};
  }
  [[nodiscard]] const std::string& name(const cell& index) const {
    return strings_[index.one_of(strings_.size(), "strings")];
  }
  [[nodiscard]] int locale(const cell& index) const {
    return static_cast<int>(index.one_of(made_.workers.size(), "locales"));
  }
  static std::string text_of(const cell& each) { return each.text(); }

  void read_header() {
    if (const std::uint64_t version = field("version").count(); version != format_version) {
      refuse(fmt::format("the profile has version {}, and this Corbel reads {}; use the Corbel that wrote it", version,
                         format_version));
    }
    made_.job = field("job").text();
    made_.command = field("command").text();
    made_.tick_ns = field("tick_ns").count(1, most_nanoseconds);
    made_.length_ns = field("length_ns").count(0, most_nanoseconds);
    field("workers").read_into(made_.workers,
                               [](const cell& each) { return static_cast<int>(each.count(0, most_workers)); });
    field("flaws").read_into(made_.flaws, text_of);
    field("strings").read_into(strings_, text_of);
  }

  void read_code() {
    field("frames").read_into(made_.frames, [&](const cell& each) {
      return frame{name(each[0]),   name(each[1]),  each[2].count32(), name(each[3]),
                   each[4].count(), each[5].flag(), each[6].flag()};
    });
    field("stacks").read_into(made_.stacks, [&](const cell& each) {
      return stack_node{each[0].none_or_one_of(made_.stacks.size(), "stacks before it"),
                        each[1].one_of(made_.frames.size(), "frames"), each[2].flag()};
    });
  }

  [[nodiscard]] std::vector<row> variable_set(const cell& list) const {
    std::vector<row> rows;
    list.read_into(rows, [&](const cell& each) { return each.one_of(made_.variables.size(), "variables"); });
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    return rows;
  }

  void read_statements() {
    field("variables").read_into(made_.variables, [&](const cell& each) {
      return variable{name(each[0]), name(each[1]), each[2].count32()};
    });
    field("statements").read_into(made_.statements, [&](const cell& each) {
      return statement{each[0].word<statement_kind>(statement_kind_names),
                       name(each[1]),
                       each[2].count32(),
                       variable_set(each[3]),
                       variable_set(each[4]),
                       each[5].count()};
    });
    field("nests").read_into(made_.nests, [&](const cell& each) {
      return nest_node{each[0].none_or_one_of(made_.nests.size(), "nests before it"),
                       each[1].one_of(made_.statements.size(), "statements")};
    });
  }

  void read_samples() {
    std::uint64_t ticks_left = most_nanoseconds / made_.tick_ns;
    const auto ticks = [&](const cell& value) {
      if (value.count() > ticks_left) value.is_not("a time that a run can have taken");
      ticks_left -= value.count();
      return value.count();
    };
    field("samples").read_into(made_.samples, [&](const cell& each) {
      const int where = locale(each[0]);
      const auto workers = static_cast<std::size_t>(made_.workers[static_cast<std::size_t>(where)]);
      return sample{where,
                    static_cast<int>(each[1].one_of(workers, "workers of its locale")),
                    each[2].word<state>(state_names),
                    each[3].none_or_one_of(made_.stacks.size(), "stacks"),
                    each[4].none_or_one_of(made_.nests.size(), "nests"),
                    each[5].none_or_one_of(made_.statements.size(), "statements"),
                    ticks(each[6]),
                    ticks(each[7])};
    });
  }

  void read_traffic() {
    field("by_site").read_into(made_.by_site, [&](const cell& each) {
      return telemetry::site_traffic{name(each[0]),  each[1].count32(), name(each[2]),
                                     each[3].text(), each[4].count(),   each[5].count()};
    });
    field("by_peer").read_into(made_.by_peer, [&](const cell& each) {
      return telemetry::peer_traffic{locale(each[0]), locale(each[1]), each[2].text(), each[3].count(),
                                     each[4].count()};
    });
  }

  void read_sources() {
    const cell rows = field("sources");
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const cell each = rows[index];
      made_.sources[name(each[0])][each[1].count32()] = each[2].text();
    }
  }

  void read_timeline() {
    timeline& line = made_.events;
    line.dropped = field("dropped_events").count();
    field("labels").read_into(line.labels, text_of);
    field("events").read_into(line.events, [&](const cell& each) {
      return event{each[0].word<event_kind>(event_kind_names),
                   locale(each[1]),
                   each[2].is_minus_one() ? -1 : static_cast<int>(each[2].count(0, any_int)),
                   each[3].count32(),
                   each[4].count(0, most_nanoseconds),
                   each[5].count(0, most_nanoseconds),
                   each[6].none_or_one_of(line.labels.size(), "labels"),
                   each[7].is_minus_one() ? -1 : locale(each[7]),
                   each[8].count()};
    });
  }

  const json* document_;
  std::vector<std::string> strings_;
  profile made_;
};

bool has_our_format(const json& document) {
  const auto format = document.find("format");
  return format != document.end() && format->is_string() && format->get_ref<const std::string&>() == format_name;
}

json document_in(std::string_view text) {
  if (trimmed(text).empty()) refuse("it is empty");
  try {
    return json::parse(text);
  } catch (const json::parse_error& problem) {
    if (problem.byte > text.size()) refuse("it is cut short: the JSON ends in the middle");
    refuse(fmt::format("it is not JSON: line {} is wrong",
                       std::ranges::count(text.substr(0, problem.byte - 1), '\n') + 1));
  } catch (const json::out_of_range&) {
    refuse("it holds a number that is too large");
  }
}

}  // namespace

bool claims_to_be_profile(std::string_view text) {
  if (text.starts_with(fmt::format(R"({{"format": "{}")", format_name))) return true;
  // A tool may have sorted the fields.
  return text.find(format_name) != std::string_view::npos && has_our_format(json::parse(text, nullptr, false));
}

profile from_json(std::string_view text) {
  const json document = document_in(text);
  if (!has_our_format(document)) {
    refuse(fmt::format(R"(it is not a Corbel profile: it lacks "format": "{}")", format_name));
  }
  return parser(document).read();
}

}  // namespace corbel::rt::profile
