// This host's network interfaces.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace corbel::rt::boot {

// One address of one interface. It has no padding, and travels as bytes.
struct interface_address {
  std::array<char, 16> name{};        // ends with a 0
  std::array<std::uint8_t, 16> ip{};  // IPv4 uses the first four
  std::uint32_t megabits = 0;         // 0 if the driver does not say
  std::uint16_t prefix_bits = 0;
  std::uint8_t is_ipv4 = 0;
  std::uint8_t has_default_route = 0;

  [[nodiscard]] std::string numeric() const;
};

// Those at which another host might reach this one: up, with a carrier, and neither loopback nor IPv6 link-local.
std::vector<interface_address> own_addresses();

}  // namespace corbel::rt::boot
