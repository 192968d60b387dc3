// Splitting lists, expanding ranges, and telling sockets from hosts.
#include "agent/address.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::agent {
namespace {

constexpr std::size_t most_addresses = 16384;
constexpr const char* too_many_hosts = "it names too many hosts: at most 16,384 can be asked at once";
constexpr std::size_t nowhere = std::string_view::npos;

struct typed_value {
  std::string_view option;
  std::string_view text;

  [[noreturn]] void refuse(std::string_view why) const {
    throw rt::failure(CORBEL_BAD_ARGUMENT, fmt::format("{} \"{}\": {}", option, rt::printable(text), why));
  }
};

bool names_socket(std::string_view text) {
  return text.starts_with("unix:") || text.find('/') < text.find(':') || text.ends_with(".sock");
}

bool is_ipv6(std::string_view text) { return text.starts_with('[') && text.find(':') < text.find(']'); }

// At the commas that are not between brackets.
std::vector<std::string_view> split_at_commas(std::string_view list) {
  std::vector<std::string_view> items;
  bool is_inside = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at < list.size() && (list[at] == '[' || list[at] == ']')) is_inside = list[at] == '[';
    if (at < list.size() && (is_inside || list[at] != ',')) continue;
    items.push_back(rt::trimmed(list.substr(start, at - start)));
    start = at + 1;
  }
  return items;
}

// "01-03,7" gives 01, 02, 03 and 7.
std::vector<std::string> numbers_in(std::string_view ranges, const typed_value& whole) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split_at_commas(ranges)) {
    const std::size_t dash = range.find('-');
    const std::string_view low = rt::trimmed(range.substr(0, dash));
    const std::optional<std::uint64_t> first = rt::parse_count(low);
    const std::optional<std::uint64_t> last = dash == nowhere ? first : rt::parse_count(range.substr(dash + 1));
    if (!first || !last || *last < *first) whole.refuse("a range is wrong\n  Write it as in node[01-16,20].");
    if (*last - *first >= most_addresses - numbers.size()) whole.refuse(too_many_hosts);
    for (std::uint64_t step = 0; step <= *last - *first; ++step) {
      numbers.push_back(fmt::format("{:0{}}", *first + step, low.size()));
    }
  }
  return numbers;
}

std::vector<std::string> expand_ranges(std::string_view item, const typed_value& whole) {
  if (names_socket(item) || is_ipv6(item)) return {std::string(item)};
  std::vector<std::string> names{""};
  for (std::size_t open = item.find('['); open != nowhere; open = item.find('[')) {
    const std::size_t close = item.find(']', open);
    if (close == nowhere) whole.refuse("a [ has no ]");
    const std::vector<std::string> numbers = numbers_in(item.substr(open + 1, close - open - 1), whole);
    if (names.size() * numbers.size() > most_addresses) whole.refuse(too_many_hosts);
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& number : numbers)
        longer.push_back(fmt::format("{}{}{}", name, item.substr(0, open), number));
    }
    names = std::move(longer);
    item.remove_prefix(close + 1);
  }
  for (std::string& name : names) name += item;
  return names;
}

}  // namespace

std::string address::host_and_port() const { return fmt::format("{}:{}", host, port); }

std::string address::text() const {
  if (!is_tcp()) return socket_path;
  return port == default_port ? host : host_and_port();
}

address parse_address(std::string_view text, std::string_view option, std::string_view default_host) {
  const typed_value whole{option, text};
  if (names_socket(text)) {
    if (text.starts_with("unix:")) text.remove_prefix(text.starts_with("unix:///") ? 7 : 5);
    if (text.empty() || text.ends_with('/')) whole.refuse("it names no socket\n  Give one as unix:PATH.");
    return {.socket_path = std::filesystem::absolute(text).string()};
  }

  const std::size_t colon = text.find(':', is_ipv6(text) ? text.find(']') : 0);
  std::string_view host = text.substr(0, colon);
  std::optional<std::uint64_t> port = colon == nowhere ? default_port : rt::parse_count(text.substr(colon + 1));
  if (colon == nowhere && rt::parse_count(text)) port = rt::parse_count(std::exchange(host, {}));
  if (host.empty() && !text.empty()) host = default_host;

  const bool has_brackets = is_ipv6(host) && host.ends_with(']');
  const std::string_view inner = has_brackets ? host.substr(1, host.size() - 2) : host;
  const auto is_allowed = [&](unsigned char each) {
    return std::isalnum(each) != 0 || each == '.' || each == '-' || each == '_' || (has_brackets && each == ':');
  };
  if (host.empty() || !std::ranges::all_of(inner, is_allowed) || !port || *port > UINT16_MAX) {
    whole.refuse("that is no address\n  Give HOST, HOST:PORT, [IPV6]:PORT or unix:PATH.");
  }
  return {.host = std::string(host), .port = static_cast<std::uint16_t>(*port)};
}

std::vector<address> parse_addresses(std::string_view list, std::string_view option) {
  const typed_value whole{option, list};
  std::vector<address> all;
  std::set<std::string> seen;
  for (const std::string_view item : split_at_commas(list)) {
    if (item.empty()) whole.refuse("an address is empty");
    for (const std::string& name : expand_ranges(item, whole)) {
      address one = parse_address(name, option, "localhost");
      if (seen.insert(one.text()).second) all.push_back(std::move(one));
    }
    if (all.size() > most_addresses) whole.refuse(too_many_hosts);
  }
  return all;
}

}  // namespace corbel::agent
