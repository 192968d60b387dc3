// Sites: each distinct file, line and name gets a small number, for the life of the process. Works before corbel_init.
#pragma once

#include <corbel/abi/site.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rt/telemetry/page_format.hpp"

namespace corbel::rt::telemetry {

using site_id = std::uint16_t;

constexpr site_id unknown_site = 0;
constexpr site_id other_sites = 1;  // stands for every site that found no room
constexpr std::size_t max_sites = 65536;

// A handle's value is the id, so a hot path never follows a pointer to learn where to count.
inline site_id id_of(corbel_site site) noexcept { return static_cast<site_id>(reinterpret_cast<std::uintptr_t>(site)); }
inline corbel_site handle_of(site_id id) noexcept { return reinterpret_cast<corbel_site>(std::uintptr_t{id}); }

// Never changes or goes away. Both strings are followed by a zero byte.
struct site_record {
  std::string_view file;
  std::uint32_t line;
  std::string_view name;
  std::uint64_t hash;  // of the other fields, and so the same on every locale
  site_kind kind = site_kind::block;
};

// Takes no lock if the site is known.
site_id intern_site(std::string_view file, std::uint32_t line, std::string_view name,
                    site_kind kind = site_kind::block) noexcept;

// The site with the same file, line and name whose leaks are reported as `kind`. Use it to allocate; do not send it.
site_id site_of_kind(site_id site, site_kind kind) noexcept;
inline corbel_site site_of_kind(corbel_site site, site_kind kind) noexcept {
  return handle_of(site_of_kind(id_of(site), kind));
}

// The unknown site for an id that was never given out. Safe in a signal handler.
const site_record& site_of(site_id id) noexcept;

// All ids below it have been given out. Takes no lock.
std::size_t site_count() noexcept;

// Takes no lock.
std::optional<site_id> find_site(std::uint64_t hash) noexcept;

// "heat.cpp:18", fit for a terminal.
std::string describe_site(site_id id);

// Writes the sites made so far to a page that has just been started. The caller holds `page_mutex`.
void publish_earlier_sites() noexcept;

}  // namespace corbel::rt::telemetry
