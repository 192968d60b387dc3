// Lining up columns.
#include "rt/telemetry/table.hpp"

#include <algorithm>
#include <utility>

#include "rt/base/text.hpp"

namespace corbel::rt::telemetry {
namespace {

// A longer cell pushes the rest of its own row along, not every row's.
constexpr std::size_t widest_column = 60;

}  // namespace

table::table(std::vector<column> columns) : columns_(std::move(columns)), rows_(1) {
  for (const column& each : columns_) rows_.front().emplace_back(each.heading);
}

void table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string table::text(std::string_view indent) const {
  std::vector<std::size_t> widths(columns_.size());
  for (const auto& row : rows_) {
    for (std::size_t at = 0; at < widths.size(); ++at) {
      widths[at] = std::max(widths[at], std::min(characters_in(row.at(at)), widest_column));
    }
  }
  std::string lines;
  for (const auto& row : rows_) {
    lines += indent;
    for (std::size_t at = 0; at < widths.size(); ++at) {
      const std::string padding(widths[at] - std::min(widths[at], characters_in(row[at])), ' ');
      lines += columns_[at].to == align::left ? row[at] + padding : padding + row[at];
      lines += "  ";
    }
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

}  // namespace corbel::rt::telemetry
