// Columns of text, lined up for a terminal.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::rt::telemetry {

class table {
 public:
  enum class align : std::uint8_t { left, right };
  struct column {
    std::string_view heading;
    align to;
  };

  explicit table(std::vector<column> columns);

  // One cell for each column. Each is made printable, so it may hold any bytes.
  void add(std::vector<std::string> cells);

  // The headings and the rows, each line after `indent`.
  [[nodiscard]] std::string text(std::string_view indent = "  ") const;

 private:
  std::vector<column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

// The rows that a table of at most that many shows.
template <class Row>
std::span<const Row> first_of(const std::vector<Row>& rows, std::size_t most) {
  return std::span(rows).first(std::min(most, rows.size()));
}

}  // namespace corbel::rt::telemetry
