// Where each locale's lifelines end, and how a message names it.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace corbel::rt::boot {

struct directory {
  int own = 0;
  std::uint64_t key = 0;
  std::chrono::seconds link_timeout{};
  std::vector<int> hosts;               // by locale
  std::vector<std::string> endpoints;   // by locale
  std::vector<std::string> host_names;  // by host

  [[nodiscard]] int locales() const noexcept { return static_cast<int>(hosts.size()); }
  [[nodiscard]] std::size_t host_of(int locale) const noexcept {
    return static_cast<std::size_t>(hosts[static_cast<std::size_t>(locale)]);
  }
  [[nodiscard]] const std::string& endpoint(int locale) const noexcept {
    return endpoints[static_cast<std::size_t>(locale)];
  }

  // "locale 2 on node17".
  [[nodiscard]] std::string name_of(int locale) const {
    return "locale " + std::to_string(locale) + " on " + host_names[host_of(locale)];
  }
  [[nodiscard]] std::string link_is_down(int peer) const {
    return "the link from " + name_of(own) + " to " + name_of(peer) + " has been down for " +
           std::to_string(link_timeout.count()) + " s";
  }
};

}  // namespace corbel::rt::boot
