// Sorting locales by host.
#include "rt/base/hosts.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

namespace corbel::rt {
namespace {

host_map& job_hosts = *new host_map(std::array{0});

}  // namespace

host_map::host_map(std::span<const int> label_of_locale) : by_host_(label_of_locale.size()) {
  std::map<int, int> numbers;
  host_.reserve(label_of_locale.size());
  for (const int label : label_of_locale) {
    host_.push_back(numbers.try_emplace(label, static_cast<int>(numbers.size())).first->second);
  }
  std::iota(by_host_.begin(), by_host_.end(), 0);
  std::ranges::sort(by_host_, {}, [&](int locale) { return std::pair(host_of(locale), locale); });
  starts_.resize(numbers.size() + 1);
  for (const int host : host_) ++starts_[static_cast<std::size_t>(host) + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

int host_map::rank_on_host(int locale) const noexcept {
  const std::span<const int> beside = locales_on(host_of(locale));
  return static_cast<int>(std::ranges::lower_bound(beside, locale) - beside.begin());
}

void set_hosts(std::span<const int> label_of_locale) { job_hosts = host_map(label_of_locale); }

const host_map& hosts() noexcept { return job_hosts; }

}  // namespace corbel::rt
