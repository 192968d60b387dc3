// Columns of text, lined up for a terminal.
#pragma once

#include <cstdint>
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

}  // namespace corbel::rt::telemetry
