// The parts of a page. Whatever comes from a file goes through `escaped`, so it stays text.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "cli/report/listings.hpp"

namespace corbel::cli::report {

// Fit for an element's text and for an attribute in double quotes.
std::string escaped(std::string_view text);

// The id of the element that shows a source line. Empty if none does.
using anchor_finder = std::function<std::string(const place&)>;

std::string entry_html(const entry& each, const anchor_finder& anchor_of);

// Empty without rows. The rows after the first few are hidden until they are asked for.
std::string table_html(const listing& from, const anchor_finder& anchor_of);

// Who sent how much to whom. Empty without traffic.
std::string heat_map_html(std::span<const rt::telemetry::peer_traffic> by_peer, std::size_t locales);

class page {
 public:
  page(std::string_view title, std::string_view subtitle);

  void warn(std::string_view text);

  // `body` is HTML, and an empty one adds nothing. Two narrow sections share a row.
  enum class width : std::uint8_t { narrow, full };
  void add(std::string_view id, std::string_view title, std::string_view note, const std::string& body, width wide);

  [[nodiscard]] std::string finish() const;

 private:
  std::string title_;
  std::string header_;
  std::string links_;
  std::string sections_;
};

}  // namespace corbel::cli::report
