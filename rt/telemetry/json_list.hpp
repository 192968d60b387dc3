// A JSON list with a row to a line, so that grep and diff work on it.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace corbel::rt::telemetry {

// `write(row)` gives a row's JSON, or an empty text to leave it out.
template <class Rows, class Write>
std::string json_list(const Rows& rows, Write write, std::string_view indent = "  ") {
  std::string text = "[";
  for (const auto& row : rows) {
    const std::string item = write(row);
    if (!item.empty()) text.append(text.size() == 1 ? "\n" : ",\n").append(indent).append(item);
  }
  return std::move(text) + "]";
}

}  // namespace corbel::rt::telemetry
