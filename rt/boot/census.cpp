// Filling in a locale's entry, and reading everyone's.
#include "rt/boot/census.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <map>

#include "rt/base/bytes.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::boot {
namespace {

// The others only shape one locale. Only locale 0 acts on the last two, and must not be the one that lacks them.
constexpr std::array<std::string_view, 6> agreed_options{"transport",    "provider", "atomics",
                                                         "link-timeout", "leaks",    "fail-on-leak"};

std::string own_cpuset() {
  // Room for 8,192 CPUs, the most that Linux can be built for.
  std::array<cpu_set_t, 8> allowed{};
  ::sched_getaffinity(0, sizeof allowed, allowed.data());
  const std::string_view bits = bytes_of(allowed);
  return std::string(bits.substr(0, bits.find_last_not_of('\0') + 1));
}

bool cpusets_overlap(std::string_view one, std::string_view other) noexcept {
  for (std::size_t byte = 0; byte < std::min(one.size(), other.size()); ++byte) {
    if ((one[byte] & other[byte]) != 0) return true;
  }
  return false;
}

// Names will not do: containers with one name may have a network each, and those with several may share one. A running
// kernel has a boot id, and each of its network namespaces an inode. Virtual machines that were cloned from one
// snapshot have both in common, but not their addresses.
std::string network_of(std::span<const interface_address> addresses) {
  struct stat space{};
  ::stat("/proc/thread-self/ns/net", &space);
  byte_writer facts;
  facts.text(read_file("/proc/sys/kernel/random/boot_id").value_or("")).value(space.st_ino);
  for (const interface_address& each : addresses) facts.value(each.ip);
  return std::string(bytes_of(hash_bytes(facts.view())));
}

[[noreturn]] void throw_disagreement(std::string_view first, std::string_view other, std::size_t locale) {
  byte_reader ours(first);
  byte_reader theirs(other);
  for (const std::string_view name : agreed_options) {
    const std::string_view expected = ours.text();
    const std::string_view found = theirs.text();
    if (found == expected) continue;
    throw failure(CORBEL_BAD_ARGUMENT,
                  fmt::format("the option {} is {} on locale 0, but {} on locale {}\n"
                              "  Give every locale the same {}. mpirun passes it to other hosts only with -x.",
                              name, printable(expected), printable(found), locale, variable_of(name)));
  }
  throw failure(CORBEL_BAD_STATE, fmt::format("locale {} has another version of libcorbel than locale 0", locale));
}

}  // namespace

census_entry describe_locale(const options& chosen) {
  byte_writer agreed;
  for (const std::string_view name : agreed_options) {
    agreed.text(std::ranges::find(option_specs(), name, &option_spec::name)->show(chosen));
  }
  census_entry own;
  own.agreed = agreed.take();
  own.cpuset = own_cpuset();
  return own;
}

void describe_host(census_entry& own, const options& chosen) {
  utsname system{};
  ::uname(&system);
  own.host = {system.nodename, chosen.interface, own_addresses()};
  own.network = network_of(own.host.addresses);
}

std::string encode_entry(const census_entry& entry) {
  byte_writer writer;
  writer.text(entry.problem).text(entry.agreed).text(entry.cpuset).text(entry.machine).text(entry.network);
  writer.text(entry.job).value(entry.key).text(entry.host.name).text(entry.host.interface);
  for (const interface_address& each : entry.host.addresses) writer.value(each);
  return writer.take();
}

census_entry decode_entry(std::string_view bytes) {
  byte_reader reader(bytes);
  census_entry entry;
  for (std::string* const field :
       {&entry.problem, &entry.agreed, &entry.cpuset, &entry.machine, &entry.network, &entry.job}) {
    *field = reader.text();
  }
  entry.key = reader.value<std::uint64_t>();
  entry.host.name = reader.text();
  entry.host.interface = reader.text();
  while (!reader.rest().empty()) entry.host.addresses.emplace_back(reader.value<interface_address>()).name.back() = 0;
  return entry;
}

void check_census(std::span<const census_entry> all) {
  for (std::size_t locale = 0; locale < all.size(); ++locale) {
    if (!all[locale].problem.empty()) {
      throw failure(CORBEL_PEER_LOST, fmt::format("locale {} cannot start: {}", locale, all[locale].problem));
    }
    if (all[locale].agreed != all[0].agreed) throw_disagreement(all[0].agreed, all[locale].agreed, locale);
  }
}

std::vector<int> host_labels_of(std::span<const census_entry> all) {
  std::map<std::string_view, int> numbers;
  std::vector<int> labels;
  labels.reserve(all.size());
  for (const census_entry& each : all) {
    labels.push_back(numbers.try_emplace(each.network, static_cast<int>(numbers.size())).first->second);
  }
  return labels;
}

placement_request sharing_of(std::span<const census_entry> all, int locale) {
  const census_entry& own = all[static_cast<std::size_t>(locale)];
  placement_request request;
  for (const census_entry& other : all) {
    if (&other == &own || other.network != own.network) continue;
    if (other.cpuset == own.cpuset) {
      ++request.locales_in_cpuset;
      if (&other < &own) ++request.locale_in_cpuset;
    } else {
      ++request.locales_bound_elsewhere;
      request.cpusets_overlap |= cpusets_overlap(own.cpuset, other.cpuset);
    }
  }
  return request;
}

}  // namespace corbel::rt::boot
