// What the locales tell each other first, and what follows from it: who shares a host, and who shares cores.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/options.hpp"
#include "rt/base/placement.hpp"
#include "rt/boot/addresses.hpp"

namespace corbel::rt::boot {

struct census_entry {
  std::string problem;  // why this locale cannot start; if there is one, the rest is unset
  std::string agreed;   // the options on which all locales must agree
  std::string cpuset;   // a bit for each CPU
  std::string machine;  // locale 0's packed topology; the others leave it empty

  // Unset under `corbel run`, which has one host and has made the job's id and key.
  std::string network;  // equal for processes that can reach each other's abstract sockets
  host_facts host;
  std::string job;
  std::uint64_t key = 0;
};

census_entry describe_locale(const options& chosen);
void describe_host(census_entry& own, const options& chosen);

std::string encode_entry(const census_entry& entry);
census_entry decode_entry(std::string_view bytes);

// Throws a failure if a locale has a problem, or other options than locale 0.
void check_census(std::span<const census_entry> all);

// By locale. Hosts are numbered from 0, in the order of their lowest locales.
std::vector<int> host_labels_of(std::span<const census_entry> all);

// With whom `locale` shares its host and its cpuset. The other fields are left at their defaults.
placement_request sharing_of(std::span<const census_entry> all, int locale);

}  // namespace corbel::rt::boot
