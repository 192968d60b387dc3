#include "rt/jit/entry.hpp"

#include <fmt/core.h>

#include <functional>

#include "rt/base/file.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::jit {
namespace {

// The footer is the library's size in decimal, a digest of all before it, and the format's version.
constexpr std::size_t field_digits = 16;
constexpr std::string_view format_mark = "corbel-kernel 1\n";
constexpr std::size_t footer_bytes = 2 * field_digits + format_mark.size();

}  // namespace

std::string digest_of(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>{}(bytes)); }

std::string make_entry(std::string library, std::string_view key, const std::vector<header_version>& headers) {
  const std::size_t library_bytes = library.size();
  std::string entry = std::move(library);
  entry.append(key) += '\0';
  for (const header_version& each : headers) entry.append(each.digest).append(" ").append(each.path) += '\0';
  entry += fmt::format("{:016}", library_bytes);
  entry += digest_of(entry);
  return entry.append(format_mark);
}

bool is_current_entry(std::string_view entry, std::string_view key) {
  if (entry.size() < footer_bytes || !entry.ends_with(format_mark)) return false;
  const std::size_t footer = entry.size() - footer_bytes;
  if (entry.substr(footer + field_digits, field_digits) != digest_of(entry.substr(0, footer + field_digits)))
    return false;
  const std::uint64_t library_bytes = parse_count(entry.substr(footer, field_digits)).value_or(footer);
  if (library_bytes >= footer) return false;

  std::string_view rest = entry.substr(library_bytes, footer - library_bytes);
  const auto take = [&] {
    const std::string_view field = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return field;
  };
  if (take() != key) return false;
  while (!rest.empty()) {
    const std::string_view header = take();
    const std::size_t space = header.find(' ');
    const std::optional<std::string> now = read_file(std::string(header.substr(space + 1)));
    if (!now || digest_of(*now) != header.substr(0, space)) return false;
  }
  return true;
}

std::vector<std::string> prerequisites_of(std::string_view rule) {
  std::vector<std::string> paths(1);
  for (std::size_t at = rule.find(':') + 1; at < rule.size(); ++at) {
    const std::string_view pair = rule.substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      paths.back() += rule[++at];
    } else if (rule[at] == ' ' || rule[at] == '\n' || pair == "\\\n") {
      paths.emplace_back();
    } else {
      paths.back() += rule[at];
    }
  }
  std::erase(paths, "");
  return paths;
}

}  // namespace corbel::rt::jit
