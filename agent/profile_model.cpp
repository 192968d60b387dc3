// Joins pieces into parts.
#include "agent/profile_model.hpp"

#include <tuple>

#include "rt/base/process.hpp"

namespace corbel::agent {

bool part_set::add(const profile_piece& piece) {
  const int last = by_locale.empty() ? 0 : by_locale.rbegin()->first;
  if (piece.locale < last || piece.locale >= rt::max_locales) return false;
  locale_part& part = by_locale[piece.locale];
  if (part.bytes.size() + piece.data.size() > locale_part::most_bytes) return false;
  part.bytes += piece.data;
  if (!piece.flaw.empty()) part.flaw = piece.flaw;
  return true;
}

void part_set::drop_last() {
  if (!by_locale.empty()) by_locale.erase(std::prev(by_locale.end()));
}

void part_set::merge(part_set other) {
  const auto worth = [](const locale_part& part) { return std::tuple(!part.bytes.empty(), part.flaw.empty()); };
  for (auto& [locale, part] : other.by_locale) {
    const auto [known, is_new] = by_locale.try_emplace(locale);
    if (is_new || worth(part) > worth(known->second)) known->second = std::move(part);
  }
}

}  // namespace corbel::agent
