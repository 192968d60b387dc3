// Damage to packets, aimed at their lengths, offsets and counts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>

#include "tests/comm/fuzz/confine.hpp"

namespace corbel::fuzz {

// Writes the low bytes of `value`, as far as the packet goes.
inline void overwrite(std::string& packet, std::size_t at, std::size_t width, std::uint64_t value) {
  if (at < packet.size()) std::memcpy(&packet[at], &value, std::min(width, packet.size() - at));
}

class mutator {
 public:
  explicit mutator(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  // Leaves the first `spared` bytes alone.
  void damage(std::string& packet, std::size_t spared = 0) {
    if (packet.size() <= spared) return packet.push_back(static_cast<char>(random_()));
    // What describes a message is at its start.
    const std::size_t at = spared + below(std::min(packet.size() - spared, below(4) != 0 ? 200 : packet.size()));
    const std::size_t width = std::size_t{1} << below(4);
    const std::size_t field = below(2) != 0 ? std::max(spared, at / width * width) : at;
    std::uint64_t present = 0;
    std::memcpy(&present, &packet[field], std::min(width, packet.size() - field));
    switch (below(8)) {
      case 0:
        return packet.resize(at);
      case 1:
        packet.insert(at, 1 + below(16), static_cast<char>(below(2) * random_()));
        return;
      case 2:
        packet.erase(at, 1 + below(16));
        return;
      case 3:
        return overwrite(packet, field, width, present ^ std::uint64_t{1} << below(8 * width));
      case 4:
      case 5:
        return overwrite(packet, field, width, present + below(33) - 16);
      default:
        return overwrite(packet, field, width, limit_of(width, packet.size() - field) + below(3) - 1);
    }
  }

 private:
  std::uint64_t limit_of(std::size_t width, std::size_t rest) {
    const std::array<std::uint64_t, 6> limits{
        0,        rest - width, playground_bytes, std::uint64_t{1} << (8 * width - 1), std::uint64_t{1} << below(64),
        random_()};
    return limits[below(limits.size())];
  }

  std::mt19937_64 random_;
};

}  // namespace corbel::fuzz
