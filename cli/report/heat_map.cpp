// The traffic between locales as a grid, by operations and by bytes.
#include <fmt/core.h>

#include <array>

#include "cli/report/html.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::report {
namespace {

// A larger job has several locales in a cell.
constexpr std::size_t most_cells_across = 32;
constexpr std::size_t most_cells_with_figures = 6;

struct flow {
  double count = 0;
  double bytes = 0;
};

std::string rounded_count(double count) {
  constexpr std::array units{"", "k", "M", "G", "T"};
  std::size_t unit = 0;
  for (; count >= 999.5 && unit + 1 < units.size(); ++unit) count /= 1000;
  return fmt::format("{:.{}f}{}", count, unit > 0 && count < 9.95 ? 1 : 0, units.at(unit));
}

std::string rounded_size(double bytes) { return rt::format_size(static_cast<std::uint64_t>(std::min(bytes, 1e19))); }

class traffic_grid {
 public:
  traffic_grid(std::span<const rt::telemetry::peer_traffic> by_peer, std::size_t locales) : locales_(locales) {
    // A report's rows are not checked against its size.
    for (const auto& each : by_peer)
      locales_ = std::max(locales_, static_cast<std::size_t>(std::max(each.from, each.to)) + 1);
    group_ = (locales_ + most_cells_across - 1) / most_cells_across;
    across_ = (locales_ + group_ - 1) / group_;
    cells_.resize(across_ * across_);
    for (const auto& each : by_peer) {
      flow& sum =
          cells_[static_cast<std::size_t>(each.from) / group_ * across_ + static_cast<std::size_t>(each.to) / group_];
      sum.count += static_cast<double>(each.count);
      sum.bytes += static_cast<double>(each.bytes);
    }
  }

  [[nodiscard]] std::string html(std::string_view caption, double flow::* measure,
                                 std::string (*figure)(double)) const {
    const double hottest = std::max(1.0, std::ranges::max(cells_, {}, measure).*measure);
    const bool has_figures = across_ <= most_cells_with_figures;
    const auto heading = [&](std::size_t at) {
      return fmt::format("<th>{}</th>", across_ <= 12 || at % 4 == 0 ? std::to_string(at * group_) : "");
    };
    std::string text = fmt::format(R"(<table class="heat{}"><caption>{}, at most {}</caption><tr><th></th>)",
                                   has_figures ? "" : " dense", caption, figure(hottest));
    for (std::size_t to = 0; to < across_; ++to) text += heading(to);
    for (std::size_t from = 0; from < across_; ++from) {
      text += "</tr>\n<tr>" + heading(from);
      for (std::size_t to = 0; to < across_; ++to) {
        const flow& each = cells_[from * across_ + to];
        const double heat = each.*measure / hottest;
        if (each.count == 0) {
          text += "<td></td>";
          continue;
        }
        text +=
            fmt::format(R"(<td{} style="--heat:{:.0f}%" title="{} to {}: {} operations, {}">{}</td>)",
                        heat > 0.6 ? " class=\"hot\"" : "", 8 + 92 * heat, range(from), range(to),
                        rounded_count(each.count), rounded_size(each.bytes), has_figures ? figure(each.*measure) : "");
      }
    }
    return text + "</tr></table>\n";
  }

 private:
  [[nodiscard]] std::string range(std::size_t at) const {
    const std::size_t first = at * group_;
    const std::size_t last = std::min(first + group_, locales_) - 1;
    return first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
  }

  std::size_t locales_;
  std::size_t group_ = 1;
  std::size_t across_ = 0;
  std::vector<flow> cells_;
};

}  // namespace

std::string heat_map_html(std::span<const rt::telemetry::peer_traffic> by_peer, std::size_t locales) {
  if (by_peer.empty()) return "";
  const traffic_grid grid(by_peer, locales);
  return fmt::format("<div class=\"maps scrolls\">{}{}</div>", grid.html("Operations", &flow::count, rounded_count),
                     grid.html("Bytes", &flow::bytes, rounded_size));
}

}  // namespace corbel::cli::report
