// Which host each locale of the job is on.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace corbel::rt {

// Hosts are numbered from 0, in the order of their lowest locales. A host's locales need not be consecutive.
class host_map {
 public:
  // Locales with equal labels share a host.
  explicit host_map(std::span<const int> label_of_locale);

  [[nodiscard]] int count() const noexcept { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] int host_of(int locale) const noexcept { return host_[static_cast<std::size_t>(locale)]; }

  // Every locale, host after host.
  [[nodiscard]] std::span<const int> by_host() const noexcept { return by_host_; }
  // Ascending.
  [[nodiscard]] std::span<const int> locales_on(int host) const noexcept {
    const auto index = static_cast<std::size_t>(host);
    return std::span(by_host_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }
  // The locale's place in `locales_on` its host.
  [[nodiscard]] int rank_on_host(int locale) const noexcept;

 private:
  std::vector<int> host_;
  std::vector<int> by_host_;
  std::vector<std::size_t> starts_;  // of each host's locales in by_host_, and then the end
};

// Set by corbel_init before it starts any thread, and never destroyed.
void set_hosts(std::span<const int> label_of_locale);
const host_map& hosts() noexcept;

}  // namespace corbel::rt
