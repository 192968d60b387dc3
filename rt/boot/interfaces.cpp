// Asks the kernel, and not /sys, which may show the interfaces of another network namespace.
#include "rt/boot/interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <bit>
#include <cstring>
#include <memory>
#include <span>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"

namespace corbel::rt::boot {
namespace {

std::span<const std::uint8_t> ip_bytes(const sockaddr* address, bool is_ipv4) noexcept {
  if (!is_ipv4) return reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr;
  return {reinterpret_cast<const std::uint8_t*>(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr), 4};
}

bool may_be_reached(const ifaddrs& entry) noexcept {
  if ((entry.ifa_flags & (IFF_UP | IFF_RUNNING | IFF_LOOPBACK)) != (IFF_UP | IFF_RUNNING)) return false;
  if (entry.ifa_addr == nullptr || entry.ifa_netmask == nullptr) return false;
  if (entry.ifa_addr->sa_family != AF_INET6) return entry.ifa_addr->sa_family == AF_INET;
  return !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(entry.ifa_addr)->sin6_addr);
}

std::uint32_t megabits_of(std::string_view name) noexcept {
  const unique_fd any_socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ethtool_cmd settings{};
  settings.cmd = ETHTOOL_GSET;
  ifreq request{};
  name.copy(request.ifr_name, sizeof request.ifr_name - 1);
  request.ifr_data = reinterpret_cast<char*>(&settings);
  if (::ioctl(any_socket.get(), SIOCETHTOOL, &request) != 0) return 0;
  const std::uint32_t speed = ethtool_cmd_speed(&settings);
  return speed == static_cast<std::uint32_t>(SPEED_UNKNOWN) ? 0 : speed;
}

}  // namespace

std::string interface_address::numeric() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(is_ipv4 != 0 ? AF_INET : AF_INET6, ip.data(), text.data(), text.size());
  return text.data();
}

std::vector<interface_address> own_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw_errno("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owned(first, ::freeifaddrs);
  // A heading, and then lines that start with the interface and the destination.
  const std::string routes = read_file("/proc/thread-self/net/route").value_or("");

  std::vector<interface_address> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (!may_be_reached(*entry)) continue;
    interface_address& added = found.emplace_back();
    const std::string name = entry->ifa_name;
    const bool is_ipv4 = entry->ifa_addr->sa_family == AF_INET;
    name.copy(added.name.data(), added.name.size() - 1);
    const std::span<const std::uint8_t> ip = ip_bytes(entry->ifa_addr, is_ipv4);
    std::memcpy(added.ip.data(), ip.data(), ip.size());
    int bits = 0;
    for (const std::uint8_t byte : ip_bytes(entry->ifa_netmask, is_ipv4)) bits += std::popcount(byte);
    added.prefix_bits = static_cast<std::uint16_t>(bits);
    added.megabits = megabits_of(name);
    added.is_ipv4 = is_ipv4 ? 1 : 0;
    added.has_default_route = routes.find("\n" + name + "\t00000000\t") != std::string::npos ? 1 : 0;
  }
  return found;
}

}  // namespace corbel::rt::boot
